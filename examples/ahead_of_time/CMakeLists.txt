if(NOT PERCH_HAS_CUDA OR NOT TARGET perch_command)
  return()
endif()

add_executable(example_ahead_of_time main.cpp)
perch_add_pipeline(example_ahead_of_time calibrate.toml)
add_test(NAME example_ahead_of_time COMMAND example_ahead_of_time)
set_tests_properties(example_ahead_of_time PROPERTIES
  SKIP_RETURN_CODE 77 PASS_REGULAR_EXPRESSION "612 counts: 30 C.*average: 48 C")
