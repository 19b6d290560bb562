#pragma once
#include <nanobind/nanobind.h>

#include <functional>
#include <optional>

#include "bindings/python/src/diagnostics.h"

// Giving up the GIL and calling into Python, in a process that may exit, fork or get a signal.
//
// Once Python is exiting, it ends a daemon thread that wants the GIL by unwinding its stack, which
// aborts a C++ program. So these functions put such a thread to sleep for good, and the module
// gives up the GIL, or runs Python code, only through them.
namespace perch::python {

namespace nb = nanobind;

// Call it once, at import.
void watch_process();

[[nodiscard]] bool is_exiting();
// Differs between a process and the child that it forks.
[[nodiscard]] int fork_count();
// How many signal handlers that interrupted `without_gil` are running on this thread.
[[nodiscard]] int signal_depth();

// While one exists, Python's exit gives this thread some seconds to leave Perch. That is for the
// code of others that Perch calls, such as PyTorch and NVRTC, which an exit would crash.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();
};

// A long run in `work` lets signal handlers run, and stops with what they raise.
void without_gil(const std::function<void()>& work);

// Within `without_gil`, on its thread: takes the GIL back for as long as `work` lasts.
void with_gil(const std::function<void()>& work);

// The result of `work`, done without the GIL. Issues the warnings that came of it.
template <class Work>
[[nodiscard]] auto unlocked(Work work) {
  std::optional<decltype(work())> result;
  without_gil([&] { result.emplace(work()); });
  issue_warnings();
  return std::move(result).value();
}

[[nodiscard]] nb::object vector_call(nb::handle function, PyObject* const* arguments,
                                     std::size_t count);

// `function(arguments...)`, on Python objects.
template <class... Handles>
nb::object call_python(nb::handle function, const Handles&... arguments) {
  PyObject* const objects[] = {arguments.ptr()..., nullptr};
  return vector_call(function, objects, sizeof...(arguments));
}

[[nodiscard]] nb::object attribute(nb::handle object, nb::handle name);
[[nodiscard]] nb::object attribute(nb::handle object, const char* name);
[[nodiscard]] nb::object imported(const char* module, const char* name);

}  // namespace perch::python
