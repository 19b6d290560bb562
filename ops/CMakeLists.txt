# Each NAME.cpp here defines `void add_NAME(Registry&)`, so a new file needs no entry in a list.
file(GLOB families CONFIGURE_DEPENDS *.cpp)
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)

set(declarations "")
set(calls "")
foreach(source ${families})
  get_filename_component(family ${source} NAME_WE)
  string(APPEND declarations "void add_${family}(Registry& registry);\n")
  string(APPEND calls "    ops::add_${family}(*registry);\n")
endforeach()
configure_file(builtin.cpp.in builtin.cpp @ONLY)

perch_component(ops SOURCES ${families} ${support} ${CMAKE_CURRENT_BINARY_DIR}/builtin.cpp)
