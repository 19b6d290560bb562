#pragma once
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "perch/pipeline.hpp"
#include "planner/plan/plan.h"

// What the command, the bindings and the tests need besides the installed interface.
namespace perch {

// Of the options, `tables` and `ops` are the graph's business and are ignored.
[[nodiscard]] Pipeline make_pipeline(Graph graph, Options options = {});

// With the current values of its uniforms and tables.
[[nodiscard]] Graph graph_of(const Pipeline& pipeline);
[[nodiscard]] const Options& options_of(const Pipeline& pipeline);

// The same pipeline, with its current values, under other options. It binds nothing.
[[nodiscard]] Pipeline with_options(const Pipeline& pipeline, Options options);

// Whether an output depends on the input, so that a run must be given it.
[[nodiscard]] bool needs_input(const Pipeline& pipeline, std::string_view name);

// One plan for each architecture of the query, whose `format` only picks a GPU's architecture
// where it names none, the pipeline runs on the CPU and the format is code.
[[nodiscard]] std::vector<Plan> plans_of(const Pipeline& pipeline, const PlanQuery& query);

// As `Pipeline::plan`, with the chunks of a run from .npy files to .npy files within `memory`
// bytes. It is for the device that such a run would take, and throws if the run would be refused.
// `split` is the axis to cut, or empty.
[[nodiscard]] std::string plan_on_files(const Pipeline& pipeline, const PlanQuery& query,
                                        std::int64_t memory, const std::string& split);

// The form that one stage of the planner makes, as text. `memory` and `split` are for "chunks".
[[nodiscard]] std::string dump_form(const Pipeline& pipeline, const PlanQuery& query,
                                    std::string_view stage, std::int64_t memory,
                                    const std::string& split);

// The plan that a run on `inputs` carries out. Their data is not read.
[[nodiscard]] std::shared_ptr<const Plan> plan_for(Pipeline& pipeline, NamedViews inputs);

// How many plans the pipeline and its copies have made for runs, and how many kernels they have
// compiled because no cache held them.
[[nodiscard]] std::size_t plans_made(const Pipeline& pipeline);
[[nodiscard]] std::int64_t kernels_compiled(const Pipeline& pipeline);

// How many chunks the last run on host arrays computed, in all its passes; 0 if it was whole.
[[nodiscard]] std::int64_t chunks_computed(const Pipeline& pipeline);

// Makes later runs on a GPU wait for each step, and report its time.
using Profiler = std::function<void(const Plan& plan, const Step& step, double milliseconds)>;
void set_profiler(Pipeline& pipeline, Profiler profiler);

}  // namespace perch
