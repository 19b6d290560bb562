#include "perch/perch.h"

#include <algorithm>

#include "bindings/c/settings.h"
#include "core/base/source.h"
#include "core/base/text.h"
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

namespace perch::c {
namespace {

static_assert(PERCH_MAX_RANK == max_rank && PERCH_F64 == static_cast<int>(Type::f64));
// Other languages copy these layouts. A new member takes its room from `reserved`.
static_assert(sizeof(perch_array) == 128 && sizeof(perch_options) == 64);

thread_local std::string last_error;

perch_status report(perch_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";  // short enough to need none
  }
  return status;
}

template <class Action>
perch_status guarded(Action action) noexcept {
  try {
    action();
    return PERCH_OK;
  } catch (const Error& error) {
    return report(error.kind() == Error::Kind::input ? PERCH_ERROR_INPUT : PERCH_ERROR_MACHINE,
                  error.what());
  } catch (const std::exception& error) {
    return report(PERCH_ERROR_MACHINE, error.what());
  }
}

template <class T>
T* given(T* pointer, std::string_view what) {
  if (pointer == nullptr) fail(cat(what, " is NULL"));
  return pointer;
}

Pipeline& unwrap(perch_pipeline* pipeline) { return given(pipeline, "the pipeline")->pipeline; }

NamedView view_of(const perch_array* array) {
  const std::string_view name = given(given(array, "an array")->name, "an array's name");
  if (array->type < 0 || array->type > PERCH_F64) fail(cat(quote(name), " has no valid type"));
  if (array->rank < 0 || array->rank > PERCH_MAX_RANK) {
    fail(cat(quote(name), " cannot have ", array->rank, " axes"));
  }
  require_unused(array->reserved, "a perch_array");
  const auto rank = static_cast<std::size_t>(array->rank);
  return {name,
          {.data = array->data,
           .type = static_cast<Type>(array->type),
           .shape = Dims(std::span(array->shape, rank)),
           .strides = Dims(std::span(array->strides, array->strides != nullptr ? rank : 0)),
           .memory = array->on_device != 0 ? Memory::device : Memory::host,
           .writable = true}};
}

NamedViews views_of(const perch_array* arrays, std::size_t count, std::vector<NamedView>& views) {
  views.clear();
  for (std::size_t at = 0; at < count; ++at) views.push_back(view_of(arrays + at));
  return views;
}

void set_shape(perch_array& array, const Dims& shape) {
  array.rank = static_cast<std::int32_t>(shape.size());
  std::copy(shape.begin(), shape.end(), array.shape);
}

template <class Make>
perch_status create(perch_pipeline** result, Make make) {
  return guarded([&] {
    *given(result, "the place for the pipeline") = nullptr;
    *result = new perch_pipeline(make());
  });
}

}  // namespace
}  // namespace perch::c

using namespace perch;
using namespace perch::c;

const char* perch_version() { return PERCH_VERSION; }

const char* perch_error() { return last_error.c_str(); }

perch_status perch_load(const char* path, const perch_options* options, perch_pipeline** pipeline) {
  return create(pipeline,
                [&] { return Pipeline::load(given(path, "the path"), options_from(options)); });
}

perch_status perch_parse(const char* text, const char* folder, const perch_options* options,
                         perch_pipeline** pipeline) {
  return create(pipeline, [&] {
    return Pipeline::parse(given(text, "the text"), options_from(options),
                           folder != nullptr ? folder : "");
  });
}

perch_status perch_copy(const perch_pipeline* pipeline, perch_pipeline** copy) {
  return create(copy, [&] { return given(pipeline, "the pipeline")->pipeline; });
}

void perch_free(perch_pipeline* pipeline) { delete pipeline; }

perch_status perch_set(perch_pipeline* pipeline, const perch_array* value) {
  return guarded([&] {
    const auto [name, array] = view_of(value);
    unwrap(pipeline).set(name, array);
  });
}

perch_status perch_set_number(perch_pipeline* pipeline, const char* name, double value) {
  return guarded([&] { unwrap(pipeline).set(given(name, "the name"), value); });
}

perch_status perch_bind(perch_pipeline* pipeline, const perch_array* array) {
  return guarded([&] {
    const auto [name, bound] = view_of(array);
    unwrap(pipeline).bind(name, bound);
  });
}

perch_status perch_unbind(perch_pipeline* pipeline, const char* name) {
  return guarded([&] { unwrap(pipeline).unbind(given(name, "the name")); });
}

size_t perch_output_count(const perch_pipeline* pipeline) {
  return pipeline != nullptr ? pipeline->output_names.size() : 0;
}

perch_status perch_outputs(perch_pipeline* pipeline, const perch_array* inputs, size_t input_count,
                           perch_array* outputs, size_t output_count) {
  return guarded([&] {
    Pipeline& loaded = unwrap(pipeline);
    const auto described = loaded.outputs(views_of(inputs, input_count, pipeline->inputs));
    if (output_count != described.size()) {
      fail(cat("the pipeline has ", described.size(), " outputs, not ", output_count));
    }
    given(outputs, "the place for the outputs");
    for (std::size_t at = 0; at < output_count; ++at) {
      outputs[at] = {.name = pipeline->output_names[at].c_str(),
                     .type = static_cast<std::int32_t>(described[at].type)};
      set_shape(outputs[at], described[at].shape.value_or(Dims()));
    }
  });
}

perch_status perch_run_into(perch_pipeline* pipeline, const perch_array* inputs, size_t input_count,
                            const perch_array* outputs, size_t output_count, void* stream) {
  return guarded([&] {
    Pipeline& loaded = unwrap(pipeline);
    loaded.run_into(views_of(inputs, input_count, pipeline->inputs),
                    views_of(outputs, output_count, pipeline->outputs),
                    static_cast<Stream>(stream));
  });
}

perch_status perch_last_shape(const perch_pipeline* pipeline, perch_array* output) {
  return guarded([&] {
    const char* name = given(given(output, "the output")->name, "the output's name");
    set_shape(*output, given(pipeline, "the pipeline")->pipeline.last_shape(name));
  });
}

perch_status perch_update(perch_pipeline* pipeline, void* stream) {
  return guarded([&] { unwrap(pipeline).update(static_cast<Stream>(stream)); });
}

perch_status perch_plan(perch_pipeline* pipeline, const char* format, const char* arch,
                        const perch_array* inputs, size_t input_count, const char** text) {
  return guarded([&] {
    const Pipeline& loaded = unwrap(pipeline);
    PlanQuery query;
    if (format != nullptr) query.format = format;
    if (arch != nullptr) query.archs.emplace_back(arch);
    for (const auto& [name, array] : views_of(inputs, input_count, pipeline->inputs)) {
      query.shapes.emplace(name, array.shape);
    }
    pipeline->plan = loaded.plan(query);
    *given(text, "the place for the text") = pipeline->plan.c_str();
  });
}
