cmake_minimum_required(VERSION 3.25)
project(ahead_of_time LANGUAGES CXX)

if(NOT COMMAND perch_add_pipeline)
  find_package(perch REQUIRED)
endif()

add_executable(ahead_of_time main.cpp)
perch_add_pipeline(ahead_of_time calibrate.toml)
