#include <numeric>

#include "ops/support/axes.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

constexpr std::int64_t byte_bits = 8;

// A group has the high byte of each of its samples, and then all their low bits, lowest first.
Expr unpacked(const Call& call) {
  const std::int64_t bits = call.integer("bits");
  if (bits != 10 && bits != 12 && bits != 14) call.refuse("bits", "must be 10, 12 or 14");
  const Expr x = call["x"];
  if (x.type() != Type::u8) call.refuse("x", fmt::format("must be u8, not {}", x.type()));
  const std::int64_t samples = byte_bits / std::gcd(bits, byte_bits);
  const std::int64_t bytes = samples * bits / byte_bits;
  if (x.rank() == 0) call.refuse("x", "must be an array of bytes");
  require(equal(number(call.pool(), x.shape().back()) % bytes, 0),
          fmt::format("the last axis of RAW{} must hold whole groups of {} bytes; slice off any "
                      "padding of the rows",
                      bits, bytes));

  Shape shape = x.shape();
  shape.back() = shape.back() / bytes * samples;
  std::vector<Expr> indices = coordinates(call.pool(), shape);
  const Expr place = cast(indices.back(), Type::i32) & (samples - 1);
  const Expr start = (indices.back() >> (samples / 2)) * bytes;
  const auto byte = [&](const Arg& offset) {
    indices.back() = start + offset;
    return cast(remap(x, indices, shape), Type::i32);
  };
  Expr low = byte(samples);
  for (std::int64_t at = 1; samples + at < bytes; ++at) {
    low = low | byte(samples + at) << at * byte_bits;
  }
  const std::int64_t low_bits = bits - byte_bits;
  low = low >> place * low_bits & ((1 << low_bits) - 1);
  return cast(byte(place) << low_bits | low, Type::u16);
}

}  // namespace

void add_mipi(Registry& registry) {
  define(registry, {"unpack_mipi",
                    group::windows,
                    "The `u16` samples in the bytes of MIPI CSI-2's RAW10, RAW12 or RAW14.",
                    {param::input("x", "`u8`, with whole groups of 5, 3 or 7 along the last axis."),
                     param::option("bits", "10, 12 or 14.")},
                    unpacked});
}

}  // namespace perch::ops
