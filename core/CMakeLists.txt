perch_component(core)
