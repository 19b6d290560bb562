#pragma once
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/source.h"
#include "perch/perch.h"
#include "perch/pipeline.hpp"

namespace perch::c {

// Each of these holds what the program was given, and the `source` that this points into.
struct DescriptionList {
  std::vector<Description> source;
  std::vector<perch_array> initial{};
  std::vector<perch_description> items{};
};

struct FileList {
  std::vector<std::filesystem::path> source;
  std::vector<const char*> items;
};

struct HeldSummary {
  PlanSummary source;
  std::vector<perch_summary_kernel> kernels;
  std::vector<perch_summary_value> values;
  perch_summary whole{};
};

}  // namespace perch::c

struct perch_pipeline {
  explicit perch_pipeline(perch::Pipeline loaded)
      : pipeline(std::move(loaded)), output_names(pipeline.output_names()) {}

  perch::Pipeline pipeline;
  std::vector<std::string> output_names;
  // Kept between runs, so that a run allocates nothing.
  std::vector<perch::NamedView> inputs;
  std::vector<perch::NamedView> outputs;
  std::string plan;
  perch::c::DescriptionList described_inputs;
  perch::c::DescriptionList uniforms;
  perch::c::DescriptionList tables;
  perch::c::FileList files;
  perch::c::HeldSummary summary;
};

// What every function of the C interface needs: its arguments checked, and its failure as a status.
namespace perch::c {

[[nodiscard]] perch_status status_of(const Error& error);
// Keeps the message for `perch_error`, and returns `status`.
perch_status report(perch_status status, const char* message) noexcept;

template <class Action>
perch_status guarded(Action action) noexcept {
  try {
    action();
    return PERCH_OK;
  } catch (const Error& error) {
    return report(status_of(error), error.what());
  } catch (const std::exception& error) {
    return report(PERCH_ERROR_MACHINE, error.what());
  }
}

template <class T>
T* given(T* pointer, std::string_view what) {
  if (pointer == nullptr) fail(std::string(what) + " is NULL");
  return pointer;
}

[[nodiscard]] NamedView view_of(const perch_array* array);
// Fills `views`, and returns them.
NamedViews views_of(const perch_array* arrays, std::size_t count, std::vector<NamedView>& views);
void set_shape(perch_array& array, const Dims& shape);
// It points into the host array `values`.
[[nodiscard]] perch_array array_of(const char* name, const Array& values);
// `arch` may be null.
[[nodiscard]] PlanQuery query_of(const char* arch, const perch_array* inputs, std::size_t count);

// What perch_free_array frees.
struct OwnedArray : perch_array {
  explicit OwnedArray(Array held, std::string label = {});
  OwnedArray(const OwnedArray&) = delete;
  OwnedArray& operator=(const OwnedArray&) = delete;

  Array values;
  std::string own_name;
};

}  // namespace perch::c
