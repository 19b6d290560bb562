#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/reduction_code.h"
#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/export/file_writer.h"

namespace perch::cuda {
namespace {

// CUB's kernels need room for arguments and shared memory of their own.
constexpr std::int64_t most_functor_bytes = 32'000;
constexpr std::size_t most_partials_bytes = 4096;

void refuse_inexpressible(const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const auto refuse = [&](BufferId id, std::string_view what, std::string help) {
    const Buffer& buffer = names.plan.buffers[id];
    fail(buffer.span,
         fmt::format("the Thrust launcher cannot express {}: {}",
                     quote(kernel.ops.empty() ? buffer.name : kernel.ops.back()), what),
         std::move(help));
  };
  for (const Operand& operand : kernel.operands) {
    if (operand.placement == Placement::shared) {
      refuse(operand.buffer, "it reads from shared memory", "use the launcher nvrtc.");
    }
    if (operand.placement == Placement::args && kernel.args_bytes > most_functor_bytes) {
      refuse(operand.buffer, fmt::format("its arguments take {}", bytes_text(kernel.args_bytes)),
             "place a table in constant or global memory.");
    }
    if (operand.written && partials_bytes(kernel) > most_partials_bytes) {
      refuse(operand.buffer,
             fmt::format("one kernel computes {} reductions", kernel.accumulators.size()),
             "use the launcher nvrtc, or turn the pass fuse off.");
    }
  }
}

void write_functor(FileWriter& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  out.open("struct {}_Step", k);
  out.line("{}_Args args;", k);
  out.open("__device__ {}_Out operator()(i64 flat) const", k);
  out.line("const {0}_Out out = {0}_element(args, {0}_position(args, flat));", k);
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    for (std::size_t term = 0; term < histogram.terms.size(); ++term) {
      out.line("perch_aot::count_in_bin({}, {}, out.bin{}_{});", names.pointer(histogram.operand),
               histogram.bins, index, term);
    }
  }
  out.line("return out;");
  out.close();
  if (!kernel.accumulators.empty()) {
    out.lines(R"(
        using Partials = {0}_Partials;
        using Running = {0}_Running;
        __device__ void finish(i64 result, const Partials& partials) const {{
          {0}_store_results(args, result, partials);
        }})",
              k);
  }
  out.close(";");
}

void write_reserve(FileWriter& out, BufferId id) {
  const Buffer& buffer = out.plan.buffers[id];
  if (buffer.origin != Buffer::Origin::device) return;
  out.line("reserve({}, {} * sizeof({}));", id, out.size(buffer.count), buffer.type);
}

void write_arguments(FileWriter& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const auto block = [](Placement space) {
    return space == Placement::args ? "args" : "constants";
  };
  out.open("{0}_Args Pipeline::{0}_arguments()", k);
  for (const Operand& operand : kernel.operands) {
    if (operand.written) write_reserve(out, operand.buffer);
  }
  out.line("{}_Args args{{}};", k);
  if (kernel.constant_bytes > 0) out.line("{}_Constants constants{{}};", k);
  for (const Field& field : kernel.fields) {
    if (field.kind == Field::Kind::scratch) continue;
    out.line("{}.{} = {};", block(field.space), names.member(field),
             field.kind == Field::Kind::size ? out.size(SizeId{field.index})
                                             : out.on_device(kernel.operands[field.index].buffer));
  }
  for (std::int32_t index = 0; index < std::ssize(kernel.operands); ++index) {
    const Operand& operand = kernel.operands[index];
    if (operand.placement != Placement::args && operand.placement != Placement::constant) continue;
    out.line("std::memcpy(&{}.{}, {}, {});", block(operand.placement), names.member(index),
             out.on_host(operand.buffer), names.buffer(index).fixed_bytes);
  }
  if (kernel.constant_bytes > 0) out.line("send_constants({}_constants, constants);", k);
  out.line("return args;");
  out.close();
}

