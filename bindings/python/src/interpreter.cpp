#include "bindings/python/src/interpreter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "core/base/system/stop.h"

namespace perch::python {
namespace {

// A thread may be waiting for something that never comes, such as a pipe's writer.
constexpr std::chrono::seconds longest_exit_delay{3};

std::atomic<unsigned long> exiting_thread = 0;
std::atomic<int> threads_in_perch = 0;
unsigned long main_thread = 0;  // the only one that handles signals
int forks = 0;
thread_local int own_exit_delays = 0;
thread_local int running_handlers = 0;

bool must_leave() { return is_exiting() && exiting_thread != PyThread_get_thread_ident(); }

[[noreturn]] void sleep_for_good() {
  if (own_exit_delays > 0) --threads_in_perch;
  while (true) pause();
}

// `call` is one call of Python's C interface, so only the end of the thread can unwind it.
template <class Call>
auto shielded(Call call) {
  try {
    return call();
  } catch (...) {
    sleep_for_good();
  }
}

nb::object checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

void take_gil(PyThreadState* thread) {
  if (must_leave()) sleep_for_good();
  shielded([&] { PyEval_RestoreThread(thread); });
}

// What a handler raised, if any did.
std::exception_ptr handle_signals(PyThreadState* thread) {
  take_gil(thread);
  ++running_handlers;
  const bool raised = shielded(PyErr_CheckSignals) != 0;
  --running_handlers;
  std::exception_ptr error = raised ? std::make_exception_ptr(nb::python_error()) : nullptr;
  PyEval_SaveThread();
  return error;
}

void wait_for_other_threads(void*) noexcept {
  if (PyEval_GetFrame() != nullptr) return;  // the program has only cleared atexit's list
  exiting_thread = PyThread_get_thread_ident();
  PyThreadState* thread = PyEval_SaveThread();
  const auto deadline = std::chrono::steady_clock::now() + longest_exit_delay;
  while (threads_in_perch > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  PyEval_RestoreThread(thread);
}

void forget_other_threads() {
  ++forks;
  main_thread = PyThread_get_thread_ident();
  threads_in_perch = own_exit_delays > 0 ? 1 : 0;
}

}  // namespace

void watch_process() {
  main_thread = nb::cast<unsigned long>(imported("threading", "main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, forget_other_threads);
  // The program's own exit handlers may still need its threads. atexit drops its arguments after
  // the last handler, so that is when the capsule's destructor runs.
  const nb::capsule last_moment(&exiting_thread, wait_for_other_threads);
  imported("atexit", "register")(imported("builtins", "id"), last_moment);
}

bool is_exiting() { return exiting_thread != 0; }

int fork_count() { return forks; }

int signal_depth() { return running_handlers; }

ExitDelay::ExitDelay() {
  if (own_exit_delays++ == 0) ++threads_in_perch;
  if (!must_leave()) return;
  PyEval_SaveThread();
  sleep_for_good();
}

ExitDelay::~ExitDelay() {
  if (--own_exit_delays == 0) --threads_in_perch;
}

void without_gil(const std::function<void()>& work) {
  const ExitDelay delay;
  PyThreadState* thread = nullptr;
  std::exception_ptr failure;
  const std::function<bool()> should_stop = [&] {
    if (PyThread_get_thread_ident() != main_thread) return must_leave();
    failure = handle_signals(thread);
    return failure != nullptr;
  };
  thread = PyEval_SaveThread();
  try {
    const StopScope stoppable(should_stop);
    work();
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
  take_gil(thread);
  if (!failure) return;
  try {
    issue_warnings();  // or the next call would get them
  } catch (const nb::python_error&) {
    std::rethrow_exception(failure);  // it says more than a warning that was made an error
  }
  std::rethrow_exception(failure);
}

void with_gil(const std::function<void()>& work) {
  take_gil(PyGILState_GetThisThreadState());
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  PyEval_SaveThread();
  if (failure) std::rethrow_exception(failure);
}

nb::object vector_call(nb::handle function, PyObject* const* arguments, std::size_t count) {
  return checked(
      shielded([&] { return PyObject_Vectorcall(function.ptr(), arguments, count, nullptr); }));
}

nb::object attribute(nb::handle object, nb::handle name) {
  return checked(shielded([&] { return PyObject_GetAttr(object.ptr(), name.ptr()); }));
}

nb::object attribute(nb::handle object, const char* name) {
  return attribute(object, checked(PyUnicode_InternFromString(name)));
}

nb::object imported(const char* module, const char* name) {
  return attribute(checked(shielded([&] { return PyImport_ImportModule(module); })), name);
}

}  // namespace perch::python
