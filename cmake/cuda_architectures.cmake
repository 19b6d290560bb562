# Sets `perch_architectures` to the numbers that PERCH_CUDA_ARCHITECTURES stands for.

# Those of this machine's cards. Where nvcc sees none that Perch supports, Hopper.
function(perch_native_architectures result)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --dryrun -arch=native -c none.cu
                  OUTPUT_QUIET ERROR_VARIABLE steps RESULT_VARIABLE failed)
  set(found "")
  if(NOT failed AND NOT steps MATCHES "Cannot find valid GPU")
    string(REGEX MATCHALL "-arch=sm_[0-9]+" found "${steps}")
    list(TRANSFORM found REPLACE "-arch=sm_" "")
    list(FILTER found INCLUDE REGEX "^(75|[89].|...)$")
  endif()
  if(NOT found)
    set(found 90)
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The first of each generation that nvcc knows. Its code also runs on the later ones, but not on a
# Jetson, so on Arm those are added.
function(perch_major_architectures result)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" found "${known}")
  list(FILTER found INCLUDE REGEX "^(75|80|87|90|101|..0)$")
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    list(REMOVE_ITEM found 87 101 110)
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

set(perch_architectures "")
foreach(perch_entry ${PERCH_CUDA_ARCHITECTURES})
  if(perch_entry STREQUAL "native")
    perch_native_architectures(perch_entry)
  elseif(perch_entry STREQUAL "all-major")
    perch_major_architectures(perch_entry)
  elseif(NOT perch_entry MATCHES "^[0-9]+[af]?$")
    message(FATAL_ERROR "PERCH_CUDA_ARCHITECTURES has \"${perch_entry}\", but takes only native, "
                        "all-major, and numbers such as 86")
  endif()
  list(APPEND perch_architectures ${perch_entry})
endforeach()
list(REMOVE_DUPLICATES perch_architectures)
message(STATUS "Perch: machine code for ${perch_architectures}")
