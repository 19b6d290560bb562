#include "planner/plan/check.h"
#include "planner/plan/checker.h"

namespace perch {
namespace {

void refuse_leaf(const Checker& check, const Instruction& step) {
  check.require(false, "{} is out of place", name_of(step.prim));
}

void check_size(const Checker& check, const Plan& plan, Word id) {
  check.require(check.at(plan.sizes, id, "size").type == Type::i64, "${} is not an i64", id);
}

void check_loaded_type(const Checker& check, const Instruction& step, const Buffer& buffer) {
  check.require(step.type == buffer.type, "{} is {}, and is read as {}", quote(buffer.name),
                buffer.type, step.type);
}

void check_sizes(const Plan& plan) {
  const Checker check("the sizes");
  check_program(check, plan.sizes, [&](const Instruction& step) {
    if (kind_of(step.prim) != PrimKind::size) refuse_leaf(check, step);
    if (step.prim != Prim::length) check.at(plan.ports, port_of(step.immediate), "port");
  });
  check.require(plan.sample_sizes.size() == plan.sizes.size(), "some have no planned value");
  for (const Register guard : plan.guards) {
    check.require(check.at(plan.sizes, guard, "size").type == Type::boolean,
                  "guard %{} is not a bool", guard);
  }
  for (const Buffer& buffer : plan.buffers) {
    check_size(check, plan, buffer.count);
    for (const SizeId extent : buffer.shape) check_size(check, plan, extent);
  }
}

void check_host_task(const Plan& plan, std::size_t index) {
  const HostTask& task = plan.host_tasks[index];
  const Checker check(fmt::format("host task {}", index));
  check_program(check, task.program, [&](const Instruction& step) {
    if (step.prim == Prim::size) return check_size(check, plan, step.immediate);
    if (step.prim == Prim::coordinate) return;
    if (step.prim != Prim::load) refuse_leaf(check, step);
    const Buffer& buffer = check.at(plan.buffers, step.immediate, "buffer");
    check.require(buffer.on_host(), "{} is not on the host", quote(buffer.name));
    check_loaded_type(check, step, buffer);
  });
  const Type result =
      task.result == no_buffer ? Type::boolean : check.at(plan.buffers, task.result, "buffer").type;
  check.require(!task.program.empty() && task.program.back().type == result,
                "the result is not of type {}", result);
}

// The buffer of an operand that the kernel writes, or of one that it only reads.
const Buffer& used_buffer(const Checker& check, const Plan& plan, const Kernel& kernel,
                          Word operand, bool written) {
  // Only a kernel on rows reads its own results.
  const bool is_marked = check.at(kernel.operands, operand, "operand").written;
  check.require(is_marked == written || (is_marked && kernel.uses_own_results()),
                "operand #{} is not marked as {}", operand, written ? "written" : "read");
  return plan.buffers[kernel.operands[operand].buffer];
}

void check_body(const Checker& check, const Plan& plan, const Kernel& kernel, const Program& body,
                const std::vector<Store>& stores) {
  check_program(check, body, [&](const Instruction& step) {
    if (kind_of(step.prim) != PrimKind::element) refuse_leaf(check, step);
    if (step.prim == Prim::size) return check_size(check, plan, step.immediate);
    if (step.prim == Prim::coordinate) {
      check.at(kernel.extents, step.immediate, "axis");
      return;
    }
    if (step.prim == Prim::carried) {
      const Carried& carried = check.at(kernel.carried, step.immediate, "carried value");
      check.require(check.at(body, carried.start, "register").type == step.type &&
                        check.at(body, carried.next, "register").type == step.type,
                    "carried value {} changes its type", step.immediate);
      return;
    }
    const Word operand = step.prim == Prim::load
                             ? step.immediate
                             : check.at(kernel.accesses, step.immediate, "access").operand;
    check_loaded_type(check, step, used_buffer(check, plan, kernel, operand, false));
  });
  for (const Store& store : stores) {
    const Access& access = check.at(kernel.accesses, store.access, "access");
    const Buffer& buffer = used_buffer(check, plan, kernel, access.operand, true);
    check.require(check.at(body, store.value, "register").type == buffer.type,
                  "%{} does not have the type of {}", store.value, quote(buffer.name));
    check.require(store.part >= 0 && store.part < kernel.parts, "there is no part {}", store.part);
  }
}

void check_reductions(const Checker& check, const Plan& plan, const Kernel& kernel) {
  const auto check_term = [&](Register value, Type type) {
    check.require(check.at(kernel.body, value, "register").type == type, "%{} is not of type {}",
                  value, type);
  };
  for (const Accumulator& accumulator : kernel.accumulators) {
    for (const auto [value, mask] : accumulator.terms) {
      check_term(value, accumulator.type);
      if (mask != no_register) check_term(mask, Type::boolean);
    }
    for (const Accumulator::Result& result : accumulator.results) {
      const StatisticInfo& statistic = info_of(result.statistic);
      const Type type = used_buffer(check, plan, kernel, result.operand, true).type;
      const Type wanted = kernel.schedule == Schedule::march ? accumulator.type
                          : result.unfinished                ? Type::i64
                                              : result_type(result.statistic, accumulator.type);
      check.require(statistic.combiner == accumulator.combiner && size_of(type) == size_of(wanted),
                    "an accumulator cannot give {} as {}", statistic.name, type);
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    for (const Register term : histogram.terms) check_term(term, Type::i32);
    for (const Register value : histogram.values) check_term(value, histogram.type);
    used_buffer(check, plan, kernel, histogram.operand, true);
  }
  check.require(kernel.parts == 1 || !kernel.reduces(), "parts would repeat a reduction");
  check.require(kernel.schedule == Schedule::flat || kernel.histograms.empty(),
                "only a flat kernel has histograms");
  check.require(
      kernel.schedule != Schedule::rows || kernel.teams.hold_rows || !kernel.uses_own_results(),
      "it uses rows again that it does not hold");
}

void check_window(const Checker& check, const Plan& plan, const WindowBody& window) {
  const auto check_leaf = [&](const Instruction& step) {
    if (kind_of(step.prim) != PrimKind::element) refuse_leaf(check, step);
    if (step.prim != Prim::read) return;
    const WindowWalk::Tap& tap = check.at(window.taps, step.immediate, "tap");
    const std::int32_t end = tap.is_delayed ? check.at(window.delays, tap.source, "delay").rows + 1
                                            : check.at(window.reads, tap.source, "run").length;
    check.require(tap.at >= (tap.is_delayed ? 1 : 0) && tap.at < end, "tap {} is out of range",
                  step.immediate);
  };
  check_program(check, window.starts, check_leaf);
  check_program(check, window.body, check_leaf);
  for (const WindowBody::Run& run : window.writes) {
    check.require(std::ssize(run.results) == run.length, "a run lacks results");
    for (const Register result : run.results) {
      check_loaded_type(check, check.at(window.body, result, "register"), plan.buffers[run.buffer]);
    }
  }
}

void check_kernel(const Plan& plan, const Kernel& kernel) {
  const Checker check("kernel " + kernel.name);
  check_size(check, plan, kernel.count);
  for (const SizeId extent : kernel.extents) check_size(check, plan, extent);
  for (const Operand& operand : kernel.operands) check.at(plan.buffers, operand.buffer, "buffer");
  for (const Access& access : kernel.accesses) {
    check.at(kernel.operands, access.operand, "operand");
    check_size(check, plan, access.offset);
    for (const SizeId stride : access.strides) check_size(check, plan, stride);
    check.require(access.width == 0 || (access.channel >= 0 && access.channel < access.width),
                  "there is no channel {} of {}", access.channel, access.width);
  }
  check.require(kernel.owners.size() == kernel.body.size(), "not every instruction has an owner");
  check_body(check, plan, kernel, kernel.body, kernel.stores);
  if (kernel.part_body) check_body(check, plan, kernel, kernel.gpu_body(), kernel.gpu_stores());
  if (kernel.window) check_window(check, plan, *kernel.window);
  check_reductions(check, plan, kernel);
}

void check_step_order(const Plan& plan) {
  const Checker check("the steps");
  std::vector<bool> written(plan.buffers.size());
  for (const Step& step : plan.steps) {
    if (step.is_kernel) {
      check.at(plan.kernels, step.index, "kernel");
    } else {
      check.at(plan.algorithms, step.index, "algorithm");
    }
    for (const BufferId id : step.reads) {
      const Buffer& buffer = check.at(plan.buffers, id, "buffer");
      check.require(buffer.on_host() || buffer.origin == Buffer::Origin::input || written[id],
                    "{} is read before it is written", quote(buffer.name));
    }
    for (const BufferId id : step.writes) {
      const Buffer& buffer = check.at(plan.buffers, id, "buffer");
      check.require(!buffer.on_host() && buffer.origin != Buffer::Origin::input,
                    "{} may not be written", quote(buffer.name));
      written[id] = true;
    }
  }
}

}  // namespace

void check_kernels(const Plan& plan) {
  check_sizes(plan);
  for (std::size_t index = 0; index < plan.host_tasks.size(); ++index) check_host_task(plan, index);
  for (const Kernel& kernel : plan.kernels) check_kernel(plan, kernel);
  check_step_order(plan);
}

}  // namespace perch
