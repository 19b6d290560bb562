// The caller's arrays: views, strides, aliasing, binding, and what is refused.
#include <numeric>
#include <random>
#include <set>

#include "runtime/inspect/inspect.h"
#include "runtime/ports/overlap.h"
#include "tests/runtime/pipelines.h"

namespace perch::test {
namespace {

class ViewsOnArch : public testing::TestWithParam<const char*> {
 protected:
  static Options options() { return {.arch = GetParam()}; }
};
INSTANTIATE_TEST_SUITE_P(Plans, ViewsOnArch, testing::Values("cpu", "sm_90"));

Floats counting(std::size_t length) {
  Floats values(length);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST_P(ViewsOnArch, AnEmptyArray) {
  Pipeline pipeline = cpu_pipeline("'next', 'running', 'total', 'counts'", R"(
    [inputs]
    x = 'f32'
    [nodes]
    next = 'x + 1'
    running = 'cumsum(x)'
    total = 'sum(x)'
    counts = 'histogram(x, bins=2, lo=0, hi=1)'
    )",
                                   options());
  const Results results = pipeline.run({{"x", view(Floats{})}});
  EXPECT_EQ(results["next"].shape(), Dims{0});
  EXPECT_EQ(results["running"].shape(), Dims{0});
  EXPECT_EQ(results["total"].item<float>(), 0);
  EXPECT_EQ(results["counts"].to_vector<int>(), (std::vector{0, 0}));

  Pipeline least = of_x("min(x)", "", options());
  EXPECT_EQ(y_of(least, {2, 1}), Floats{1});
  EXPECT_THROW(y_of(least, {}), Error);
  EXPECT_EQ(y_of(least, {2, 3}), Floats{2});
}

TEST_P(ViewsOnArch, AnArrayOffAlignment) {
  const Floats buffer = counting(8);
  const View x = view(buffer.data() + 1, {7});
  EXPECT_EQ(of_x("x * 2", "", options()).run({{"x", x}})["y"].to_vector<float>(),
            (Floats{2, 4, 6, 8, 10, 12, 14}));
  EXPECT_EQ(of_x("sum(x)", "", options()).run({{"x", x}})["y"].item<int>(), 28);
}

TEST_P(ViewsOnArch, StridesInAndOut) {
  Pipeline pipeline = of_x("x + 10", "", options());
  const Floats x = counting(6);
  const auto run_on = [&](const View& input) {
    return pipeline.run({{"x", input}})["y"].to_vector<float>();
  };
  EXPECT_EQ(run_on(view(x.data(), {3}, {2})), (Floats{10, 12, 14}));
  EXPECT_EQ(run_on(view(x.data() + 5, {2}, {-3})), (Floats{15, 12}));
  EXPECT_EQ(run_on(view(x.data() + 1, {3}, {0})), (Floats{11, 11, 11}));
  EXPECT_EQ(run_on(view(x.data(), {3, 2}, {1, 3})), (Floats{10, 13, 11, 14, 12, 15}));

  Floats y(6, -1);
  pipeline.run_into({{"x", view(x.data(), {3})}}, {{"y", view(y.data() + 4, {3}, {-2})}});
  EXPECT_EQ(y, (Floats{12, -1, 11, -1, 10, -1}));
  pipeline.run_into({{"x", view(x.data(), {3})}}, {{"y", view(y.data() + 1, {3}, {2})}});
  EXPECT_EQ(y, (Floats{12, 10, 11, 11, 10, 12}));
}

TEST_P(ViewsOnArch, InPlaceAndInterleaved) {
  Floats x = {1, 2};
  of_x("x - x * 0.25", "", options()).run_into({{"x", view(x)}}, {{"y", view(x)}});
  EXPECT_EQ(x, (Floats{0.75, 1.5}));

  Floats b = {1, 2, 3, 4};
  Pipeline pipeline = of_x("x + 10", "", options());
  pipeline.run_into({{"x", view(b.data(), {2}, {2})}}, {{"y", view(b.data() + 1, {2}, {2})}});
  EXPECT_EQ(b, (Floats{1, 11, 3, 13}));
}

TEST_P(ViewsOnArch, AnInputThatIsStillNeededIsCopiedFirst) {
  Pipeline reverse = of_x("x[::-1]", "", options());
  Floats b = counting(7);
  const auto run_on = [&](const View& part) {
    reverse.run_into({{"x", part}}, {{"y", part}});
    return b;
  };
  EXPECT_EQ(run_on(view(b.data(), {2})), (Floats{1, 0, 2, 3, 4, 5, 6}));
  EXPECT_EQ(run_on(view(b)), (Floats{6, 5, 4, 3, 2, 0, 1}));
  EXPECT_EQ(run_on(view(b.data() + 1, {3}, {2})), (Floats{6, 0, 4, 3, 2, 5, 1}));
  EXPECT_EQ(run_on(view(b.data() + 6, {3}, {-3})), (Floats{1, 0, 4, 3, 2, 5, 6}));
}

TEST_P(ViewsOnArch, OtherOverlapsAreRefusedUntouched) {
  Floats b = {1, 2, 3, 4};
  Floats apart(3);
  Pipeline shift = of_x("x + 10", "", options());
  shift.run_into({{"x", view(b.data(), {3})}}, {{"y", view(apart)}});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_REFUSED(shift.run_into({{"x", view(b.data(), {3})}}, {{"y", view(b.data() + 1, {3})}}),
                   "output \"y\" partly overlaps input \"x\"");
  }
  Pipeline two = cpu_pipeline("'p', 'q'", "[inputs]\nx = 'f32'\n[nodes]\np = 'x + 1'\nq = 'x + 2'");
  EXPECT_REFUSED(two.run_into({{"x", view(counting(4))}}, {{"p", view(b)}, {"q", view(b)}}),
                 "output \"q\" overlaps output \"p\"");
  EXPECT_EQ(b, (Floats{1, 2, 3, 4}));
}

TEST(Arrays, WrongOnesAreRefusedByName) {
  Pipeline pipeline = of_x("x + 1");
  const Floats x = {1, 2};
  Floats y(2);
  std::vector<double> wide(2);
  const auto with_input = [&](const View& input) { return pipeline.run({{"x", input}}); };
  const auto with_output = [&](const View& output) {
    pipeline.run_into({{"x", view(x)}}, {{"y", output}});
  };
  View misaligned = view(x.data(), {1});
  misaligned.data = static_cast<char*>(misaligned.data) + 1;

  with_output(view(y));
  EXPECT_REFUSED(with_input(view(wide)), "input \"x\" must be f32");
  EXPECT_REFUSED(with_input(misaligned), "input \"x\" is not aligned");
  EXPECT_REFUSED(with_input(view<float>(nullptr, {2})), "input \"x\" is a null pointer");
  EXPECT_REFUSED(with_input(view(x.data(), {-2})), "input \"x\" cannot have the shape");
  EXPECT_REFUSED(with_input(view(x.data(), {1LL << 32, 1LL << 32})), "cannot have the shape");
  EXPECT_REFUSED(with_input(view(x.data(), {2}, {1, 1})), "the strides");
  EXPECT_REFUSED(with_input(device_view(x.data(), {2})), "input \"x\" is given as device memory");
  EXPECT_REFUSED(with_output(view(wide)), "output \"y\" must be f32");
  EXPECT_REFUSED(with_output(view(y.data(), {1})), "output \"y\" must have the shape (2,)");
  EXPECT_REFUSED(with_output(view(std::as_const(y))), "output \"y\" is read-only");
  EXPECT_REFUSED(with_output(view(y.data(), {2}, {0})), "output \"y\" overlaps itself");
  EXPECT_REFUSED(pipeline.run(), "input \"x\" is not given");
  EXPECT_REFUSED(pipeline.run({{"xx", view(x)}}), "no input \"xx\"");
  EXPECT_REFUSED(pipeline.run({{"x", view(x)}, {"x", view(x)}}), "given twice");
  EXPECT_REFUSED(pipeline.run_into({{"x", view(x)}}, {}), "output \"y\" is not given");
  EXPECT_REFUSED(with_input(view(x))["z"], "no output \"z\"");
  y = {0, 0};
  with_output(view(y));
  EXPECT_EQ(y, (Floats{2, 3}));
}

TEST(Arrays, BoundAndUnusedInputs) {
  Pipeline pipeline = cpu_pipeline("'y'", R"(
    [inputs]
    spare = { type = 'f32', shape = ['n'] }
    flat = { type = 'f32', shape = ['n'] }
    x = { type = 'f32', shape = ['n'] }
    [nodes]
    dead = 'x + spare'
    y = 'x / flat')");
  Floats flat = {2, 4};
  pipeline.bind("flat", view(flat));
  flat = {8, 8};
  Pipeline copy = pipeline;
  EXPECT_EQ(y_of(copy, {8, 8}), (Floats{4, 2}));
  EXPECT_EQ(pipeline.run({{"x", view(flat)}, {"flat", view(flat)}})["y"].to_vector<float>(),
            (Floats{1, 1}));
  EXPECT_REFUSED(y_of(pipeline, {1, 2, 3}), "\"x\"");
  pipeline.unbind("flat");
  EXPECT_REFUSED(y_of(pipeline, {8, 8}), "input \"flat\" is not given");
  EXPECT_FALSE(needs_input(pipeline, "spare"));
}

TEST_P(ViewsOnArch, CompressIsTrimmed) {
  Pipeline pipeline = of_x("compress(x > 1, x)", "", options());
  EXPECT_EQ(y_of(pipeline, {3, 1, 2, 0}), (Floats{3, 2}));
  EXPECT_EQ(y_of(pipeline, {3, 4, 5, 0}), (Floats{3, 4, 5}));
  const Floats x = {0, 0, 7, 0};
  EXPECT_EQ(pipeline.outputs({{"x", view(x)}}).at(0).shape, Dims{4});
  Floats y(4);
  pipeline.run_into({{"x", view(x)}}, {{"y", view(y)}});
  EXPECT_EQ(pipeline.last_shape("y"), Dims{1});
  EXPECT_EQ(y[0], 7);
}

TEST(Arrays, OverlapAgreesWithListingEveryByte) {
  std::mt19937 random(5);
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  std::vector<char> memory(4096);
  const auto random_view = [&](std::multiset<std::int64_t>& bytes) {
    const Type type = std::array{Type::u8, Type::i16, Type::f32}[between(0, 2)];
    const int first = 2048 + between(-8, 8) * 4;
    const View array{
        &memory[first], type, {between(1, 4), between(1, 4)}, {between(-9, 9), between(-9, 9)}};
    const auto size = static_cast<std::int64_t>(size_of(type));
    for (std::int64_t at = 0; at < array.size() * size; ++at) {
      const std::int64_t row = at / size / array.shape[1];
      const std::int64_t column = at / size % array.shape[1];
      bytes.insert(first + (row * array.strides[0] + column * array.strides[1]) * size + at % size);
    }
    return array;
  };
  for (int round = 0; round < 2000; ++round) {
    std::multiset<std::int64_t> in_a;
    std::multiset<std::int64_t> in_b;
    const View a = random_view(in_a);
    const View b = random_view(in_b);
    const bool shared =
        std::any_of(in_a.begin(), in_a.end(), [&](auto byte) { return in_b.contains(byte); });
    ASSERT_EQ(overlap(a, b), shared) << round;
    if (std::adjacent_find(in_a.begin(), in_a.end()) != in_a.end()) {
      ASSERT_TRUE(may_overlap_itself(a)) << round;
    }
  }
}

}  // namespace
}  // namespace perch::test
