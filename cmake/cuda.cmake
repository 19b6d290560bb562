# Sets PERCH_HAS_CUDA. Without a toolkit, Perch still plans and writes CUDA source for every GPU.
set(PERCH_HAS_CUDA OFF)
if(PERCH_CUDA)
  find_package(CUDAToolkit 12.1 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(PERCH_HAS_CUDA ON)
  endif()
endif()
message(STATUS "Perch: CUDA back end ${PERCH_HAS_CUDA}")
