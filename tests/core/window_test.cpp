#include "core/ir/window.h"

#include <gmock/gmock.h>

#include <random>

#include "core/ir/analysis/footprint.h"
#include "core/ir/loop.h"
#include "core/ir/scalar/evaluate.h"

namespace perch {
namespace {

using Rows = std::vector<std::int64_t>;

Expr as_arithmetic(const Expr& index) {
  if (index.node().prim != Prim::window) return index;
  const Window window = parts_of_window(index.pool(), index.node());
  return index_of(window, window.position, window.offset, window.extent);
}

// The value of an index at one position.
std::int64_t index_at(const Expr& index, std::int64_t position) {
  ExprPool& pool = index.pool();
  const ExprNode& node = index.node();
  if (node.prim == Prim::iota) return position;
  if (node.is_size_formula()) return from_word<std::int64_t>(node.sample);
  Word args[3] = {};
  for (std::size_t at = 0; at < node.args.size(); ++at)
    args[at] = index_at({pool, node.args[at]}, position);
  return from_word<std::int64_t>(
      evaluate(node.prim, node.type, pool[node.args.back()].type, args[0], args[1], args[2]));
}

struct Windows : testing::Test {
  ExprPool pool;
  Size n = pool.symbol(Prim::extent, port_axis(0, 0), 12);
  Expr x = input(pool, 0, Type::f32, {n});
  Expr i = iota(pool, {n}, 0);

  // The step and the bounds of `x[index]`, or nothing.
  Rows reach_of(const Expr& index) {
    const auto reach = footprint(pool, gather(x, {clamp_index(index, n)}).node(), 0)[0];
    return reach ? Rows{reach->step, reach->low.sample(), reach->high.sample()} : Rows();
  }

  Expr random_index(std::mt19937& random, int depth) {
    const int number = static_cast<int>(random() % 9) - 4;
    if (depth == 0) return i;
    const Expr a = random_index(random, depth - 1);
    switch (random() % 10) {
      case 0: return a + number;
      case 1: return a * number;
      case 2: return apply(Prim::abs, {a});
      case 3: return maximum(a, number);
      case 4: return minimum(a, n + number);
      case 5: return a - random_index(random, depth - 1);
      case 6: return a + random_index(random, depth - 1) % 3;
      case 7: return where(i > number, a, random_index(random, depth - 1));
      case 8: return minimum(a, random_index(random, depth - 1));
      default: return a + random_index(random, depth - 1);
    }
  }
};

// The rows are those of scipy.ndimage's modes.
TEST_F(Windows, BordersReadAsSciPyDoes) {
  const auto rows_of = [&](Border border) {
    const Expr index = as_arithmetic(as_window(iota(pool, {14}, 0) - 5, 4, border));
    Rows rows(14);
    for (std::int64_t at = 0; at < 14; ++at) rows[at] = index_at(index, at);
    return rows;
  };
  EXPECT_EQ(rows_of(Border::nearest), (Rows{0, 0, 0, 0, 0, 0, 1, 2, 3, 3, 3, 3, 3, 3}));
  EXPECT_EQ(rows_of(Border::reflect), (Rows{3, 3, 2, 1, 0, 0, 1, 2, 3, 3, 2, 1, 0, 0}));
  EXPECT_EQ(rows_of(Border::mirror), (Rows{1, 2, 3, 2, 1, 0, 1, 2, 3, 2, 1, 0, 1, 2}));
  EXPECT_EQ(rows_of(Border::wrap), (Rows{3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0}));
}

TEST_F(Windows, SpellingsOfOneOffsetHaveOneFootprint) {
  for (const Expr& index : {i - 2, -2 + i, (i + 3) - 5, -(2 - i), 2 * i - (i + 2)}) {
    EXPECT_EQ(reach_of(index), (Rows{1, -2, -2}));
  }
  EXPECT_EQ(reach_of(apply(Prim::abs, {i - 1})), (Rows{1, -1, 1}));
  EXPECT_EQ(reach_of(minimum(i + 1, n - 1)), (Rows{1, 0, 1}));
  EXPECT_EQ(reach_of(i + minimum(maximum(cast(x, Type::i32), -3), 2)), (Rows{1, -3, 2}));
}

TEST_F(Windows, AFootprintSaysThatItWraps) {
  const auto reach = footprint(pool, gather(x, {clamp_index((i + 1) % n, n)}).node(), 0)[0];
  EXPECT_TRUE(reach && reach->wraps && reach->low.is(1) && reach->high.is(1));
}

TEST_F(Windows, AnIndexThatMayGoAnywhereHasNoFootprint) {
  for (const Expr& index : {i * i, i + cast(x, Type::i64), minimum(i, 3)}) {
    EXPECT_EQ(reach_of(index), Rows());
  }
}

TEST_F(Windows, RandomIndicesKeepTheirValuesAndStayWithinTheirFootprints) {
  std::mt19937 random(1);
  int bounded = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    i = iota(pool, {trial % 2 == 0 ? n : n * 2}, 0);
    const Expr index = random_index(random, 1 + trial % 4);
    const Rows reach = reach_of(index);
    const Expr clamped = as_arithmetic(clamp_index(index, n));
    bounded += reach.empty() ? 0 : 1;
    for (std::int64_t at = 0; at < i.shape()[0].sample(); ++at) {
      const std::int64_t written = index_at(index, at);
      ASSERT_EQ(index_at(clamped, at), std::clamp<std::int64_t>(written, 0, 11)) << trial;
      if (reach.empty() || at * reach[0] >= 12) continue;
      ASSERT_GE(written, at * reach[0] + reach[1]) << trial;
      ASSERT_LE(written, at * reach[0] + reach[2]) << trial;
    }
  }
  EXPECT_GT(bounded, 300);
}

TEST_F(Windows, EqualLoopsAreOneLoop) {
  const auto filtered = [&](const Expr& signal) {
    return causal_filter(signal, 0, 3, Type::f32, [](const Expr& k) { return k + 1; });
  };
  const Expr once = filtered(x);
  EXPECT_EQ(filtered(x).id(), once.id());
  EXPECT_NE(parts_of_loop(filtered(once).node()).round, parts_of_loop(once.node()).round);
}

}  // namespace
}  // namespace perch
