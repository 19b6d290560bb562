#include <algorithm>
#include <bit>

#include "audit/trace/value.h"

namespace perch::audit {
namespace {

using Bits = std::uint64_t;
using Inputs = std::span<const Value>;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Bits seed_of(std::string_view name) { return name.empty() ? 0 : mixed(name[0], name.back()); }

// What a result inherits from its inputs, if its lanes are then computed.
Value derived(Inputs inputs) {
  Value result;
  bool follows_data = false;
  for (const Value& input : inputs) {
    result.traits |= input.traits;
    if (result.argument < 0) result.argument = input.argument;
    result.chance = std::max(result.chance, input.chance);
    follows_data |= (input.traits & (scattered | untraced)) == scattered;
  }
  if (follows_data) result.traits &= ~(untraced | doubtful);
  return result;
}

template <class Formula>
Value computed(const Value& a, const Value& b, Value result, ptx::Scalar type, Formula formula) {
  for (int lane = 0; lane < lane_count; ++lane) {
    result.lanes[lane] = formula(static_cast<Bits>(as_type(a.lanes[lane], type)),
                                 static_cast<Bits>(as_type(b.lanes[lane], type)));
  }
  return result;
}

Range plain_range(const Value& value) { return value.object < 0 ? value.range : Range(); }

Range product(Range a, Range b) {
  if (!a.is_finite() || !b.is_finite()) return {};
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Value sum(const Value& a, const Value& b, bool subtracts) {
  const Value both[] = {a, b};
  Value result =
      computed(a, b, derived(both), {}, [&](Bits x, Bits y) { return subtracts ? x - y : x + y; });
  const bool second_points =
      !subtracts && b.object >= 0 && !a.is_pointer && (a.object < 0 || b.is_pointer);
  const Value& base = second_points ? b : a;
  Range rest = plain_range(second_points ? a : b);
  if (subtracts) rest = {-rest.high, -rest.low};
  if (!subtracts || !b.is_pointer) {
    result.object = base.object;
    result.is_pointer = base.is_pointer;
    result.range = {base.range.low + rest.low, base.range.high + rest.high};
  }
  if (a.counter > b.counter || (a.counter < b.counter && !subtracts)) {
    result.counter = std::max(a.counter, b.counter);
    result.added = a.counter > b.counter ? a.added | b.traits : b.added | a.traits;
  }
  return result;
}

Value multiplied(const ptx::Instruction& instruction, Inputs in, ptx::Scalar type) {
  const bool high = instruction.has("hi");
  Value result = computed(in[0], in[1], derived(in), type, [&](Bits x, Bits y) {
    if (!high) return x * y;
    if (type.kind != 's') return static_cast<Bits>(__uint128_t{x} * y >> std::min(type.bits, 64));
    const __int128_t whole =
        __int128_t{static_cast<std::int64_t>(x)} * static_cast<std::int64_t>(y);
    return static_cast<Bits>(whole >> std::min(type.bits, 64));
  });
  if (!high) result.range = product(plain_range(in[0]), plain_range(in[1]));
  return result;
}

bool is_less(Bits x, Bits y, ptx::Scalar type) {
  return type.kind == 's' ? static_cast<std::int64_t>(x) < static_cast<std::int64_t>(y) : x < y;
}

// A clamp leaves data as random as it was, and an index as it was unless the bound is known.
Value clamped(const Value& a, const Value& b, Value result, ptx::Scalar type, bool is_min) {
  const bool keeps_a = (a.traits & (on_thread | on_data)) >= (b.traits & (on_thread | on_data));
  const bool is_known =
      (result.traits & (on_data | untraced)) == 0 && ((keeps_a ? b : a).traits & guessed) == 0;
  result = computed(a, b, result, type, [&](Bits x, Bits y) {
    return (is_known ? is_less(x, y, type) == is_min : keeps_a) ? x : y;
  });
  const auto bounds = [&](const Value& value) {
    const Range range = plain_range(value);
    return type.kind == 's' || range.low >= 0 ? range : Range{0, HUGE_VAL};
  };
  const Range x = bounds(a), y = bounds(b);
  result.range = is_min ? Range{std::min(x.low, y.low), std::min(x.high, y.high)}
                        : Range{std::max(x.low, y.low), std::max(x.high, y.high)};
  return result;
}

// `and`, `shr`, `div` and `rem`, which make neighbouring lanes equal.
Value coarsened(std::string_view name, Inputs in, ptx::Scalar type) {
  const bool swaps = name == "and" && (in[1].traits & on_thread) > (in[0].traits & on_thread);
  const Value& a = in[swaps ? 1 : 0];
  const Value& b = in[swaps ? 0 : 1];
  Value result = derived(in);
  const bool by_guess = (b.traits & guessed) != 0;
  if (by_guess && (a.traits & on_data) != 0) return opaque(in, seed_of(name));
  if (by_guess && varies(a.lanes)) result.traits |= doubtful;
  const char kind = name[0];
  const bool is_signed = type.kind == 's';
  result = computed(a, b, result, type, [&](Bits x, Bits y) -> Bits {
    if (kind == 'a') return by_guess && (result.traits & doubtful) != 0 ? x : x & y;
    const bool negative = is_signed && static_cast<std::int64_t>(x) < 0;
    if (kind == 's') return y > 63 ? 0 : negative ? ~(~x >> y) : x >> y;
    const Bits size = negative ? 0 - x : x;
    const Bits part = y == 0 ? 0 : kind == 'd' ? size / y : size % y;
    return negative ? 0 - part : part;
  });
  Range whole = plain_range(a);
  const Range by = plain_range(b);
  if (!is_signed && (!whole.is_finite() || whole.low < 0)) {
    whole = {0, type.bits < 64 ? std::ldexp(1, type.bits) - 1 : HUGE_VAL};
  }
  if (kind == 'a') result.range = {0, std::fmin(whole.high, by.low < 0 ? HUGE_VAL : by.high)};
  if (!by.is_finite() || by.low < 0) return result;
  if (kind == 'r') result.range = {0, by.high - 1};
  const double divisor = kind == 's' ? std::exp2(std::min(by.low, 64.0)) : std::max(by.low, 1.0);
  if (kind == 's' || kind == 'd') {
    result.range = {std::min(whole.low / divisor, 0.0), std::floor(whole.high / divisor)};
  }
  return result;
}

// -1, 0 or 1 for each lane, and the chance of another outcome.
Value compared_floats(Inputs in, ptx::Scalar type, bool tests_equality) {
  Value result = opaque(in, 1);
  result.chance = 0.5;
  double bound = 0;
  if (in[1].traits == 0 && type.bits == 64) bound = std::bit_cast<double>(in[1].lanes[0]);
  if (in[1].traits == 0 && type.bits == 32) {
    bound = std::bit_cast<float>(static_cast<std::uint32_t>(in[1].lanes[0]));
  }
  // Such tests guard the slow paths of CUDA's functions, which ordinary numbers never take.
  const bool is_extreme = std::abs(bound) > 1e5;
  if (is_extreme || tests_equality) result.chance = is_extreme ? 0 : 0.02;
  for (Bits& lane : result.lanes) {
    lane = (result.chance < 0.5 ? bound > 0 : (lane & 1) != 0) ? ~Bits{0} : 1;
  }
  return result;
}

Value compared_integers(Inputs in, ptx::Scalar type, bool tests_equality) {
  const Value &a = in[0], &b = in[1];
  Value result = computed(a, b, derived(in), type, [&](Bits x, Bits y) -> Bits {
    return x == y ? 0 : is_less(x, y, type) ? ~Bits{0} : 1;
  });
  const auto is_bound = [](const Value& index, const Value& bound) {
    return (index.traits & (on_thread | on_block)) != 0 && (bound.traits & guessed) != 0 &&
           (bound.traits & (on_thread | on_block)) == 0;
  };
  if ((result.traits & (on_data | untraced)) != 0) {
    result = opaque(in, 1);
    result.chance = 0.5;
    for (Bits& lane : result.lanes) lane = (lane & 1) == 0 ? 1 : tests_equality ? 0 : ~Bits{0};
  } else if ((result.traits & (on_thread | on_block)) != 0) {
    result.chance = 0.02;
    // Nearly all threads pass a test such as `i < n`.
    if (!tests_equality && is_bound(a, b)) result.lanes.fill(~Bits{0});
    if (!tests_equality && is_bound(b, a)) result.lanes.fill(1);
  } else if (result.traits != 0) {
    result.chance = 0.25;
  }
  if (a.counter != b.counter) {
    result.counter = std::max(a.counter, b.counter);
    const Bits gap = a.counter > b.counter ? b.lanes[0] - a.lanes[0] : a.lanes[0] - b.lanes[0];
    result.gap = static_cast<double>(as_type(gap, {'s', type.bits}));
    result.bound = plain_range(a.counter > b.counter ? b : a);
  }
  return result;
}

Value compared(const ptx::Instruction& instruction, Inputs in, ptx::Scalar type) {
  std::string_view test = instruction.opcode.substr(std::string_view("setp").size());
  test = test.empty() ? test : test.substr(1, 2);
  const bool tests_equality = is_among(test, {"eq", "ne", "na", "nu"});
  Value result = type.kind == 'f' ? compared_floats(in, type, tests_equality)
                                  : compared_integers(in, type, tests_equality);
  const bool if_less = is_among(test, {"lt", "le", "lo", "ls", "ne", "nu"});
  const bool if_equal = is_among(test, {"eq", "le", "ge", "ls", "hs"});
  const bool if_more = is_among(test, {"gt", "ge", "hi", "hs", "ne", "nu"});
  for (Bits& lane : result.lanes) lane = (lane == 0 ? if_equal : lane == 1 ? if_more : if_less);
  return result;
}

Value selected(Inputs in) {
  Value result = derived(in);
  for (int lane = 0; lane < lane_count; ++lane) {
    result.lanes[lane] = in[(in[2].lanes[lane] & 1) != 0 ? 0 : 1].lanes[lane];
  }
  const Value& chosen = in[in[0].object >= 0 ? 0 : 1];
  result.object = chosen.object;
  result.is_pointer = chosen.is_pointer;
  if (in[0].object == in[1].object) result.range = in[0].range.with(in[1].range);
  result.depth = std::max(in[0].depth, in[1].depth);
  return result;
}

Value converted(Value value, ptx::Scalar to, ptx::Scalar from) {
  for (Bits& lane : value.lanes) lane = as_type(as_type(lane, from), to);
  for (const Range limit : {range_of(from), range_of(to)}) {
    if (value.range.low < limit.low || value.range.high > limit.high) value.range = limit;
  }
  return value;
}

// Across a warp. Only a broadcast from one lane is followed.
Value shuffled(const ptx::Instruction& instruction, Inputs in) {
  Value result = derived(in.first(2));
  if (instruction.has("idx") && !varies(in[1].lanes) && (in[2].lanes[0] >> 8 & 31) == 0) {
    for (int lane = 0; lane < lane_count; ++lane) {
      result.lanes[lane] = in[0].lanes[lane / warp_lanes * warp_lanes + in[1].lanes[lane] % 32];
    }
    result.traits &= ~scattered;
  } else {
    result.traits |= untraced;
  }
  return result;
}

Value integer_result(const ptx::Instruction& instruction, Inputs in, ptx::Scalar type) {
  const std::string_view name = instruction.name();
  if (in.size() == 1) {
    if (name == "neg") return sum(number_value(0), in[0], true);
    if (name == "not")
      return computed(in[0], in[0], derived(in), type, [](Bits x, Bits) { return ~x; });
    if (name == "abs") {
      return computed(in[0], in[0], derived(in), type,
                      [&](Bits x, Bits) { return is_less(x, 0, type) ? 0 - x : x; });
    }
  } else if (in.size() == 2) {
    const Value &a = in[0], &b = in[1];
    if (name == "add" || name == "sub") return sum(a, b, name == "sub");
    if (name == "mul" || name == "mul24") return multiplied(instruction, in, type);
    if (is_among(name, {"and", "shr", "div", "rem"})) return coarsened(name, in, type);
    if (name == "min" || name == "max") return clamped(a, b, derived(in), type, name == "min");
    if (name == "shl") {
      Value result = computed(a, b, derived(in), type, [](Bits x, Bits y) { return x << y % 64; });
      result.range = product(plain_range(a), {std::exp2(b.range.low), std::exp2(b.range.high)});
      return result;
    }
    if (name == "or" || name == "xor") {
      // The compiler writes `or` for a sum of parts with no bits in common.
      const bool is_or = name == "or";
      Value result = computed(a, b, sum(a, b, false), type,
                              [&](Bits x, Bits y) { return is_or ? x | y : x ^ y; });
      result.range.low = a.range.low >= 0 && b.range.low >= 0 ? 0 : -HUGE_VAL;
      if (!is_or) result.counter = -1;
      return result;
    }
  } else if (in.size() == 3 && (name == "mad" || name == "mad24")) {
    return sum(multiplied(instruction, in.first(2), type), in[2], false);
  } else if (in.size() == 3 && name == "bfe") {
    const Value shift[] = {in[0], in[1]};
    const Value mask[] = {coarsened("shr", shift, type),
                          number_value((Bits{1} << in[2].lanes[0] % 64) - 1, in[2].traits)};
    return coarsened("and", mask, type);
  }
  return opaque(in, seed_of(name));
}

}  // namespace

Value evaluate(const ptx::Instruction& instruction, Inputs inputs) {
  const std::string_view name = instruction.name();
  const auto [type, source] = instruction.types();
  if (inputs.empty() || is_among(name, {"elect", "mma", "wmma", "wgmma", "ldmatrix", "match"})) {
    return untraced_value();
  }
  if (is_among(name, {"vote", "redux", "bar", "barrier"})) {
    Value result = number_value(mixed(inputs[0].lanes[0], 0), on_thread | on_data);
    result.chance = 0.5;
    return result;
  }
  if (name == "shfl" && inputs.size() >= 3) return shuffled(instruction, inputs);
  if (name == "setp" && inputs.size() == 2) return compared(instruction, inputs, type);
  if (name == "selp" && inputs.size() == 3) return selected(inputs);
  if (name == "mov" && inputs.size() == 1) return inputs[0];
  if (name == "cvta") {
    Value pointer = inputs[0];
    pointer.is_pointer = true;
    // Where an array starts makes no address harder to follow.
    if (pointer.object >= 0 && pointer.range.is_finite()) pointer.traits &= ~on_argument;
    return pointer;
  }
  if (type.kind == 'f' || source.kind == 'f') {
    Value result = opaque(inputs, seed_of(name));
    result.depth += name == "fma" ? 1 : 0;
    result.range = range_of(type);
    return result;
  }
  if (name == "cvt") return converted(inputs[0], type, source);
  if (type.kind == 'p' && inputs.size() == 2) {
    return computed(inputs[0], inputs[1], derived(inputs), type, [&](Bits x, Bits y) {
      return name == "and" ? x & y : name == "or" ? x | y : x ^ y;
    });
  }
  Value result = integer_result(instruction, inputs, type);
  const ptx::Scalar width{'b', instruction.has("wide") ? 2 * type.bits : type.bits};
  for (Bits& lane : result.lanes) lane = as_type(lane, width);
  return result;
}

}  // namespace perch::audit
