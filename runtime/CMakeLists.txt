perch_component(runtime LIBRARIES ${CMAKE_DL_LIBS})
