find_package(PNG REQUIRED)
perch_component(io LIBRARIES PNG::PNG)
include(profiles.cmake)