// `arguments` come between the workspace and the stream.
void write_cub_call(FileWriter& out, std::string_view algorithm, const std::string& arguments) {
  out.open("with_workspace([&](void* workspace, std::size_t& bytes)");
  out.line("return perch_aot::{}(workspace, bytes, {}, stream_);", algorithm, arguments);
  out.close(");");
}

void write_kernel_step(FileWriter& out, const Kernel& kernel) {
  const std::string& k = kernel.name;
  const std::string count = out.size(kernel.count);
  out.line("const {0}_Step step{{{0}_arguments()}};", k);
  for (const Histogram& histogram : kernel.histograms) {
    out.line("perch_aot::require(cudaMemsetAsync({}, 0, {} * sizeof(i64), stream_));",
             out.on_device(kernel.operands[histogram.operand].buffer), histogram.bins);
  }
  if (kernel.accumulators.empty()) {
    return out.line("perch_aot::for_each_position({}, step, stream_);", count);
  }
  const bool flat = kernel.schedule() == Schedule::flat;
  const std::string results = flat ? "1" : out.size(kernel.result_count);
  out.line("auto* const partials = interim<{}_Partials>({});", k, results);
  write_cub_call(out, flat ? "reduce_all" : "reduce_each",
                 fmt::format("step, {}{}, partials", count, flat ? "" : ", " + results));
  out.line(
      "perch_aot::for_each_position({}, perch_aot::FinishResult<{}_Step>{{step, partials}}, "
      "stream_);",
      results, k);
}

void write_algorithm_step(FileWriter& out, const Algorithm& algorithm) {
  check_scan(algorithm);
  const bool compresses = algorithm.kind == Algorithm::Kind::compress;
  const std::string arrays =
      fmt::format("{}, {}", out.on_device(algorithm.source), out.on_device(algorithm.result));
  write_reserve(out, algorithm.result);
  out.line("const i64 length = {};", out.size(algorithm.row_length));
  if (compresses) {
    out.line("if (length == 0) return set_length({}, 0);", algorithm.result);
    out.line("auto* const kept = interim<std::int64_t>(1);");
    write_cub_call(out, "compress",
                   fmt::format("{{{}, {}}}, {}, kept, length", arrays,
                               size_of(out.plan.buffers[algorithm.source].type),
                               out.on_device(algorithm.mask)));
    return out.line("set_length({}, fetch(kept));", algorithm.result);
  }
  out.line("const i64 rows = {};", out.size(algorithm.rows));
  out.line("if (rows == 0 || length == 0) return;");
  write_cub_call(out, algorithm.kind == Algorithm::Kind::scan ? "scan" : "sort",
                 fmt::format("{}, rows, length", arrays));
}

std::string step_comment(const Plan& plan, const Step& step) {
  std::vector<std::string> nodes =
      step.is_kernel ? plan.kernels[step.index].ops : std::vector{plan.algorithms[step.index].op};
  for (std::string& node : nodes) node = comment_name(node);
  return join(nodes, ", ");
}

}  // namespace

void write_device_steps(FileWriter& out) {
  const Plan& plan = out.plan;
  for (const Kernel& kernel : plan.kernels) {
    const KernelNames names(plan, kernel);
    refuse_inexpressible(names);
    write_element_code(out, names);
    if (!kernel.accumulators.empty()) write_reduction_code(out, names);
    write_functor(out, names);
    write_arguments(out, names);
  }

  out.open("void Pipeline::queue_steps()");
  for (const Step& step : plan.steps) {
    out.line("// {}", step_comment(plan, step));
    step.setup ? out.open_when_stale(step.reads, true, step.writes) : out.open("[&]");
    step.is_kernel ? write_kernel_step(out, plan.kernels[step.index])
                   : write_algorithm_step(out, plan.algorithms[step.index]);
    out.close(step.setup ? ");" : "();");
  }
  out.close();
}

}  // namespace perch::cuda
