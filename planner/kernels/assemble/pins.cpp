#include "planner/kernels/assemble/pins.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/text.h"

namespace perch::planner {
namespace {

FoldedValue folded_value(const Problem& problem, const std::vector<Traits>& traits,
                         std::size_t parameter) {
  const Expr& value = problem.typed.parameters[parameter].expr;
  return {.name = problem.typed.parameters[parameter].name,
          .op = problem.owner_name(traits[value.id()].first_user),
          .bytes = element_count(value.shape()).sample() *
                   static_cast<std::int64_t>(size_of(value.type()))};
}

// Records that `kernel` has the parameter's value in its code.
void note_literal(const Problem& problem, Plan& plan, const std::vector<Traits>& traits,
                  std::size_t parameter, const std::string& kernel) {
  FoldedValue value = folded_value(problem, traits, parameter);
  value.kernel = kernel;
  value.placement = Placement::literal;
  value.reason = fmt::format("{}, so its value is built into the code; a new value compiles again",
                             problem.pin_of(parameter) ? "pinned" : "it never changes");
  plan.folded.push_back(std::move(value));
}

void pin_generated_values(const Problem& problem, Plan& plan, const std::vector<BufferId>& placed) {
  std::vector<std::string> names;
  for (const TypedParameter& parameter : problem.typed.parameters) names.push_back(parameter.name);
  for (const BufferId id : placed) {
    Buffer& buffer = plan.buffers[id];
    const auto pin = problem.request.pins.find(buffer.name);
    if (pin != problem.request.pins.end()) buffer.pin = pin->second;
    if (!buffer.from.empty() || !buffer.on_host()) names.push_back(buffer.name);
  }
  for (const auto& [name, placement] : problem.request.pins) {
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      fail(fmt::format("there is no uniform, table or planned value {} to place", quote(name)),
           suggest(name, names));
    }
  }
}

void refuse_if_it_must_travel(const Buffer& buffer) {
  if (buffer.pin == Placement::host) {
    fail(buffer.span,
         fmt::format("{} cannot be placed on the host, because a kernel reads it",
                     quote(buffer.name)),
         "only a value that feeds nothing but uniform work can stay there.");
  }
  if (buffer.pin == Placement::literal) {
    fail(buffer.span,
         fmt::format("{} cannot be a literal, because {}", quote(buffer.name),
                     buffer.origin == Buffer::Origin::parameter || buffer.from.empty()
                         ? "a kernel reads it at an index that varies"
                         : "it is computed from values that can change"),
         "the other places are args, constant, shared and global.");
  }
}

void note_host_value(const Problem& problem, Plan& plan, FoldedValue value, std::size_t parameter,
                     const std::vector<BufferId>& placed) {
  const TypedParameter& declared = problem.typed.parameters[parameter];
  const std::optional<Placement> pin = problem.pin_of(parameter);
  if (pin == Placement::literal && problem.typed.parameters[parameter].expr.rank() > 0) {
    refuse_if_it_must_travel({.name = declared.name,
                              .pin = pin,
                              .from = declared.value ? "" : "its formula",
                              .span = declared.span});
  }
  value.reason =
      "it only feeds work that is the same for a whole run: the host does that work, "
      "and only the result travels";
  if (travels(pin)) {
    if (std::any_of(placed.begin(), placed.end(),
                    [&](BufferId id) { return plan.buffers[id].pin == pin; })) {
      value.reason += ", to the pinned place";
    } else {
      plan.warnings.push_back(fmt::format("the pin on {} has no effect, because no kernel reads it",
                                          quote(declared.name)));
    }
  }
  plan.folded.push_back(std::move(value));
}

// For a live uniform or table that no kernel has as a placed operand.
void explain_unplaced(const Problem& problem, const Drafts& drafts, Plan& plan,
                      const std::vector<Traits>& traits, std::size_t parameter,
                      const std::vector<BufferId>& placed) {
  const Expr& entries = problem.typed.parameters[parameter].expr;
  FoldedValue value = folded_value(problem, traits, parameter);
  const std::optional<std::size_t> table = problem.table_defined_by(entries.id());
  if (table && *table != parameter) {
    plan.notes.push_back(fmt::format("{} has the same entries as {}, and is that table",
                                     quote(value.name),
                                     quote(problem.typed.parameters[*table].name)));
    return;
  }
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      Buffer filled = plan.buffers[operand.buffer];
      if (!table || !operand.written || filled.name != value.name) continue;
      filled.pin = problem.pin_of(parameter);
      refuse_if_it_must_travel(filled);
      if (filled.pin && filled.pin != Placement::global) {
        fail(filled.span,
             fmt::format("{} cannot be placed in {}, because only device-wide steps read it",
                         quote(value.name), name_of(*filled.pin)));
      }
      value.kernel = kernel.name;
      value.placement = Placement::global;
      value.reason = "this kernel fills it from its formula, for a device-wide step or an output";
      plan.folded.push_back(std::move(value));
      return;
    }
  }
  // Single entries of a formula that never changes have been folded into constants.
  if (table && problem.pin_of(parameter) == Placement::literal &&
      traits[entries.id()].changes == Changes::never &&
      !drafts.host_values.contains(entries.id())) {
    note_literal(problem, plan, traits, parameter, "");
  } else {
    note_host_value(problem, plan, std::move(value), parameter, placed);
  }
}

}  // namespace

Plan settle_pins(const Problem& problem, const std::vector<Traits>& traits, const Drafts& drafts,
                 Plan plan) {
  for (std::size_t step = 0; step < drafts.steps.size(); ++step) {
    const Draft* draft = std::get_if<Draft>(&drafts.steps[step]);
    if (draft == nullptr) continue;
    for (const std::size_t parameter : draft->literals) {
      note_literal(problem, plan, traits, parameter, plan.kernels[plan.steps[step].index].name);
    }
  }

  std::vector<BufferId> placed;
  std::unordered_set<std::string> explained;
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      if (!operand.placed) continue;
      placed.push_back(operand.buffer);
      explained.insert(plan.buffers[operand.buffer].name);
    }
  }
  pin_generated_values(problem, plan, placed);
  for (const BufferId id : placed) refuse_if_it_must_travel(plan.buffers[id]);

  for (const FoldedValue& value : plan.folded) explained.insert(value.name);
  for (std::size_t parameter = 0; parameter < problem.typed.parameters.size(); ++parameter) {
    if (!problem.typed.parameters[parameter].expr ||
        explained.contains(problem.typed.parameters[parameter].name)) {
      continue;
    }
    if (drafts.frozen.contains(parameter)) {
      note_literal(problem, plan, traits, parameter, "");
    } else if (traits[problem.typed.parameters[parameter].expr.id()].live) {
      explain_unplaced(problem, drafts, plan, traits, parameter, placed);
    }
  }
  return plan;
}

}  // namespace perch::planner
