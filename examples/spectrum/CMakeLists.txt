if(NOT PERCH_HAS_CUDA OR NOT TARGET CUDA::cufft)
  return()
endif()

add_executable(example_spectrum spectrum.cpp)
target_link_libraries(example_spectrum PRIVATE perch::perch CUDA::cufft CUDA::cudart_static)
add_test(NAME example_spectrum COMMAND example_spectrum)
set_tests_properties(example_spectrum PROPERTIES SKIP_RETURN_CODE 77)
