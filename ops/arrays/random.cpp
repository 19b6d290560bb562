#include <map>

#include "core/ir/generated.h"
#include "ops/arrays/new_arrays.h"
#include "ops/arrays/normal.h"
#include "ops/arrays/philox.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr int draws_in_block = 4;

// An i64 as a constant plus multiples of other values, all modulo 2^64.
class Multiples {
 public:
  explicit Multiples(const Expr& value) : pool_(value.pool()) { add(value.id(), 1); }

  // The remainder by `draws_in_block`, where the constant alone settles that.
  [[nodiscard]] std::optional<Word> remainder() const {
    for (const auto& [id, factor] : factors_) {
      if (factor % draws_in_block != 0) return std::nullopt;
    }
    return constant_ % draws_in_block;
  }

  // The value less that remainder, in one form for all that differ by it alone.
  [[nodiscard]] Expr rounded_down() const {
    Expr sum = number(pool_, constant_ - constant_ % draws_in_block);
    for (const auto& [id, factor] : factors_) sum = sum + Expr(pool_, id) * factor;
    return sum;
  }

 private:
  void add(ExprId id, Word factor) {
    constexpr int most_visits = 64;
    const ExprNode& node = pool_[id];
    const bool goes_on = ++visits_ <= most_visits;
    if (node.prim == Prim::constant) {
      constant_ += factor * node.immediate;
    } else if (goes_on && (node.prim == Prim::add || node.prim == Prim::sub)) {
      add(node.args[0], factor);
      add(node.args[1], node.prim == Prim::add ? factor : -factor);
    } else if (goes_on && node.prim == Prim::mul && pool_[node.args[1]].prim == Prim::constant) {
      add(node.args[0], factor * pool_[node.args[1]].immediate);
    } else {
      factors_[id] += factor;
    }
  }

  ExprPool& pool_;
  std::map<ExprId, Word> factors_;
  Word constant_ = 0;
  int visits_ = 0;
};

// Each element's position in C order.
Expr flat_index(ExprPool& pool, const Shape& shape) {
  Expr index = number(pool, 0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // As a plain number, an extent is the same in all calls, which then share their blocks.
    const Size extent = is_generated(shape[axis]) ? shape[axis].sample() : shape[axis];
    const Expr position = iota(pool, shape, axis);
    index = axis == 0 ? position : index * extent + position;
  }
  return cast(index, Type::u64);
}

// The random bits of one call.
class Draw {
 public:
  explicit Draw(const Call& call)
      : shape_(as_data(call.pool(), counts_of(call, "shape"))),
        index_(flat_index(call.pool(), shape_)),
        key_(cast(integers_of(call, "seed"), Type::u64)),
        draw_(cast(integers_of(call, "draw"), Type::i64)) {
    const Multiples parts(draw_);
    word_ = parts.remainder();
    block_ = cast(word_ ? parts.rounded_down() : draw_, Type::u64) >> 2;
  }

  [[nodiscard]] Expr narrow() const { return word_of(block_); }
  // The low half is from a block that no draw reaches.
  [[nodiscard]] Expr wide() const {
    const Expr spare = block_ | typed(block_, lowest_of(Type::i64), Type::u64);
    return cast(narrow(), Type::u64) << 32 | word_of(spare);
  }

 private:
  [[nodiscard]] Expr integers_of(const Call& call, std::string_view name) const {
    const Expr value = call[name];
    if (!is_integer(value.type())) {
      call.refuse(name, fmt::format("must be an integer, not {}", value.type()));
    }
    static_cast<void>(broadcast_to(value, shape_));
    return value;
  }

  [[nodiscard]] Expr word_of(const Expr& block) const {
    const std::array<Expr, draws_in_block> words = philox(index_, block, key_);
    if (word_) return words[*word_];
    const Expr is_odd = not_equal(draw_ & 1, 0);
    const Expr early = where(is_odd, words[1], words[0]);
    const Expr late = where(is_odd, words[3], words[2]);
    return where(not_equal(draw_ & 2, 0), late, early);
  }

  Shape shape_;
  Expr index_;
  Expr key_;
  Expr draw_;
  Expr block_;
  std::optional<Word> word_;  // of the block, where it is known now
};

bool wants_f64(const Call& call) {
  const Type type = given_type(call).value_or(Type::f32);
  if (type != Type::f32 && type != Type::f64) call.refuse("type", "must be 'f32' or 'f64'");
  return type == Type::f64;
}

Expr uniform_numbers(const Call& call) {
  const Draw draw(call);
  return wants_f64(call) ? cast(cast(draw.wide() >> 11, Type::i64), Type::f64) * 0x1p-53
                         : cast(cast(draw.narrow() >> 8, Type::i32), Type::f32) * 0x1p-24;
}

Expr normal_numbers(const Call& call) {
  const Draw draw(call);
  return normal_from_bits(wants_f64(call) ? draw.wide() : draw.narrow());
}

}  // namespace

void add_random(Registry& registry) {
  const OpParameter shape = param::option("shape", "A length, or a list of extents.");
  OpParameter seed = param::uniform("seed", "An integer, whose 64 bits are the key.");
  OpParameter draw =
      param::uniform("draw", "Each gives other numbers. In a loop, write `draw=i`.", "0");
  seed.keeps_integers = draw.keeps_integers = true;
  draw.shared_by = draws_in_block;
  const OpParameter type = type_parameter("`'f32'` or `'f64'`.", "'f32'");
  registry.add({"random_bits",
                group::generated,
                "Random u32, by Philox4x32-10. The counter is the element's 64-bit index in C "
                "order and then `draw // 4`, and the result is word `draw % 4` of that block.",
                {shape, seed, draw},
                [](const Call& call) { return Draw(call).narrow(); }});
  registry.add({"random_uniform",
                group::generated,
                "Random numbers from 0 up to but not 1. An f32 is the top 24 of `random_bits`, "
                "over 2^24. An f64 has 29 more bits below those.",
                {shape, seed, draw, type},
                uniform_numbers});
  registry.add({"random_normal",
                group::generated,
                "Random numbers of mean 0 and deviation 1: the normal quantiles of the same bits "
                "as `random_uniform` takes, so give the two different draws. An f32 lies within "
                "6.34 of 0, and has the same bits on every device.",
                {shape, seed, draw, type},
                normal_numbers,
                "2e-6 in f32; in f64, 1e-14 within 6.34 of 0, and 1e-5 beyond"});
}

}  // namespace perch::ops
