add_executable(example_panel panel.cpp)
target_link_libraries(example_panel PRIVATE perch::perch)
