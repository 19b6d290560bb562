#pragma once
#include <span>
#include <string_view>
#include <vector>

#include "perch/pipeline.hpp"
#include "runtime/engine/shared_state.h"
#include "runtime/ports/view_check.h"

namespace perch {

// Matches the arrays of a call to a plan's ports, and refuses those that are wrong. It remembers
// the last call, so that what has not changed is not checked again and nothing is allocated.
class Ports {
 public:
  Ports(const SharedState& shared, const ParameterSet& parameters);
  // Binds what `other` does.
  Ports(const Ports& other, const ParameterSet& parameters);

  void bind(std::string_view name, const View& array);
  void unbind(std::string_view name);
  [[nodiscard]] bool is_bound(InputId id) const;

  struct Binding {
    InputId id = 0;
    View view;
    Array copy;  // in the device's memory, if the caller's array was on the host
  };
  [[nodiscard]] const std::vector<Binding>& bindings() const { return bindings_; }

  // A call is these three in turn; the first may also be used alone.
  void take_inputs(NamedViews inputs);
  void take_outputs(NamedViews outputs, std::span<const View> expected);
  void check_memory(const Plan& plan, bool is_new_plan);

  // These rise when anything but an address changes.
  [[nodiscard]] std::uint64_t inputs_version() const { return inputs_version_; }
  [[nodiscard]] std::uint64_t outputs_version() const { return outputs_version_; }

  [[nodiscard]] RunArrays input_arrays() const;
  [[nodiscard]] RunArrays all_arrays() const { return {inputs_, layouts_, are_aligned()}; }
  [[nodiscard]] bool has_strided_output() const;
  [[nodiscard]] bool are_aligned() const;
  // As the caller gave them: the inputs, then the outputs.
  [[nodiscard]] std::span<const View> arrays() const { return arrays_; }
  // Whether the caller gave or bound an input in device memory.
  [[nodiscard]] bool has_device_input() const { return has_device_input_; }

  // The array as kernels see it. Throws if it does not suit the input.
  [[nodiscard]] View layout_of(InputId id, const View& array) const;
  [[nodiscard]] Label label_of_input(InputId id) const;
  [[nodiscard]] InputId input_named(std::string_view name, InputId likely = 0) const;
  [[nodiscard]] std::size_t output_named(std::string_view name, std::size_t likely = 0) const;

 private:
  struct Given {
    InputId id;
    const View* array;
  };

  void gather(NamedViews inputs);
  void require_needed_inputs() const;
  // Whether the array differs from the port's last one in no more than its address.
  [[nodiscard]] bool only_moved(std::size_t port, const View& array);
  [[nodiscard]] View kernel_layout(const View& array) const;
  [[nodiscard]] Label label_of_port(std::size_t port) const;
  void check_overlap(const Plan& plan, std::size_t output, std::size_t other) const;

  const SharedState& shared_;
  const ParameterSet& parameters_;
  std::vector<Binding> bindings_;

  std::vector<Given> given_;
  std::vector<const View*> given_outputs_;
  std::vector<InputId> inputs_;
  std::vector<View> arrays_;
  std::vector<View> layouts_;
  std::vector<char> unchecked_;  // ports whose memory is new
  bool inputs_valid_ = false;
  bool outputs_valid_ = false;
  bool has_device_input_ = false;
  std::uint64_t inputs_version_ = 0;
  std::uint64_t outputs_version_ = 0;
};

}  // namespace perch
