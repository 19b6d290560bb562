perch_component(bindings_c)
