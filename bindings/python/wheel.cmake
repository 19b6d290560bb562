# The wheel holds the module, the command, and the shared libraries that a system may lack.
foreach(target perch_python perch_command)
  # The older kind of search path also serves the bundled libraries' own needs.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} DESTINATION perch)
endforeach()

# The modules of file formats use the system's libraries, and name the package of one that it lacks.
get_property(modules GLOBAL PROPERTY perch_modules)
install(TARGETS ${modules} LIBRARY DESTINATION perch)

set(perch_licence_dir perch/licences)
include(${PROJECT_SOURCE_DIR}/cmake/licences.cmake)
perch_install_licence(dlpack /usr/share/doc/libdlpack*/copyright /usr/share/licenses/dlpack*/*)
perch_install_licence(nanobind ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE
                      ${nanobind_ROOT}/../LICENSE)
# nanobind's hash map has its licence only at the top of its headers.
perch_install_licence(robin_map ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h)

install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
       MODULES $<TARGET_FILE:perch_python> EXECUTABLES $<TARGET_FILE:perch_command>
       PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
  foreach(library ${libraries})
    # A wheel holds no links, so each file takes the name that the loader looks for.
    get_filename_component(name ${library} NAME)
    file(REAL_PATH ${library} real)
    file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/perch/lib RENAME ${name})
  endforeach()
]])
