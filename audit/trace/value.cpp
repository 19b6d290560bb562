#include "audit/trace/value.h"

#include <algorithm>

namespace perch::audit {

Value number_value(std::uint64_t number, Traits traits) {
  Value value{.traits = traits};
  value.lanes.fill(number);
  const auto exact = static_cast<double>(static_cast<std::int64_t>(number));
  if (traits == 0) value.range = {exact, exact};
  return value;
}

Value untraced_value() { return number_value(0, untraced); }

std::uint64_t mixed(std::uint64_t first, std::uint64_t second) {
  std::uint64_t bits = (first + 1) * 0x9E3779B97F4A7C15U + second;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

bool varies(const Lanes& lanes, LaneMask mask) {
  for (int lane = 0, first = -1; lane < lane_count; ++lane) {
    if (lane == warp_lanes) first = -1;
    if ((mask >> lane & 1) == 0) continue;
    if (first < 0) first = lane;
    if (lanes[lane] != lanes[first]) return true;
  }
  return false;
}

LaneMask true_lanes(const Value& predicate) {
  LaneMask mask = 0;
  for (int lane = 0; lane < lane_count; ++lane) mask |= (predicate.lanes[lane] & 1) << lane;
  return mask;
}

void scatter(Value& value) {
  for (int lane = 0; lane < lane_count; ++lane) value.lanes[lane] = mixed(value.lanes[lane], lane);
  value.traits |= on_thread | on_data | scattered;
}

std::int64_t as_type(std::uint64_t bits, ptx::Scalar type) {
  const int unused = std::max(64 - type.bits, 0);
  if (type.kind == 's') return static_cast<std::int64_t>(bits << unused) >> unused;
  return static_cast<std::int64_t>(bits << unused >> unused);
}

Range range_of(ptx::Scalar type) {
  if (type.bits > 16 || type.kind == 'f') return {};
  const double count = std::ldexp(1, type.bits);
  return type.kind == 's' ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Value opaque(std::span<const Value> inputs, std::uint64_t seed) {
  Value result;
  result.lanes.fill(seed);
  bool follows_data = false;
  for (const Value& input : inputs) {
    result.traits |= input.traits;
    if (result.argument < 0) result.argument = input.argument;
    result.depth = std::max(result.depth, input.depth);
    follows_data |= (input.traits & (scattered | untraced)) == scattered;
    for (int lane = 0; lane < lane_count; ++lane) {
      result.lanes[lane] = mixed(result.lanes[lane], input.lanes[lane]);
    }
  }
  // A function of the thread's index may well be the same in a whole warp, as `int(i * 0.01f)` is.
  if (varies(result.lanes)) result.traits |= untraced;
  if (follows_data) result.traits &= ~(untraced | doubtful);
  return result;
}

}  // namespace perch::audit
