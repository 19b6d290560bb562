find_package(nlohmann_json 3.10 REQUIRED)

perch_component(planner)
target_link_libraries(perch_planner PRIVATE nlohmann_json::nlohmann_json)
foreach(kind html css js)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/page_${kind}.cpp)
  perch_embed(${source} page_${kind} ${CMAKE_CURRENT_SOURCE_DIR}/explain/page.${kind})
  target_sources(perch_planner PRIVATE ${source})
endforeach()
