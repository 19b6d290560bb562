#include "planner/placement/placement_search.h"

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "planner/placement/pack.h"

namespace perch::planner {
namespace {

constexpr int most_descents = 3;
// A move must gain this many microseconds, so that rounding never decides.
constexpr double least_gain = 1e-6;

// Such a value takes no more room than a pointer to it would.
bool is_word(const PlacedValue& value) {
  return value.on_host && value.bytes > 0 && value.bytes <= field_bytes;
}

std::string_view budget_name(Placement space) {
  if (space == Placement::args) return "the argument block";
  return space == Placement::constant ? "the constant block" : "shared memory";
}

}  // namespace

PlacementSearch::PlacementSearch(const Kernel& kernel, const Plan& plan, const PlanRequest& request)
    : kernel_(kernel),
      target_(plan.target),
      request_(request),
      work_(work_of(kernel, plan, request.passes.vectorize)) {
  fixed_.field_bytes = field_bytes * static_cast<std::int64_t>(own_fields(kernel, plan).size());
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    const Operand& operand = kernel.operands[index];
    if (!operand.placed || operand.written) {
      fixed_.field_bytes += field_bytes;
      continue;
    }
    const Buffer& buffer = plan.buffers[operand.buffer];
    Candidate candidate{
        .operand = index, .buffer = &buffer, .value = placed_value(operand, buffer)};
    for (std::size_t space = 0; space < memory_spaces.size(); ++space) {
      PlacedValue value = candidate.value;
      if (memory_spaces[space] == Placement::shared) value.bytes /= operand.slices;
      candidate.usages[space] = usage_of(value, memory_spaces[space], work_, target_);
    }
    candidates_.push_back(candidate);
  }

  const auto rank = [this](std::size_t index) {
    const PlacedValue& value = candidates_[index].value;
    const double density =
        value.reads / static_cast<double>(std::max<std::int64_t>(value.bytes, 1));
    return std::tuple(value.pattern == Pattern::divergent, value.changes, density);
  };
  order_.resize(candidates_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](std::size_t a, std::size_t b) { return rank(a) > rank(b); });
}

const char* PlacementSearch::illegal_reason(const Candidate& candidate, Placement placement) const {
  const PlacedValue& value = candidate.value;
  if (placement == Placement::global) return nullptr;
  if (value.bytes < 0) return "its size follows the shapes of a run";
  if (value.bytes == 0) return "it is empty";
  if (placement == Placement::shared) return nullptr;
  if (!value.on_host) return "it is on the device, and the host fills that block";
  if (placement == Placement::args && request_.capturable && value.changes != Changes::never) {
    return "it can change, and a captured graph freezes its arguments";
  }
  return nullptr;
}

std::int64_t PlacementSearch::free_bytes(Placement space, const Usage& total) const {
  const Limits& limits = target_.limits;
  const std::int64_t spilled = spilled_bytes(total, limits);
  const std::int64_t args_bytes = total.field_bytes - spilled + total.args_bytes;
  if (space == Placement::args) return args_room(limits) - args_bytes;
  if (space == Placement::constant) return limits.constant_bytes - spilled - total.constant_bytes;
  return limits.shared_bytes - work_.static_shared_bytes - total.shared_bytes -
         (limits.args_in_shared ? args_bytes : 0);
}

bool PlacementSearch::fits(const Usage& total) const {
  return free_bytes(Placement::args, total) >= 0 && free_bytes(Placement::constant, total) >= 0 &&
         (total.shared_bytes == 0 || free_bytes(Placement::shared, total) >= 0);
}

std::string PlacementSearch::refusal_reason(const Candidate& candidate, Placement placement,
                                            const Usage& total) const {
  if (const char* rule = illegal_reason(candidate, placement)) return rule;
  if (fits(total)) return {};
  if (placement != Placement::global && free_bytes(placement, total) < 0) {
    const Usage& own = candidate.usage(placement);
    const std::int64_t needed = own.args_bytes + own.constant_bytes + own.shared_bytes;
    return fmt::format(
        "it needs {} bytes, and {} has {} free on {}", needed, budget_name(placement),
        std::max<std::int64_t>(free_bytes(placement, total) + needed, 0), target_.name);
  }
  return fmt::format("the kernel's other values leave no room on {}", target_.name);
}

Usage PlacementSearch::moved(const Assignment& assignment, std::size_t index, Placement to) const {
  Usage total = assignment.total;
  total.add(candidates_[index].usage(assignment.places[index]), -1);
  total.add(candidates_[index].usage(to));
  return total;
}

bool PlacementSearch::try_move(Assignment& assignment, std::size_t index, Placement to) const {
  if (illegal_reason(candidates_[index], to) != nullptr) return false;
  const Usage total = moved(assignment, index, to);
  if (!fits(total)) return false;
  assignment.total = total;
  assignment.places[index] = to;
  return true;
}

