find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(perch_command ${sources})
perch_configure(perch_command)
target_link_libraries(perch_command PRIVATE perch_internal CLI11::CLI11)
set_target_properties(perch_command PROPERTIES
  OUTPUT_NAME perch RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
