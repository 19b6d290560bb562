# Sets PERCH_HAS_CUDA. Without a toolkit, Perch still plans and writes CUDA source for every GPU.
set(PERCH_CUDA_ARCHITECTURES native CACHE STRING
    "GPUs that the prebuilt steps have machine code for: native, all-major, or numbers such as 86")

# Under pip, NVIDIA's wheels stand in for a toolkit: see bindings/python/cuda_wheels.py.
set(PERCH_CUDA_WHEELS "")
if(PERCH_CUDA AND SKBUILD AND NOT CUDAToolkit_ROOT)
  execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/bindings/python/cuda_wheels.py
                  OUTPUT_VARIABLE PERCH_CUDA_WHEELS OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
if(PERCH_CUDA_WHEELS)
  set(CUDAToolkit_ROOT ${PERCH_CUDA_WHEELS})
  # FindCUDAToolkit looks for libcudart.so, and a wheel holds no links.
  file(GLOB CUDA_CUDART ${PERCH_CUDA_WHEELS}/lib/libcudart.so.*)
endif()

set(PERCH_HAS_CUDA OFF)
if(PERCH_CUDA)
  find_package(CUDAToolkit 12.6 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(PERCH_HAS_CUDA ON)
    include(${CMAKE_CURRENT_LIST_DIR}/cuda_architectures.cmake)
  elseif(SKBUILD)
    # pip hides the output of a build that succeeds.
    message(FATAL_ERROR "Perch found neither a CUDA Toolkit of version 12.6 or later, nor NVIDIA's "
                        "wheels. Point CUDAToolkit_ROOT at a toolkit, or set PERCH_CUDA=OFF in the "
                        "environment to build for the CPU alone.")
  else()
    message(STATUS "Perch: found no CUDA Toolkit of version 12.6 or later")
  endif()
endif()
message(STATUS "Perch: CUDA back end ${PERCH_HAS_CUDA}")

# perch_nvcc(output source flags...): compiles one file. nvcc is called directly, so that a project
# which includes Perch need not enable the CUDA language.
function(perch_nvcc output source)
  set(targets -gencode=arch=compute_75,code=compute_75)
  foreach(architecture ${perch_architectures})
    list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2
            --fmad=false ${targets} -I${PROJECT_SOURCE_DIR} ${ARGN} -MD -MF ${output}.d
            ${source} -o ${output}
    DEPENDS ${source} DEPFILE ${output}.d VERBATIM)
endfunction()
