#pragma once
#include <nanobind/nanobind.h>

#include <exception>
#include <string_view>

#include "perch/error.hpp"

// Errors and warnings, as Python's own.
namespace perch::python {

[[nodiscard]] nanobind::object python_error_of(const Error& error);
// From now on, an Error that leaves the module becomes perch.Error.
void translate_errors();
// Makes any exception Python's current one, where nanobind is not there to do it.
void set_python_error(const std::exception_ptr& thrown) noexcept;

// A warning waits with its thread, which may hold a lock and not the GIL, until `issue_warnings`.
void hold_warning(std::string_view message);
void issue_warnings();

}  // namespace perch::python
