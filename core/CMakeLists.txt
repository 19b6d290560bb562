find_package(nlohmann_json 3.10 REQUIRED)

perch_component(core)
target_link_libraries(perch_core PRIVATE nlohmann_json::nlohmann_json)
