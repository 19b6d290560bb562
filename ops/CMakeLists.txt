# Each NAME.cpp here or in a group's folder defines `void add_NAME(Registry&)`, so a new file needs
# no entry in a list. What ops share is in support/, or has a header of its own name.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

set(declarations "")
set(calls "")
foreach(source ${sources})
  get_filename_component(family ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  if(folder MATCHES "/support$" OR EXISTS ${folder}/${family}.h)
    continue()
  endif()
  string(APPEND declarations "void add_${family}(Registry& registry);\n")
  string(APPEND calls "    ops::add_${family}(*registry);\n")
endforeach()
configure_file(builtin.cpp.in builtin.cpp @ONLY)

perch_component(ops SOURCES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/builtin.cpp)
# Ops only build graphs, once for each plan, and -O2 takes over half as long again to compile them.
target_compile_options(perch_ops PRIVATE $<$<CONFIG:Release>:-O1>)
