enable_language(C)

add_executable(example_files files.cpp)
add_executable(example_files_c files.c)
foreach(example example_files example_files_c)
  target_link_libraries(${example} PRIVATE perch::perch)
endforeach()
