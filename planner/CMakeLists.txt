perch_component(planner)
