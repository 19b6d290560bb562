#include "planner/placement/place_reasons.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace perch::planner {
namespace {

constexpr double costly_factor = 1.25;
constexpr std::size_t most_named_pins = 4;

std::string_view how_read(const PlacedValue& value) {
  switch (value.pattern) {
    case Pattern::uniform:
      return value.bytes == value.element_bytes ? "every thread reads this one value"
                                                : "every thread reads the same entries";
    case Pattern::swept: return "every thread sweeps it in the same order";
    case Pattern::warp_uniform: return "all threads of a warp read one entry";
    case Pattern::sequential: return "neighbouring threads read neighbouring entries";
    case Pattern::divergent: break;
  }
  return "each thread reads a different entry";
}

std::string_view merit_of(Placement placement, const PlacedValue& value) {
  switch (placement) {
    case Placement::args:
      return value.changes == Changes::often
                 ? "it changes often, and travels with the launch at no upload"
                 : "it is small enough to travel with every launch";
    case Placement::constant:
      return value.changes == Changes::often
                 ? "one upload of the constant block is its cheapest way to the kernel"
                 : "it stays in the constant block, uploaded only when it changes";
    case Placement::shared: return "each block stages it once, and its reads repay that";
    default: return "it is read in place through the cache, with nothing to stage";
  }
}

std::string drawback_of(Placement placement, Placement chosen, const PlacedValue& value,
                        const Target& target) {
  const bool scattered = value.pattern >= Pattern::sequential;
  if (scattered && is_packed(placement)) {
    return fmt::format("the constant cache serves one address at a time, and a warp reads about {}",
                       std::lround(addresses_per_read(value, target)));
  }
  const bool uploads = value.on_host && value.changes == Changes::often;
  if (uploads && chosen == Placement::args) return "it would need an upload before every launch";
  const bool slower_sweep = value.pattern != Pattern::uniform && is_in_memory(chosen);
  switch (placement) {
    case Placement::args:
      if (target.limits.args_in_shared) return "every block would copy it into shared memory";
      return fmt::format("every launch would carry its {}", bytes_text(value.bytes));
    case Placement::constant:
      if (slower_sweep) return "the constant cache would fetch it more slowly";
      return "it would be uploaded at each change, and kept in step with every launch";
    case Placement::shared: return "its reads would not repay staging it in every block";
    default:
      if (!scattered) return "each read would be a load through a pointer";
      return "a warp's reads would spread over many cache lines";
  }
}

}  // namespace

void record_reasons(Operand& operand, const PlacementSearch& search, const Assignment& assignment,
                    std::size_t index) {
  const Candidate& candidate = search.candidates()[index];
  const PlacedValue& value = candidate.value;
  const Target& target = search.target();
  const Placement chosen = assignment.places[index];
  constexpr std::string_view one_memory = "a CPU reads every place alike";

  operand.rejected.clear();
  if (candidate.buffer->origin == Buffer::Origin::parameter) {
    operand.rejected.push_back({Placement::host, "work on each element reads it"});
  }
  if (value.on_host && value.bytes == value.element_bytes && value.changes != Changes::never) {
    operand.rejected.push_back({Placement::literal, "each new value would need a new kernel"});
  }
  std::string missed;  // why it is not in the place that its pattern suggests
  const Placement suggested = value.pattern >= Pattern::sequential ? Placement::shared
                              : value.changes == Changes::often    ? Placement::args
                                                                   : Placement::constant;
  for (const Placement space : memory_spaces) {
    if (space == chosen) continue;
    const Usage total = search.moved(assignment, index, space);
    Rejection rejection{space, search.refusal_reason(candidate, space, total)};
    if (rejection.reason.empty()) {
      rejection.microseconds = predict(search.work(), total, target);
      if (!target.is_gpu) {
        rejection.reason = one_memory;
      } else if (candidate.buffer->pin && rejection.microseconds < assignment.microseconds) {
        rejection.reason = "it would be faster, but for the pin";
      } else {
        rejection.reason = drawback_of(space, chosen, value, target);
      }
    } else if (space == suggested) {
      missed = fmt::format("; not {}, because {}", name_of(space), rejection.reason);
    }
    operand.rejected.push_back(std::move(rejection));
  }

  if (candidate.buffer->pin) {
    operand.reason = fmt::format("pinned; {}", how_read(value));
  } else if (!target.is_gpu) {
    operand.reason = fmt::format("{}; {}", how_read(value), one_memory);
  } else {
    operand.reason = fmt::format("{}; {}{}", how_read(value), merit_of(chosen, value), missed);
  }
}

std::string pin_warning(const Kernel& kernel, const PlacementSearch& search,
                        const Assignment& pinned) {
  const auto& candidates = search.candidates();
  const auto has_pin = [](const Candidate& candidate) { return candidate.buffer->pin.has_value(); };
  if (!search.target().is_gpu || std::none_of(candidates.begin(), candidates.end(), has_pin)) {
    return {};
  }
  const Assignment unpinned = search.solve(false);
  const double factor = pinned.microseconds / unpinned.microseconds;
  if (factor < costly_factor) return {};

  // The pins to blame, from the costliest: those that cost a good part of what the costliest does.
  std::vector<std::pair<double, std::size_t>> losses;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    if (!has_pin(candidates[index]) || pinned.places[index] == unpinned.places[index]) continue;
    const Usage total = search.moved(unpinned, index, pinned.places[index]);
    losses.emplace_back(unpinned.microseconds - predict(search.work(), total, search.target()),
                        index);
  }
  if (losses.empty()) return {};
  std::sort(losses.begin(), losses.end());
  std::vector<std::string> pins;
  std::vector<std::string> better;
  for (const auto& [loss, index] : losses) {
    if (!pins.empty() && (pins.size() == most_named_pins || loss > losses[0].first / 10)) break;
    pins.push_back(fmt::format("{} to {}", quote(candidates[index].buffer->name),
                               name_of(pinned.places[index])));
    better.emplace_back(name_of(unpinned.places[index]));
  }
  const double shown = factor < 10 ? std::round(factor * 10) / 10 : std::round(factor);
  return fmt::format(
      "pinning {} is predicted to make kernel {} {} times slower on {}; the planner would choose "
      "{}",
      join(pins, ", "), kernel.name, shown, search.target().name, join(better, ", "));
}

}  // namespace perch::planner
