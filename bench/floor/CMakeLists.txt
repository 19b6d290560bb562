set(sources floor.cpp workloads.cpp host_machine.cpp)
if(PERCH_HAS_CUDA)
  list(APPEND sources gpu_machine.cpp)
endif()
add_executable(perch_floor ${sources})
perch_configure(perch_floor)
set_target_properties(perch_floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(perch_floor PRIVATE perch_internal
                      $<$<BOOL:${PERCH_HAS_CUDA}>:CUDA::cudart_static>)
if(PERCH_TESTS)
  add_test(NAME floor_benchmark COMMAND perch_floor --device cpu --sizes 12 --calls 2
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
