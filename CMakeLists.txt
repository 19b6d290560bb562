cmake_minimum_required(VERSION 3.25)
project(perch VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A dataflow engine that places every uniform where it is fastest")

option(PERCH_CUDA "Build the CUDA back end if a toolkit is found" ON)
option(PERCH_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PERCH_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/components.cmake)
include(cmake/cuda.cmake)

foreach(folder core ops planner backends/common backends/cpu backends/cuda io runtime)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
perch_assemble_library()

if(PERCH_TESTS)
  enable_testing()
endif()
foreach(folder cli bindings bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
if(PERCH_TESTS)
  add_subdirectory(tests)
endif()