bool PlacementSearch::is_pinned(std::size_t index, bool obey_pins) const {
  return obey_pins && candidates_[index].buffer->pin.has_value();
}

// A first assignment that fits. Pointers come first, since they cannot be done without; then the
// pins; then each word, wherever there is room.
Assignment PlacementSearch::first_fit(bool obey_pins) const {
  Assignment assignment{.places = std::vector(candidates_.size(), Placement::global),
                        .total = fixed_};
  const auto turn_of = [&](std::size_t index) {
    const Candidate& candidate = candidates_[index];
    if (!is_pinned(index, obey_pins)) return is_word(candidate.value) ? 3 : 0;
    return is_in_memory(candidate.buffer->pin) ? 1 : 2;
  };
  for (const int turn : {0, 1, 2, 3}) {
    for (const std::size_t index : order_) {
      if (turn_of(index) != turn) continue;
      const Candidate& candidate = candidates_[index];
      const auto total_with = [&](Placement placement) {
        Usage total = assignment.total;
        total.add(candidate.usage(placement));
        return total;
      };
      Placement& place = assignment.places[index];
      if (is_pinned(index, obey_pins)) {
        place = candidate.buffer->pin.value_or(place);
        const std::string reason = refusal_reason(candidate, place, total_with(place));
        if (!reason.empty()) {
          fail(candidate.buffer->span,
               fmt::format("{} cannot be pinned to {}: {}", quote(candidate.buffer->name),
                           name_of(place), reason),
               "remove the pin, and the planner will find it a place");
        }
      } else if (is_word(candidate.value)) {
        for (const Placement space : {Placement::constant, Placement::args}) {
          if (illegal_reason(candidate, space) == nullptr && fits(total_with(space))) place = space;
        }
      }
      assignment.total = total_with(place);
    }
  }
  if (!fits(assignment.total)) {
    fail(fmt::format("kernel {} reads {} values and arrays, more than its argument and constant "
                     "blocks can hold on {}",
                     kernel_.name, kernel_.operands.size(), target_.name),
         "gather the uniforms into a table, or pin fewer values");
  }
  place_histograms(assignment);
  return assignment;
}

// Counting in global memory costs far more than reading a table there, so histograms go first.
void PlacementSearch::place_histograms(Assignment& assignment) const {
  for (const Histogram& histogram : kernel_.histograms) {
    std::int64_t bytes = round_up(histogram.counters_bytes(), staging_unit);
    if (bytes > free_bytes(Placement::shared, assignment.total)) bytes = 0;
    assignment.histogram_bytes.push_back(bytes);
    assignment.total.shared_bytes += bytes;
  }
}

// Some costs are paid once by a whole group, such as the upload of the constant block. No single
// move crosses those, so the search sets out from several places.
void PlacementSearch::start_from(Assignment& assignment, Start start, bool obey_pins) const {
  if (start == Start::global) return;
  for (const std::size_t index : order_) {
    if (is_pinned(index, obey_pins)) continue;
    const PlacedValue& value = candidates_[index].value;
    if (value.pattern >= Pattern::sequential) {
      try_move(assignment, index, Placement::shared);
      continue;
    }
    const bool travels = start == Start::arguments || value.changes == Changes::often;
    if (!travels || !try_move(assignment, index, Placement::args)) {
      try_move(assignment, index, Placement::constant);
    }
  }
}

void PlacementSearch::descend(Assignment& assignment, bool obey_pins) const {
  bool improved = true;
  for (int round = 0; improved && round < most_descents; ++round) {
    improved = false;
    for (const std::size_t index : order_) {
      if (is_pinned(index, obey_pins)) continue;
      for (const Placement to : memory_spaces) {
        if (to == assignment.places[index]) continue;
        const double time = predict(work_, moved(assignment, index, to), target_);
        if (time < assignment.microseconds - least_gain && try_move(assignment, index, to)) {
          assignment.microseconds = time;
          improved = true;
        }
      }
    }
  }
}

Assignment PlacementSearch::solve(bool obey_pins) const {
  Assignment first = first_fit(obey_pins);
  first.microseconds = predict(work_, first.total, target_);
  // A CPU has one kind of memory.
  if (!target_.is_gpu || candidates_.empty()) return first;

  Assignment best = first;
  for (const Start start : {Start::global, Start::arguments, Start::natural}) {
    Assignment trial = first;
    start_from(trial, start, obey_pins);
    trial.microseconds = predict(work_, trial.total, target_);
    descend(trial, obey_pins);
    if (trial.microseconds < best.microseconds - least_gain) best = std::move(trial);
  }
  return best;
}

}  // namespace perch::planner
