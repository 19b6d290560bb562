#include "planner/plan/listing.h"

#include <fmt/ranges.h>

#include "core/base/text.h"
#include "planner/plan/grid.h"
#include "planner/plan/names.h"

namespace perch {
namespace {

template <class... Args>
void list_line(std::string& text, int indent, fmt::format_string<Args...> format, Args&&... args) {
  text.append(2 * static_cast<std::size_t>(indent), ' ');
  text += fmt::format(format, std::forward<Args>(args)...) + '\n';
}

std::string listed_constant(Type type, Word bits) {
  if (is_only_stored(type)) return listed_constant(Type::f32, convert(bits, type, Type::f32));
  return visit_type(type, [&]<class T>(T) { return fmt::format("{}", from_word<T>(bits)); });
}

std::string listed_instruction(const Instruction& step) {
  std::vector<std::string> operands;
  if (step.prim == Prim::constant) {
    operands.push_back(listed_constant(step.type, step.immediate));
  } else if (step.prim == Prim::extent || step.prim == Prim::stride) {
    operands.push_back(
        fmt::format("port {}, axis {}", port_of(step.immediate), axis_of(step.immediate)));
  } else if (step.prim == Prim::size) {
    operands.push_back(fmt::format("${}", step.immediate));
  } else if (kind_of(step.prim) == PrimKind::element || step.prim == Prim::length ||
             step.immediate != 0) {
    operands.push_back(fmt::format("[{}]", step.immediate));
  }
  for (const Register arg : step.args) {
    if (arg != no_register) operands.push_back(fmt::format("%{}", arg));
  }
  return fmt::format("{} {}{}{}", name_of(step.prim), step.type, operands.empty() ? "" : " ",
                     join(operands, ", "));
}

std::string listed_size(const Plan& plan, SizeId id) {
  const std::optional<std::int64_t> fixed = plan.fixed_size(id);
  return fixed ? fmt::format("{}", *fixed) : fmt::format("${}", id);
}

std::string listed_sizes(const Plan& plan, const std::vector<SizeId>& ids) {
  std::vector<std::string> sizes;
  sizes.reserve(ids.size());
  for (const SizeId id : ids) sizes.push_back(listed_size(plan, id));
  return fmt::format("[{}]", join(sizes, ", "));
}

std::string listed_buffer(const Plan& plan, BufferId id) { return quote(plan.buffers[id].name); }

std::string listed_operand(const Plan& plan, const Kernel& kernel, std::size_t index) {
  return fmt::format("#{} {}", index, listed_buffer(plan, kernel.operands[index].buffer));
}

void list_stores(std::string& text, const Kernel& kernel, const std::vector<Store>& stores) {
  for (const Store& store : stores) {
    list_line(text, 1, "store [{}], %{}{}", store.access, store.value,
              kernel.parts > 1 ? fmt::format(" in part {}", store.part) : "");
  }
}

void list_reductions(std::string& text, const Kernel& kernel) {
  for (const Accumulator& accumulator : kernel.accumulators) {
    std::vector<std::string> terms;
    for (const auto [value, mask] : accumulator.terms) {
      terms.push_back(mask == no_register ? fmt::format("%{}", value)
                                          : fmt::format("%{} if %{}", value, mask));
    }
    list_line(text, 1, "combine by {} {} {}{}", info_of(accumulator.combiner).name,
              accumulator.type, join(terms, ", "),
              accumulator.phase > 0 ? fmt::format(" in phase {}", accumulator.phase) : "");
    for (const Accumulator::Result& result : accumulator.results) {
      list_line(text, 2, "{} to #{}",
                result.unfinished ? "partial" : info_of(result.statistic).name, result.operand);
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    list_line(text, 1, "count %{} in {} bins to #{}", fmt::join(histogram.terms, ", %"),
              histogram.bins, histogram.operand);
    if (histogram.values.empty()) continue;
    list_line(text, 2, "as the {} of %{}", info_of(histogram.combiner).name,
              fmt::join(histogram.values, ", %"));
  }
}

void list_kernel(std::string& text, const Plan& plan, const Step& step) {
  const Kernel& kernel = plan.kernels[step.index];
  list_line(text, 0, "{}kernel {}: {} over {}, index {}", step.setup ? "setup " : "", kernel.name,
            name_of(kernel.form), listed_sizes(plan, kernel.extents), kernel.index_type);
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    const Operand& operand = kernel.operands[index];
    const std::string use = operand.written ? "written"
                            : operand.placed
                                ? fmt::format("{} x {}", name_of(operand.pattern), operand.reads)
                                : "read";
    list_line(text, 1, "{}: {}", listed_operand(plan, kernel, index), use);
  }
  for (std::size_t index = 0; index < kernel.accesses.size(); ++index) {
    const Access& access = kernel.accesses[index];
    list_line(text, 1, "access [{}]: #{} at {}, {}", index, access.operand,
              listed_size(plan, access.offset),
              access.width > 0 ? fmt::format("channel {} of {}", access.channel, access.width)
                               : "strides " + listed_sizes(plan, access.strides));
  }
  text += program_listing(kernel.body, 1);
  for (const auto [start, next] : kernel.carried)
    list_line(text, 1, "carry %{}, then %{}", start, next);
  list_stores(text, kernel, kernel.stores);
  list_reductions(text, kernel);
}

void list_window(std::string& text, const Plan& plan, const WindowBody& window) {
  for (std::size_t index = 0; index < window.reads.size(); ++index) {
    const WindowBody::Run& run = window.reads[index];
    list_line(text, 1, "run {}: {} of {}, history {}{}", index, run.length,
              listed_buffer(plan, run.buffer), run.history, run.is_aligned ? ", aligned" : "");
  }
  for (std::size_t index = 0; index < window.taps.size(); ++index) {
    const WindowWalk::Tap& tap = window.taps[index];
    list_line(text, 1, "tap [{}]: {} {} at {}", index, tap.is_delayed ? "delay" : "run", tap.source,
              tap.at);
  }
  text += program_listing(window.body, 1);
  for (std::size_t index = 0; index < window.delays.size(); ++index) {
    list_line(text, 1, "delay {}: %{} for {} rows", index, window.delays[index].value,
              window.delays[index].rows);
  }
  for (const WindowBody::Run& run : window.writes) {
    list_line(text, 1, "store %{} to {}", fmt::join(run.results, ", %"),
              listed_buffer(plan, run.buffer));
  }
}

void list_algorithm(std::string& text, const Plan& plan, const Step& step) {
  const Algorithm& algorithm = plan.algorithms[step.index];
  if (algorithm.kind == Algorithm::Kind::callback) {
    const auto listed = [&](const std::vector<BufferId>& ids) {
      std::vector<std::string> names;
      names.reserve(ids.size());
      for (const BufferId id : ids) names.push_back(listed_buffer(plan, id));
      return join(names, ", ");
    };
    return list_line(text, 0, "{}callback {} to {}", step.setup ? "setup " : "", listed(step.reads),
                     listed(step.writes));
  }
  list_line(text, 0, "{}{} {}{} to {}", step.setup ? "setup " : "", name_of(algorithm.kind),
            listed_buffer(plan, algorithm.source),
            algorithm.picks != no_buffer ? " where " + listed_buffer(plan, algorithm.picks) : "",
            listed_buffer(plan, algorithm.result));
}

}  // namespace

std::string program_listing(const Program& program, int indent) {
  std::string text;
  for (std::size_t at = 0; at < program.size(); ++at) {
    if (program[at].prim == Prim::loop_end) --indent;
    list_line(text, indent, "%{} = {}", at, listed_instruction(program[at]));
    if (program[at].prim == Prim::loop_round) ++indent;
  }
  return text;
}

std::string kernels_listing(const Plan& plan) {
  std::string text = "buffers\n";
  for (std::size_t id = 0; id < plan.buffers.size(); ++id) {
    const Buffer& buffer = plan.buffers[id];
    list_line(text, 1, "[{}] {}: {} {}{}", id, quote(buffer.name), name_of(buffer.origin),
              buffer.type, listed_sizes(plan, buffer.shape));
  }
  text += "sizes\n" + program_listing(plan.sizes, 1);
  for (const Register guard : plan.guards) list_line(text, 1, "guard %{}", guard);
  for (const HostTask& task : plan.host_tasks) {
    list_line(text, 0, "host {} over [{}]",
              task.result == no_buffer ? "check " + quote(task.failure)
                                       : "task " + listed_buffer(plan, task.result),
              task.count);
    text += program_listing(task.program, 1);
  }
  for (const Step& step : plan.steps) {
    step.is_kernel ? list_kernel(text, plan, step) : list_algorithm(text, plan, step);
  }
  return text;
}

std::string placement_listing(const Plan& plan) {
  std::string text;
  for (const FoldedValue& value : plan.folded) {
    list_line(text, 0, "{}: {}", quote(value.name), name_of(value.placement));
  }
  for (const Kernel& kernel : plan.kernels) {
    list_line(text, 0, "kernel {}: args {} B, constant {} B, shared {} B", kernel.name,
              kernel.args_bytes, kernel.constant_bytes, kernel.shared_bytes);
    for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
      const Operand& operand = kernel.operands[index];
      list_line(text, 1, "{}: {}{}", listed_operand(plan, kernel, index),
                name_of(operand.placement),
                operand.placement == Placement::global ? "" : fmt::format(" +{}", operand.offset));
    }
    for (const Field& field : kernel.fields) {
      const std::string subject = field.kind == Field::Kind::scratch ? ""
                                  : field.kind == Field::Kind::size
                                      ? fmt::format(" ${}", field.index)
                                      : fmt::format(" #{}", field.index);
      list_line(text, 1, "{}{}: {} +{}", name_of(field.kind), subject, name_of(field.space),
                field.offset);
    }
    for (const Histogram& histogram : kernel.histograms) {
      if (histogram.shared_offset < 0) continue;
      list_line(text, 1, "counters #{}, {} of each: shared +{}", histogram.operand,
                histogram.copies, histogram.shared_offset);
    }
  }
  return text;
}

