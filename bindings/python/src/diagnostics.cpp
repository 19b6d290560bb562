#include "bindings/python/src/diagnostics.h"

#include <nanobind/nanobind.h>

#include <string>
#include <utility>
#include <vector>

#include "bindings/python/src/interpreter.h"
#include "perch/error.hpp"

namespace perch::python {
namespace {

thread_local std::vector<std::string> held_warnings;

// Messages quote users' files, which need not be UTF-8.
nb::object lenient_text(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

nb::object diagnostic(const char* name) { return imported("perch._errors", name); }

// Throws on whatever is not an Error.
void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = python_error_of(error);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

nb::object python_error_of(const Error& error) {
  const nb::object type = diagnostic("Error");
  nb::object raised = call_python(type, lenient_text(error.what()));
  raised.attr("kind") = error.kind() == Error::Kind::input ? "input" : "machine";
  raised.attr("file") = lenient_text(error.place().file);
  raised.attr("line") = error.place().line;
  raised.attr("column") = error.place().column;
  return raised;
}

void translate_errors() { nb::register_exception_translator(translate); }

void set_python_error(const std::exception_ptr& thrown) noexcept {
  try {
    translate(thrown, nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void hold_warning(std::string_view message) { held_warnings.emplace_back(message); }

void issue_warnings() {
  if (held_warnings.empty()) return;
  for (const std::string& message : std::exchange(held_warnings, {})) {
    call_python(diagnostic("warn"), lenient_text(message));
  }
}

}  // namespace perch::python
