# Only its headers are used, so it adds nothing to link or to ship.
find_path(PERCH_EIGEN_INCLUDE unsupported/Eigen/CXX11/ThreadPool PATH_SUFFIXES eigen3 REQUIRED)

find_package(nlohmann_json 3.10 REQUIRED)

perch_component(core)
target_link_libraries(perch_core PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(perch_core SYSTEM PRIVATE ${PERCH_EIGEN_INCLUDE})
