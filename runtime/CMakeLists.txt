perch_component(runtime)
