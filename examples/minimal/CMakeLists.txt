enable_language(C)

add_executable(example_minimal minimal.cpp)
add_executable(example_minimal_c minimal.c)
foreach(example example_minimal example_minimal_c)
  target_link_libraries(${example} PRIVATE perch::perch)
  add_test(NAME ${example} COMMAND ${example} ${CMAKE_CURRENT_SOURCE_DIR}/calibrate.toml)
  set_tests_properties(${example} PROPERTIES PASS_REGULAR_EXPRESSION "^0 20 45 80 average 36.25")
endforeach()
