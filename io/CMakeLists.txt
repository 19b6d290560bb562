find_package(PNG REQUIRED GLOBAL)
perch_component(io LIBRARIES PNG::PNG)
include(profile/profiles.cmake)
