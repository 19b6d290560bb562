find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The build tree holds a package that can be imported as it is.
set(package ${PROJECT_BINARY_DIR}/python/perch)
file(MAKE_DIRECTORY ${package})
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/perch
     perch/*.py perch/*.pyi perch/py.typed)
foreach(script ${scripts})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/perch/${script} ${package}/${script} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(perch_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN perch ${sources})
perch_configure(perch_python)
find_path(PERCH_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)
target_include_directories(perch_python SYSTEM PRIVATE ${PERCH_DLPACK_INCLUDE})
target_link_libraries(perch_python PRIVATE perch_internal)
target_link_options(perch_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(perch_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  include(wheel.cmake)
endif()
