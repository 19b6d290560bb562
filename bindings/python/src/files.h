#pragma once
#include <nanobind/nanobind.h>

namespace perch::python {

// Adds what perch/_files.py calls.
void declare_files(nanobind::module_& module);

}  // namespace perch::python
