# `cmake --install`, and the Debian package that `cpack` makes of the same files.
include(CMakePackageConfigHelpers)

set(perch_config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perch)
install(TARGETS perch_shared EXPORT perch-shared)
install(TARGETS perch_internal EXPORT perch-static)
get_property(perch_modules GLOBAL PROPERTY perch_modules)
install(TARGETS ${perch_modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(EXPORT perch-shared NAMESPACE perch:: DESTINATION ${perch_config_dir})
install(EXPORT perch-static NAMESPACE perch:: DESTINATION ${perch_config_dir})
write_basic_package_version_file(perch-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/perch-config.cmake cmake/perch_add_pipeline.cmake cmake/perch_libraries.cmake
              cmake/perch_depfile.cmake ${PROJECT_BINARY_DIR}/perch-config-version.cmake
        DESTINATION ${perch_config_dir})

# Its paths are relative, so that the installed tree can be moved.
file(RELATIVE_PATH perch_pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" perch_pc_prefix ${perch_pc_prefix})
file(RELATIVE_PATH perch_pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH perch_pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM perch_cxx_runtime PREPEND -l OUTPUT_VARIABLE perch_pc_runtime)
list(JOIN perch_pc_runtime " " perch_pc_runtime)
configure_file(cmake/perch.pc.in perch.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY include/perch TYPE INCLUDE)
if(TARGET perch_command)
  install(TARGETS perch_command)
endif()
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/perch)
install(DIRECTORY docs TYPE DOC)
install(FILES LICENSE README.md TYPE DOC OPTIONAL)
set(perch_licence_dir ${CMAKE_INSTALL_DOCDIR}/licences)
include(cmake/licences.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Perch project" CACHE STRING "Who maintains the Debian package")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
      "libpng-dev, libsleef-dev, libhwy-dev, bitshuffle, hdf5-filter-plugin")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
  if(PERCH_HAS_CUDA AND PERCH_CUDA_ARCHITECTURES STREQUAL "native")
    file(CONFIGURE OUTPUT package_warning.cmake CONTENT [[
message(WARNING "This package has machine code only for these GPUs: @perch_architectures@. For other "
                "machines, configure with -DPERCH_CUDA_ARCHITECTURES=all-major and build again.")
]] @ONLY)
    set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/package_warning.cmake)
  endif()
  include(CPack)
endif()
