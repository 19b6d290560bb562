#pragma once
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/source.h"
#include "perch/perch.h"
#include "perch/pipeline.hpp"

struct perch_pipeline {
  explicit perch_pipeline(perch::Pipeline loaded)
      : pipeline(std::move(loaded)), output_names(pipeline.output_names()) {}

  perch::Pipeline pipeline;
  std::vector<std::string> output_names;
  // Kept between runs, so that a run allocates nothing.
  std::vector<perch::NamedView> inputs;
  std::vector<perch::NamedView> outputs;
  std::string plan;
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

}  // namespace perch::c
