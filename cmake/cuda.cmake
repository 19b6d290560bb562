# Sets PERCH_HAS_CUDA. Without a toolkit, Perch still plans and writes CUDA source for every GPU.
set(PERCH_CUDA_ARCHITECTURES 90 CACHE STRING
    "GPUs that the prebuilt CUB code is compiled for; any other compiles it from PTX on first use")

set(PERCH_HAS_CUDA OFF)
if(PERCH_CUDA)
  find_package(CUDAToolkit 13.0 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(PERCH_HAS_CUDA ON)
  else()
    message(STATUS "Perch: found no CUDA Toolkit of version 13.0 or later")
  endif()
endif()
message(STATUS "Perch: CUDA back end ${PERCH_HAS_CUDA}")

# perch_nvcc(output source flags...): compiles one file. nvcc is called directly, so that a project
# which includes Perch need not enable the CUDA language.
function(perch_nvcc output source)
  set(targets -gencode=arch=compute_75,code=compute_75)
  foreach(architecture ${PERCH_CUDA_ARCHITECTURES})
    list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2
            --fmad=false ${targets} -I${PROJECT_SOURCE_DIR} ${ARGN} -MD -MF ${output}.d
            ${source} -o ${output}
    DEPENDS ${source} DEPFILE ${output}.d VERBATIM)
endfunction()
