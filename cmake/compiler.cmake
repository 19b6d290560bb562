# Refuses a compiler that is too old, which would otherwise fail in the middle of the build.
set(perch_least_GNU 12)
set(perch_least_Clang 14)
set(perch_least ${perch_least_${CMAKE_CXX_COMPILER_ID}})
if(perch_least AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS perch_least)
  message(FATAL_ERROR
    "Perch needs GCC ${perch_least_GNU} or Clang ${perch_least_Clang} or later, and "
    "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Install one (apt-get install g++-12), "
    "and configure again with --fresh -DCMAKE_CXX_COMPILER=g++-12")
endif()
