option(PERCH_PYTHON "Build the Python package, which needs nanobind" OFF)
if(PERCH_PYTHON)
  add_subdirectory(python)
endif()
