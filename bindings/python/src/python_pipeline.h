#pragma once
#include <mutex>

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
    Pipeline& operator*() const { return pipeline_; }
    Pipeline* operator->() const { return &pipeline_; }

   private:
    std::unique_lock<std::recursive_mutex> lock_;
    Pipeline& pipeline_;
  };
  [[nodiscard]] Turn turn() const { return Turn(*this); }

  [[nodiscard]] nb::dict call(const nb::dict& keywords);
  // Sets all of the values, or none.
  void set(const nb::dict& values);
  void bind(const std::string& name, nb::handle array);
  void unbind(const std::string& name);
  // NumPy copies of what is bound, for pickling. Throws if that includes a caller's GPU array.
  [[nodiscard]] nb::dict bound_copies() const;

 private:
  mutable std::recursive_mutex mutex_;
  mutable Pipeline pipeline_;
  BoundArrays bound_;
  nb::tuple output_names_;
};

}  // namespace perch::python
