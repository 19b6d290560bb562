// What a pipeline tells of itself, in C's structs.
#include "bindings/c/calls.h"

namespace perch::c {
namespace {

static_assert(sizeof(perch_description) == 160 && sizeof(perch_summary) == 96 &&
              sizeof(perch_summary_kernel) == 64 && sizeof(perch_summary_value) == 64);

template <class Item>
void hand_out(const std::vector<Item>& items, const Item** list, std::size_t* count) {
  *given(list, "the place for the list") = items.data();
  *given(count, "the place for the count") = items.size();
}

perch_status describe(perch_pipeline* pipeline, std::vector<Description> (Pipeline::*ask)() const,
                      DescriptionList perch_pipeline::*kept, const perch_description** list,
                      std::size_t* count) {
  return guarded([&] {
    DescriptionList made{(given(pipeline, "the pipeline")->pipeline.*ask)()};
    made.initial.reserve(made.source.size());  // as the items point into it
    for (const Description& each : made.source) {
      perch_description item{.name = each.name.c_str(),
                             .doc = each.doc.c_str(),
                             .changes = each.changes.c_str(),
                             .min = each.min,
                             .max = each.max,
                             .type = static_cast<std::int32_t>(each.type),
                             .rank = -1};
      if (each.shape) {
        item.rank = static_cast<std::int32_t>(each.shape->size());
        std::copy(each.shape->begin(), each.shape->end(), item.shape);
      }
      if (each.initial)
        item.initial = &made.initial.emplace_back(array_of(item.name, each.initial));
      made.items.push_back(item);
    }
    hand_out(made.items, list, count);
    pipeline->*kept = std::move(made);
  });
}

}  // namespace
}  // namespace perch::c

using namespace perch;
using namespace perch::c;

perch_status perch_inputs(perch_pipeline* pipeline, const perch_description** list, size_t* count) {
  return describe(pipeline, &Pipeline::inputs, &perch_pipeline::described_inputs, list, count);
}

perch_status perch_uniforms(perch_pipeline* pipeline, const perch_description** list,
                            size_t* count) {
  return describe(pipeline, &Pipeline::uniforms, &perch_pipeline::uniforms, list, count);
}

perch_status perch_tables(perch_pipeline* pipeline, const perch_description** list, size_t* count) {
  return describe(pipeline, &Pipeline::tables, &perch_pipeline::tables, list, count);
}

perch_status perch_files(perch_pipeline* pipeline, const char* const** list, size_t* count) {
  return guarded([&] {
    auto& [source, items] = given(pipeline, "the pipeline")->files;
    source = pipeline->pipeline.files();
    items.clear();
    for (const std::filesystem::path& file : source) items.push_back(file.c_str());
    hand_out(items, list, count);
  });
}

perch_status perch_plan_summary(perch_pipeline* pipeline, const char* arch,
                                const perch_array* inputs, size_t input_count,
                                const perch_summary** summary) {
  return guarded([&] {
    *given(summary, "the place for the summary") = nullptr;
    auto& [source, kernels, values, whole] = given(pipeline, "the pipeline")->summary;
    source = pipeline->pipeline.plan_summary(query_of(arch, inputs, input_count));
    kernels.clear();
    for (const PlanSummary::Kernel& kernel : source.kernels) {
      kernels.push_back(
          {kernel.name.c_str(), kernel.schedule.c_str(), kernel.bytes_moved, kernel.microseconds});
    }
    values.clear();
    for (const PlanSummary::Value& value : source.values) {
      values.push_back({value.name.c_str(), value.kernel.c_str(), value.placement.c_str(),
                        value.reason.c_str(), value.bytes});
    }
    whole = {source.arch.c_str(), kernels.data(),      kernels.size(),     values.data(),
             values.size(),       source.microseconds, source.device_bytes};
    *summary = &whole;
  });
}
