#include <algorithm>

#include "backends/common/lengths.h"
#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/export/file_writer.h"

namespace perch::cuda {
namespace {

std::string element_literal(Type type) {
  const char kind = type == Type::bf16        ? 'E'
                    : is_float(type)          ? 'f'
                    : is_signed_integer(type) ? 'i'
                    : is_integer(type)        ? 'u'
                                              : 'b';
  return fmt::format("{{'{}', {}}}", kind, size_of(type));
}

void write_ports(FileWriter& out) {
  const Plan& plan = out.plan;
  for (std::size_t index = 0; index < plan.ports.size(); ++index) {
    const Port& port = plan.ports[index];
    const bool used = port.used && port.buffer >= 0;
    const Buffer buffer = used ? plan.buffers[port.buffer] : Buffer();
    out.used_sizes.insert(buffer.shape.begin(), buffer.shape.end());
    out.line("ports_.push_back({{{}, {}, {}, {}, {}, {}}});", string_literal(port.name),
             index < plan.input_count, used ? port.buffer : -1, element_literal(buffer.type),
             braced(buffer.shape), braced(port.may_overwrite));
  }
}

void write_first_value(FileWriter& out, BufferId id, const Array& value) {
  constexpr std::int64_t values_per_line = 6;
  if (value.size() == 0) return;
  out.open("static const {} first{}[] =", stored_type(value.type()), id);
  for (std::int64_t start = 0; start < value.size(); start += values_per_line) {
    std::vector<std::string> numbers;
    for (std::int64_t at = start; at < std::min(start + values_per_line, value.size()); ++at) {
      numbers.push_back(literal(value.type(), load_word(value.view().data, value.type(), at)));
    }
    out.line("{},", join(numbers, ", "));
  }
  out.close(";");
  out.line("set_bytes({0}, first{0});", id);
}

// What stands in the way of a CUDA graph, or of new values for one.
void write_capture_limits(FileWriter& out) {
  const Plan& plan = out.plan;
  const auto compress =
      std::ranges::find(plan.algorithms, Algorithm::Kind::compress, &Algorithm::kind);
  if (compress != plan.algorithms.end()) {
    out.line("waiting_node_ = {};", string_literal(compress->op));
  }
  const auto is_frozen = [&](const Operand& operand) {
    return operand.placement == Placement::args &&
           plan.buffers[operand.buffer].changes != Changes::never;
  };
  if (std::ranges::any_of(plan.kernels, [&](const Kernel& kernel) {
        return std::ranges::any_of(kernel.operands, is_frozen);
      })) {
    out.line("has_values_in_arguments_ = true;");
  }
}

void write_constructor(FileWriter& out, const Graph* graph) {
  const Plan& plan = out.plan;
  const bool has_constants =
      std::any_of(plan.kernels.begin(), plan.kernels.end(),
                  [](const Kernel& kernel) { return kernel.constant_bytes > 0; });
  out.open("Pipeline::Pipeline() : Runner({}, {}, {})", plan.buffers.size(), plan.sizes.size(),
           has_constants);
  write_ports(out);
  write_capture_limits(out);
  std::set<std::size_t> settable;
  for (BufferId id{}; id < std::ssize(plan.buffers); ++id) {
    const Buffer& buffer = plan.buffers[id];
    if (!buffer.on_host()) continue;
    out.line("declare_host({}, {});  // {}", id, buffer.fixed_bytes, identifier(buffer.name));
    if (buffer.origin != Buffer::Origin::parameter) continue;
    const Parameter parameter = graph != nullptr ? graph->parameters[buffer.index] : Parameter();
    const auto bound = [](double value) { return literal(Type::f64, to_word(value)); };
    out.line("parameters_.push_back({{{}, {}, {}, {}, {}}});", string_literal(parameter.name), id,
             element_literal(buffer.type), bound(parameter.lowest), bound(parameter.highest));
    if (parameter.value) write_first_value(out, id, parameter.value);
    settable.insert(buffer.index);
  }
  for (const std::size_t index : plan.frozen) settable.erase(index);
  for (std::size_t index = 0; graph != nullptr && index < graph->parameters.size(); ++index) {
    if (settable.contains(index)) continue;
    out.line("built_in_.push_back({});", string_literal(graph->parameters[index].name));
  }
  out.close();
}

// The library's host computes these in a wider type, and the file must give the same bits.
void write_wider_functions(FileWriter& out) {
  std::set<std::pair<Prim, Type>> functions;
  for (const HostTask& task : out.plan.host_tasks) {
    for (const Instruction& step : task.program) {
      if ((is_approximate(step.prim) && step.type == Type::f32) || step.prim == Prim::cbrt) {
        functions.emplace(step.prim, step.type);
      }
    }
  }
  for (const auto& [prim, type] : functions) {
    out.line("const auto {0}{1} = [](auto... x) {{ return {2}(f64(::{0}{3}(f64(x)...))); }};",
             name_of(prim), type == Type::f32 ? "f" : "", type, prim == Prim::cbrt ? "l" : "");
  }
}

void write_host_task(FileWriter& out, const HostTask& task) {
  const bool is_check = task.result < 0;
  out.open_when_stale(task.reads, task.reads_sizes, {&task.result, is_check ? 0U : 1U});
  if (task.count != 1) out.open("for (i64 element = 0; element < {}; ++element)", task.count);
  const char* element = task.count != 1 ? "element" : "0";
  const auto leaf_text = [&](const Instruction& leaf) {
    const auto index = static_cast<std::int32_t>(leaf.immediate);
    if (leaf.prim == Prim::size) return out.size(SizeId{index});
    if (leaf.prim != Prim::load) return std::string(element);
    return fmt::format("{}[{}]", out.on_host(BufferId{index}),
                       value_text(task.program, leaf.args[0]));
  };
  write_statements(out, task.program, {.leaf = leaf_text});
  const std::string result =
      value_text(task.program, static_cast<Register>(task.program.size() - 1));
  if (is_check) {
    out.line("if (!{}) throw std::invalid_argument({});", result, string_literal(task.failure));
  } else {
    out.line("{}[{}] = {};  // {}", out.on_host(task.result), element, result,
             identifier(out.plan.buffers[task.result].name));
  }
  if (task.count != 1) out.close();
  out.close(");");
}

void write_size_program(FileWriter& out) {
  const Program& sizes = out.plan.sizes;
  out.open("bool Pipeline::compute_sizes()");
  const auto leaf_text = [&](const Instruction& leaf) {
    if (leaf.prim == Prim::length) {
      return fmt::format("length({}, {})", leaf.immediate, value_text(sizes, leaf.args[0]));
    }
    return fmt::format("{}({}, {})", leaf.prim == Prim::extent ? "extent" : "stride",
                       port_of(leaf.immediate), axis_of(leaf.immediate));
  };
  write_statements(out, sizes, {.leaf = leaf_text});
  for (const SizeId id : out.used_sizes)
    out.line("sizes_[{}] = {};", id, value_text(sizes, static_cast<Register>(id)));
  for (const Register guard : out.plan.guards) {
    // A guard on several lengths waits while only some of them are known.
    const std::vector<BufferId> lengths = lengths_behind(out.plan, guard);
    std::string fails = fmt::format("!{}", value_text(sizes, guard));
    for (std::size_t at = 1; at < lengths.size(); ++at) {
      fails +=
          fmt::format(" && (length({}, -1) < 0) == (length({}, -1) < 0)", lengths[at], lengths[0]);
    }
    out.line("if ({}) return false;", fails);
  }
  out.line("return true;");
  out.close();
}

}  // namespace

void write_host_code(FileWriter& out, const Graph* graph) {
  write_constructor(out, graph);

  out.open("void Pipeline::precompute()");
  write_wider_functions(out);
  for (const HostTask& task : out.plan.host_tasks) write_host_task(out, task);
  out.close();

  write_size_program(out);

  out.open("perch_aot::v2::Turns& Pipeline::shared_turns(unsigned long long context)");
  out.line("return perch_aot::v2::turns_of<Pipeline>(context);");
  out.close();
}

}  // namespace perch::cuda
