if(NOT PERCH_HAS_CUDA)
  return()
endif()

add_executable(example_device_function device_function.cpp)
target_link_libraries(example_device_function PRIVATE perch::perch CUDA::cudart_static)
add_test(NAME example_device_function COMMAND example_device_function)
set_tests_properties(example_device_function PROPERTIES SKIP_RETURN_CODE 77)
