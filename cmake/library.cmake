# The shared and the static library, from one set of objects.
include(GNUInstallDirs)

get_property(perch_objects GLOBAL PROPERTY perch_objects)
get_property(perch_libraries GLOBAL PROPERTY perch_libraries)

function(perch_library target kind export_name)
  add_library(${target} ${kind} ${perch_objects})
  add_library(perch::${export_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME perch EXPORT_NAME ${export_name} LINKER_LANGUAGE CXX)
  add_dependencies(${target} perch_modules)
  # A project that has only C, and builds Perch within it, knows no features of C++.
  target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# perch::perch. Until version 1, each minor version may change the binary interface.
perch_library(perch_shared SHARED perch)
set(perch_exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(perch_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${perch_exports})
target_link_libraries(perch_shared PRIVATE ${perch_libraries})
target_link_options(perch_shared PRIVATE LINKER:--version-script=${perch_exports})

# perch::static. The command and the tests link it too, as they use what the shared library hides.
perch_library(perch_internal STATIC static)
target_link_libraries(perch_internal PUBLIC ${perch_libraries})
# A project that has not enabled C++ links with a compiler that leaves these out.
set(perch_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER perch_cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
foreach(library ${perch_cxx_runtime})
  target_link_libraries(perch_internal INTERFACE $<$<NOT:$<LINK_LANGUAGE:CXX>>:${library}>)
endforeach()
# CMake puts this folder on a program's run path, where it then finds the modules of file formats.
# The command has them beside it.
set(perch_needs_path $<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,perch_command>>)
target_link_directories(perch_internal INTERFACE
  $<BUILD_INTERFACE:$<${perch_needs_path}:${PROJECT_BINARY_DIR}>>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}>)
