find_package(PNG REQUIRED GLOBAL)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE module_sources CONFIGURE_DEPENDS modules/*.cpp)
list(REMOVE_ITEM sources ${module_sources})
perch_component(io SOURCES ${sources} LIBRARIES PNG::PNG ${CMAKE_DL_LIBS})
include(profile/profiles.cmake)

# So that an installed tree finds its modules wherever it is moved.
include(GNUInstallDirs)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(perch_io PRIVATE PERCH_LIBRARIES_FROM_PROGRAMS="${libraries}")
add_subdirectory(modules)
