#include "perch/perch.h"

#include "bindings/c/calls.h"
#include "bindings/c/settings.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/pipeline.hpp"

namespace perch::c {
namespace {

static_assert(PERCH_MAX_RANK == max_rank && PERCH_BF16 == static_cast<int>(Type::bf16));
// Other languages copy these layouts. A new member takes its room from `reserved`.
static_assert(sizeof(perch_array) == 128 && sizeof(perch_options) == 64);

Pipeline& unwrap(perch_pipeline* pipeline) { return given(pipeline, "the pipeline")->pipeline; }
const Pipeline& unwrap(const perch_pipeline* pipeline, const char* what = "the pipeline") {
  return given(pipeline, what)->pipeline;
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

perch_status perch_check(const perch_pipeline* pipeline, const perch_array* inputs,
                         size_t input_count) {
  return guarded([&] { unwrap(pipeline).check(query_of(nullptr, inputs, input_count).shapes); });
}

perch_status perch_check_replaces(const perch_pipeline* pipeline, const perch_pipeline* running,
                                  const perch_array* inputs, size_t input_count) {
  return guarded([&] {
    unwrap(pipeline).check_replaces(unwrap(running, "the running pipeline"),
                                    query_of(nullptr, inputs, input_count).shapes);
  });
}

perch_status perch_get(const perch_pipeline* pipeline, const char* name, perch_array** value) {
  return guarded([&] {
    *given(value, "the place for the value") = nullptr;
    Array values = unwrap(pipeline).get(given(name, "the name"));
    *value = new OwnedArray(std::move(values), name);
  });
}

perch_status perch_get_number(const perch_pipeline* pipeline, const char* name, double* value) {
  return guarded([&] {
    const Array values = unwrap(pipeline).get(given(name, "the name"));
    if (values.size() != 1) {
      fail(fmt::format("{} holds {} numbers, not one", quote(name), values.size()),
           "perch_get gives them all.");
    }
    *given(value, "the place for the value") = values.item<double>();
  });
}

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
      fail(fmt::format("the pipeline has {} outputs, not {}", described.size(), output_count));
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

perch_status perch_reset(perch_pipeline* pipeline, void* stream) {
  return guarded([&] { unwrap(pipeline).reset(static_cast<Stream>(stream)); });
}

perch_status perch_plan(perch_pipeline* pipeline, const char* format, const char* arch,
                        const perch_array* inputs, size_t input_count, const char** text) {
  return guarded([&] {
    const Pipeline& loaded = unwrap(pipeline);
    PlanQuery query = query_of(arch, inputs, input_count);
    if (format != nullptr) query.format = format;
    pipeline->plan = loaded.plan(query);
    *given(text, "the place for the text") = pipeline->plan.c_str();
  });
}