std::string launch_listing(const Plan& plan) {
  std::string text;
  for (const Kernel& kernel : plan.kernels) {
    const Launch& launch = kernel.launch;
    const Grid grid = planned_grid(plan, kernel);
    list_line(text, 0, "kernel {}: {}, {} blocks of {} threads", kernel.name,
              name_of(kernel.schedule), grid.blocks, launch.threads);
    if (kernel.schedule == Schedule::flat) {
      list_line(text, 1, "vector_width {}, vectors {}, unrolled {}, blocks_per_sm {}",
                launch.vector_width, launch.vectors, launch.unrolled, launch.blocks_per_sm);
      list_line(text, 1, "all_resident {}, shares_loops {}, starts_early {}, lets_next_start {}",
                launch.all_resident, launch.shares_loops, launch.starts_early,
                launch.lets_next_start);
    } else {
      list_line(text, 1, "vector_width {}, vectors {}, unrolled {}", launch.vector_width,
                launch.vectors, launch.unrolled);
    }
    if (kernel.form != Kernel::Form::flat) {
      const Teams& teams = kernel.teams;
      list_line(text, 1, "team_threads {}, side_by_side {}, across {}, hold_rows {}", teams.threads,
                teams.side_by_side, teams.across, teams.hold_rows);
    }
    for (const auto& [name, size] : kernel.grid) {
      list_line(text, 1, "{} = {}", name_of(name), plan.sample_size(size));
    }
    if (kernel.window) list_window(text, plan, *kernel.window);
    for (const WideArray& array : kernel.wide_arrays) {
      list_line(text, 1, "wide {}, from access [{}]", listed_operand(plan, kernel, array.operand),
                array.access);
    }
    for (const auto& [start, rounds] : kernel.long_loops) {
      list_line(text, 1, "loop %{} unrolled {}", start, rounds);
    }
    if (!kernel.part_body) continue;
    text += program_listing(kernel.part_body->body, 1);
    list_stores(text, kernel, kernel.part_body->stores);
  }
  return text;
}

}  // namespace perch
