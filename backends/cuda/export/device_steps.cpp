#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/export/file_writer.h"
#include "backends/cuda/export/thrust_source.h"
#include "core/ir/native/native_op.h"

namespace perch::cuda {
namespace {

// A plan gives each kernel the whole of constant memory, and in one file they share it.
void check_constants(const Plan& plan) {
  std::int64_t bytes = 0;
  for (const Kernel& kernel : plan.kernels) {
    bytes += kernel.constant_bytes;
    if (bytes <= plan.target.limits.constant_bytes) continue;
    for (const Operand& operand : kernel.operands) {
      if (operand.placement != Placement::constant) continue;
      fail(plan.buffers[operand.buffer].span,
           fmt::format("the Thrust launcher cannot express {}: with the kernels before it, its "
                       "constants take {}",
                       quote(operand.op), bytes_text(bytes)),
           "place a table in global memory.");
    }
  }
}

// `arguments` come between the workspace and the stream.
void write_cub_call(FileWriter& out, std::string_view algorithm, const std::string& arguments) {
  out.open("with_workspace([&](void* workspace, std::size_t& bytes)");
  out.line("return perch_aot::v2::{}(workspace, bytes, {}, stream_);", algorithm, arguments);
  out.close(");");
}

void write_algorithm_step(FileWriter& out, const Algorithm& algorithm) {
  const bool compresses = algorithm.kind == Algorithm::Kind::compress;
  const std::string arrays =
      fmt::format("{}, {}", out.on_device(algorithm.source), out.on_device(algorithm.result));
  out.reserve(algorithm.result);
  out.line("const i64 length = {};", out.size(algorithm.row_length));
  if (compresses) {
    out.line("if (length == 0) return set_length({}, 0);", algorithm.result);
    out.line("auto* const kept = interim<std::int64_t>(1);");
    write_cub_call(out, "compress",
                   fmt::format("{{{}, {}}}, {}, kept, length", arrays,
                               size_of(out.plan.buffers[algorithm.source].type),
                               out.on_device(algorithm.picks)));
    return out.line("set_length({}, fetch(kept));", algorithm.result);
  }
  out.line("const i64 rows = {};", out.size(algorithm.rows));
  out.line("if (rows == 0 || length == 0) return;");
  const Buffer& result = out.plan.buffers[algorithm.result];
  const std::string values = fmt::format("perch_aot::v2::order_of<{}>(), {}",
                                         out.plan.buffers[algorithm.source].type, arrays);
  if (algorithm.kind == Algorithm::Kind::sort) {
    return write_cub_call(out, "sort", fmt::format("{}, rows, length", values));
  }
  if (algorithm.kind == Algorithm::Kind::top) {
    return write_cub_call(
        out, "top", fmt::format("{}, rows, length, {} / rows", values, out.size(result.count)));
  }
  write_cub_call(out, "select",
                 fmt::format("{}, {}, rows, length, {} / rows", values,
                             out.on_device(algorithm.picks), out.size(result.count)));
}

std::string step_comment(const Plan& plan, const Step& step) {
  std::vector<std::string> nodes =
      step.is_kernel ? plan.kernels[step.index].ops : std::vector{plan.algorithms[step.index].op};
  for (std::string& node : nodes) node = comment_name(node);
  return join(nodes, ", ");
}

}  // namespace

void refuse_callbacks(const Plan& plan) {
  for (const Algorithm& algorithm : plan.algorithms) {
    if (!algorithm.native) continue;
    fail(plan.buffers[algorithm.result].span,
         fmt::format(
             "Thrust source cannot hold op {}: its callback is compiled code of this process",
             quote(algorithm.native->name)),
         "run the pipeline with the launcher nvrtc.");
  }
}

void write_device_steps(FileWriter& out) {
  const Plan& plan = out.plan;
  refuse_callbacks(plan);
  check_constants(plan);
  for (const Kernel& kernel : plan.kernels) write_kernel(out, kernel);

  out.open("void Pipeline::queue_steps()");
  for (const Step& step : plan.steps) {
    out.line("// {}", step_comment(plan, step));
    step.setup ? out.open_setup(step) : out.open("[&]");
    step.is_kernel ? write_kernel_step(out, plan.kernels[step.index])
                   : write_algorithm_step(out, plan.algorithms[step.index]);
    out.close(step.setup ? ");" : "();");
  }
  out.close();
}

}  // namespace perch::cuda
