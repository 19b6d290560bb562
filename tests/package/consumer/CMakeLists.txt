# A program that uses Perch in one of the ways that docs/building.md describes.
cmake_minimum_required(VERSION 3.25)
set(LANGUAGE CXX CACHE STRING "C or CXX")
project(consumer ${LANGUAGE})

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(perch GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(perch)
elseif(SOURCE_FOLDER)
  add_subdirectory(${SOURCE_FOLDER} perch)
else()
  find_package(perch 0.1 REQUIRED COMPONENTS ${COMPONENTS})
endif()

add_executable(consumer $<IF:$<STREQUAL:${LANGUAGE},C>,main.c,main.cpp>)
target_link_libraries(consumer PRIVATE $<IF:$<BOOL:${COMPONENTS}>,perch::static,perch::perch>)
