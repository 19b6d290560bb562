#pragma once
#include <mutex>

#include <vector>
#include "bindings/python/src/call.h"

namespace perch::python {

// A Pipeline for Python. Calls release the GIL, so threads that share one take turns.
class PythonPipeline {
 public:
  explicit PythonPipeline(Pipeline pipeline);
  PythonPipeline(const PythonPipeline& other);

  // Holds the pipeline for one thread.
  class Turn {
   public:
    explicit Turn(const PythonPipeline& owner);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();
    Pipeline& operator*() const { return owner_.pipeline_; }
    Pipeline* operator->() const { return &owner_.pipeline_; }

   private:
    void wait();

    ExitDelay delay_;
    const PythonPipeline& owner_;
    std::unique_lock<std::recursive_timed_mutex> lock_;
    std::optional<int> outer_signal_depth_;
  };
  [[nodiscard]] Turn turn() const { return Turn(*this); }

  [[nodiscard]] nb::dict call(const nb::dict& keywords);
  // Sets all of the values, or none.
  void set(const nb::dict& values);
  void bind(const std::string& name, nb::handle array);
  void unbind(const std::string& name);
  // NumPy copies of what is bound, for pickling. Throws if that includes a caller's GPU array.
  [[nodiscard]] nb::dict bound_copies() const;
  // Host copies of what it keeps between runs, and the way back.
  [[nodiscard]] nb::list state() const;
  void restore(const nb::list& state);

 private:
  mutable std::recursive_timed_mutex mutex_;
  mutable int fork_count_ = fork_count();      // at the last turn
  mutable std::optional<int> signal_depth_;    // of the present turn
  mutable std::vector<Pipeline> interrupted_;  // in the middle of a run
  mutable Pipeline pipeline_;
  BoundArrays bound_;
  nb::tuple output_names_;
};

}  // namespace perch::python
