#include "planner/arrays/pins.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/text.h"

namespace perch::planner {
namespace {

FoldedValue folded_value(const Planning& planning, const std::vector<Traits>& traits,
                         std::size_t parameter) {
  const Expr& value = planning.typed.parameters[parameter].expr;
  return {.name = planning.typed.parameters[parameter].name,
          .op = planning.owner_name(traits[value.id()].first_user),
          .bytes = element_count(value.shape()).sample() *
                   static_cast<std::int64_t>(size_of(value.type()))};
}

void pin_generated_values(Planning& planning, const std::vector<BufferId>& placed) {
  std::vector<std::string> names;
  for (const TypedParameter& parameter : planning.typed.parameters) names.push_back(parameter.name);
  for (const BufferId id : placed) {
    Buffer& buffer = planning.plan.buffers[id];
    const auto pin = planning.request.pins.find(buffer.name);
    if (pin != planning.request.pins.end()) buffer.pin = pin->second;
    if (!buffer.from.empty() || !buffer.on_host()) names.push_back(buffer.name);
  }
  for (const auto& [name, placement] : planning.request.pins) {
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      fail(cat("there is no uniform, table or planned value ", quote(name), " to place"),
           suggest(name, names));
    }
  }
}

void refuse_if_it_must_travel(const Buffer& buffer) {
  if (buffer.pin == Placement::host) {
    fail(buffer.span,
         cat(quote(buffer.name), " cannot be placed on the host, because a kernel reads it"),
         "only a value that feeds nothing but uniform work can stay there.");
  }
  if (buffer.pin == Placement::literal) {
    fail(buffer.span,
         cat(quote(buffer.name), " cannot be a literal, because ",
             buffer.origin == Buffer::Origin::parameter || buffer.from.empty()
                 ? "a kernel reads it at an index that varies"
                 : "it is computed from values that can change"),
         "the other places are args, constant, shared and global.");
  }
}

void note_host_value(Planning& planning, FoldedValue value, std::size_t parameter,
                     const std::vector<BufferId>& placed) {
  Plan& plan = planning.plan;
  const TypedParameter& declared = planning.typed.parameters[parameter];
  const std::optional<Placement> pin = planning.pin_of(parameter);
  if (pin == Placement::literal && planning.typed.parameters[parameter].expr.rank() > 0) {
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
      plan.warnings.push_back(
          cat("the pin on ", quote(declared.name), " has no effect, because no kernel reads it"));
    }
  }
  plan.folded.push_back(std::move(value));
}

// For a live uniform or table that no kernel has as a placed operand.
void explain_unplaced(Planning& planning, const std::vector<Traits>& traits, std::size_t parameter,
                      const std::vector<BufferId>& placed) {
  Plan& plan = planning.plan;
  const Expr& entries = planning.typed.parameters[parameter].expr;
  FoldedValue value = folded_value(planning, traits, parameter);
  const std::optional<std::size_t> table = planning.table_defined_by(entries.id());
  if (table && *table != parameter) {
    plan.notes.push_back(cat(quote(value.name), " has the same entries as ",
                             quote(planning.typed.parameters[*table].name), ", and is that table"));
    return;
  }
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      Buffer filled = plan.buffers[operand.buffer];
      if (!table || !operand.written || filled.name != value.name) continue;
      filled.pin = planning.pin_of(parameter);
      refuse_if_it_must_travel(filled);
      if (filled.pin && filled.pin != Placement::global) {
        fail(filled.span, cat(quote(value.name), " cannot be placed in ", name_of(*filled.pin),
                              ", because only device-wide steps read it"));
      }
      value.kernel = kernel.name;
      value.placement = Placement::global;
      value.reason = "this kernel fills it from its formula, for a device-wide step or an output";
      plan.folded.push_back(std::move(value));
      return;
    }
  }
  // Single entries of a formula that never changes have been folded into constants.
  if (table && planning.pin_of(parameter) == Placement::literal &&
      traits[entries.id()].changes == Changes::never &&
      !planning.host_copies.contains(entries.id())) {
    note_literal(planning, traits, parameter, "");
  } else {
    note_host_value(planning, std::move(value), parameter, placed);
  }
}

}  // namespace

void note_literal(Planning& planning, const std::vector<Traits>& traits, std::size_t parameter,
                  const std::string& kernel) {
  FoldedValue value = folded_value(planning, traits, parameter);
  value.kernel = kernel;
  value.placement = Placement::literal;
  value.reason = cat(planning.pin_of(parameter) ? "pinned" : "it never changes",
                     ", so its value is built into the code; a new value compiles again");
  planning.plan.folded.push_back(std::move(value));
}

void settle_pins(Planning& planning, const std::vector<Traits>& traits) {
  Plan& plan = planning.plan;
  std::vector<BufferId> placed;
  std::unordered_set<std::string> explained;
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      if (!operand.placed) continue;
      placed.push_back(operand.buffer);
      explained.insert(plan.buffers[operand.buffer].name);
    }
  }
  pin_generated_values(planning, placed);
  for (const BufferId id : placed) refuse_if_it_must_travel(plan.buffers[id]);

  for (const FoldedValue& value : plan.folded) explained.insert(value.name);
  for (std::size_t parameter = 0; parameter < planning.typed.parameters.size(); ++parameter) {
    if (!planning.typed.parameters[parameter].expr ||
        explained.contains(planning.typed.parameters[parameter].name)) {
      continue;
    }
    if (std::binary_search(plan.frozen.begin(), plan.frozen.end(), parameter)) {
      note_literal(planning, traits, parameter, "");
    } else if (traits[planning.typed.parameters[parameter].expr.id()].live) {
      explain_unplaced(planning, traits, parameter, placed);
    }
  }
}

}  // namespace perch::planner
