cmake_minimum_required(VERSION 3.25)
project(soft_clip LANGUAGES CXX)

if(NOT TARGET perch::perch)
  find_package(perch REQUIRED)
endif()

# A plug-in takes Perch's headers, and links to nothing.
add_library(soft_clip MODULE soft_clip.cpp)
target_compile_features(soft_clip PRIVATE cxx_std_20)
target_include_directories(soft_clip PRIVATE
  $<TARGET_PROPERTY:perch::perch,INTERFACE_INCLUDE_DIRECTORIES>)
