# Defines perch::perch, the shared library, which needs nothing else to be installed.
# With COMPONENTS static it also defines perch::static, which needs the development files of
# libpng, SLEEF and Highway.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/perch-shared.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/perch_add_pipeline.cmake)

foreach(perch_component IN LISTS perch_FIND_COMPONENTS)
  if(perch_component STREQUAL "static")
    find_dependency(PNG)
    find_dependency(Threads)
    include(${CMAKE_CURRENT_LIST_DIR}/perch_libraries.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/perch-static.cmake)
    set(perch_static_FOUND TRUE)
  elseif(perch_FIND_REQUIRED_${perch_component})
    set(perch_FOUND FALSE)
    set(perch_NOT_FOUND_MESSAGE "Perch's only component is \"static\", not \"${perch_component}\".")
  endif()
endforeach()
