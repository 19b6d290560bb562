# The libraries that the CPU back end links, as imported targets. The build and `perch::static` both
# use this, as not every version of them comes with a CMake package.
foreach(perch_name sleef hwy hwy_contrib)
  if(NOT TARGET perch::${perch_name})
    find_library(PERCH_LIBRARY_${perch_name} ${perch_name} REQUIRED)
    add_library(perch::${perch_name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(perch::${perch_name} PROPERTIES
      IMPORTED_LOCATION ${PERCH_LIBRARY_${perch_name}})
  endif()
endforeach()
