// Users' device functions and callbacks, in cases that each device must pass.
#pragma once
#include <gmock/gmock.h>

#include <cstring>

#include "core/base/text.h"
#include "perch/perch.hpp"
#include "runtime/inspect/inspect.h"
#include "tests/support/errors.h"

namespace perch::test {

// Defines a function, and `NAME_source` as the same for a device.
#define PERCH_WITH_SOURCE(name, ...) \
  inline __VA_ARGS__ inline constexpr const char* name##_source = "__device__ " #__VA_ARGS__;

PERCH_WITH_SOURCE(
    shade, float shade(float x, int step, float gain, const float* curve, int length) {
      const int at = ((int(x) + step) % length + length) % length;
      return curve[at] * gain + x;
    })

PERCH_WITH_SOURCE(
    is_listed, bool is_listed(unsigned char x, const unsigned char* list, int length) {
      for (int at = 0; at < length; ++at) {
        if (list[at] == x) return true;
      }
      return false;
    })

#undef PERCH_WITH_SOURCE

inline OpDefinition shade_parameters() {
  OpDefinition op("shade");
  op.input("x");
  op.input("step");
  op.uniform("gain", {.value = 2});
  op.table("curve");
  return op;
}

using Copy = void (*)(void* to, const void* from, std::size_t bytes, Stream stream);

inline void copy_on_host(void* to, const void* from, std::size_t bytes, Stream /*stream*/) {
  std::memcpy(to, from, bytes);
}

// Moves the first element of each row to its end, and gives each row the mark.
inline Callback rotating_with(Copy copy) {
  return [copy](std::span<const View> arguments, std::span<const View> results, Stream stream) {
    const View& x = arguments[0];
    const std::int64_t length = x.shape[x.shape.size() - 1];
    for (std::int64_t row = 0; row < results[1].size(); ++row) {
      const float* from = static_cast<const float*>(x.data) + row * length;
      float* to = static_cast<float*>(results[0].data) + row * length;
      copy(to, from + 1, (length - 1) * sizeof(float), stream);
      copy(to + length - 1, from, sizeof(float), stream);
      copy(static_cast<double*>(results[1].data) + row, arguments[1].data, sizeof(double), stream);
    }
  };
}

inline OpDefinition rotate_results() {
  OpDefinition op("rotate");
  const Formula x = op.input("x", {.type = Type::f32});
  op.uniform("mark", {.value = 7, .type = Type::f64});
  op.output("rows", x);
  op.output("marks", call("f64", x[{Formula::ellipsis(), 0}]));
  return op;
}

inline Ops native_ops(Copy copy_on_gpu) {
  Ops ops;
  OpDefinition shading = shade_parameters();
  shading.device_function<decltype(shade)>(shade_source, shade);
  ops.add(shading);

  OpDefinition listing("is_listed");
  listing.input("x");
  listing.table("list");
  listing.device_function<decltype(is_listed)>(is_listed_source, is_listed);
  ops.add(listing);

  OpDefinition rotating = rotate_results();
  rotating.callback(rotating_with(copy_on_gpu),
                    {.host = rotating_with(copy_on_host), .whole_axes = 1});
  ops.add(rotating);
  return ops;
}

// Of an input `x`, a uniform `gain` and a table `curve`. `more` holds further lines.
inline std::string native_pipeline(std::string_view formula, std::string_view more = "") {
  return fmt::format(R"(pipeline.outputs = ["y"]
inputs.x = "f32"
uniforms.gain = 3.0
tables.curve = [5.0, 1.5, -2.0, 8.0, 0.25]
nodes.y = "{}"
{})",
                     formula, more);
}

// Small whole numbers, so that every order of a sum gives the same.
inline std::vector<float> whole_numbers(std::size_t count) {
  std::vector<float> values(count);
  for (std::size_t at = 0; at < count; ++at) values[at] = static_cast<float>(at * at % 23);
  return values;
}

// `shade` with that pipeline's values.
inline float shaded(float x, int step, float gain = 3) {
  constexpr float curve[] = {5, 1.5, -2, 8, 0.25};
  return shade(x, step, gain, curve, std::size(curve));
}

template <class Make>
std::vector<float> floats_from(std::size_t count, const Make& make) {
  std::vector<float> values(count);
  for (std::size_t at = 0; at < count; ++at) values[at] = make(at);
  return values;
}

struct NativeDevice {
  const char* device;
  const char* arch = "";
  Copy copy = copy_on_host;
  void (*skip_if_missing)() = [] {};

  friend std::ostream& operator<<(std::ostream& out, const NativeDevice& it) {
    return out << it.device << ' ' << it.arch;
  }
};

class NativeOps : public testing::TestWithParam<NativeDevice> {
 protected:
  void SetUp() override { GetParam().skip_if_missing(); }

  static Pipeline load(std::string_view formula, std::string_view more = "", Options options = {}) {
    options.device = GetParam().device;
    options.arch = GetParam().arch;
    if (!options.ops) options.ops = native_ops(GetParam().copy);
    return Pipeline::parse(native_pipeline(formula, more), std::move(options));
  }

  static std::vector<float> run(Pipeline& pipeline, const View& x) {
    return pipeline.run({{"x", x}})["y"].to_vector<float>();
  }
};

TEST_P(NativeOps, AFunctionFusesAndReadsItsTableInEveryPlace) {
  const std::vector<float> x = whole_numbers(1003);
  for (const char* place : {"args", "constant", "shared", "global"}) {
    Pipeline pipeline = load("shade(x + 1, 2, gain, curve) * 2", "", {.place = {{"curve", place}}});
    const auto plan = plan_for(pipeline, {{"x", view(x)}});
    ASSERT_EQ(plan->steps.size(), 1) << place;
    const auto& operands = plan->kernels[0].operands;
    const auto table = std::ranges::find(operands, Pattern::divergent, &Operand::pattern);
    ASSERT_NE(table, operands.end()) << place;
    EXPECT_EQ(name_of(table->placement), place);

    for (const float gain : {3.0F, -0.5F}) {
      pipeline.set("gain", gain);
      EXPECT_EQ(run(pipeline, view(x)),
                floats_from(x.size(), [&](auto at) { return shaded(x[at] + 1, 2, gain) * 2; }))
          << place;
    }
  }
}

TEST_P(NativeOps, AFunctionBroadcastsAndIsReducedAlongRows) {
  constexpr int rows = 7;
  constexpr int columns = 40;
  const std::vector<float> x = whole_numbers(rows * columns);
  Pipeline pipeline = load("sum(shade(x, i32(index(x[0], 0)), gain, curve), axis=1)");
  EXPECT_EQ(run(pipeline, view(x.data(), {rows, columns})), floats_from(rows, [&](auto row) {
              float sum = 0;
              for (int at = 0; at < columns; ++at) sum += shaded(x[row * columns + at], at);
              return sum;
            }));
}

TEST_P(NativeOps, NeighboursShareAFunctionsResults) {
  constexpr int side = 520;
  const std::vector<float> x = whole_numbers(side * side);
  Pipeline pipeline = load("s[2:, 1:-1] + s[:-2, 1:-1] + s[1:-1, 2:] + s[1:-1, :-2]",
                           "nodes.s = 'shade(x, 1, gain, curve)'");
  const View image = view(x.data(), {side, side});
  const auto plan = plan_for(pipeline, {{"x", image}});
  EXPECT_TRUE(!plan->target.is_gpu || plan->kernels.back().window);
  EXPECT_EQ(run(pipeline, image), floats_from((side - 2) * (side - 2), [&](auto at) {
              const float* centre = &x[(at / (side - 2) + 1) * side + at % (side - 2) + 1];
              return shaded(centre[side], 1) + shaded(centre[-side], 1) + shaded(centre[1], 1) +
                     shaded(centre[-1], 1);
            }));
}

TEST_P(NativeOps, AFunctionRunsInLoops) {
  const std::vector<float> x = whole_numbers(70);
  constexpr const char* loops = R"toml(
[ops.again]
inputs = ["a"]
tables = ["t"]
body = "v"
loop = { rounds = 40, start = { v = "a" }, next = { v = "shade(v, i32(i), 1, t)" } }
[ops.onwards]
inputs = ["a"]
tables = ["t"]
body = "v"
loop = { along = 0, start = { v = "f32(0)" }, next = { v = "shade(v + a, 1, 1, t)" } }
)toml";
  Pipeline rounds = load("again(x, curve) + shade(x, 0, gain, curve)", loops);
  EXPECT_EQ(run(rounds, view(x)), floats_from(x.size(), [&](auto at) {
              float value = x[at];
              for (int round = 0; round < 40; ++round) value = shaded(value, round, 1);
              return value + shaded(x[at], 0);
            }));
  Pipeline series = load("onwards(x, curve)", loops);
  float carried = 0;
  EXPECT_EQ(run(series, view(x)), floats_from(x.size(), [&](auto at) {
              return carried = shaded(carried + x[at], 1, 1);
            }));
}

TEST_P(NativeOps, AFunctionOfUniformsMakesNumbersAndTables) {
  const std::vector<float> x = whole_numbers(9);
  Pipeline pipeline =
      load("t[i32(x)] * exp2(shade(1, 1, 0, curve))",
           "tables.t = { expr = 'shade(f32(i), 0, gain, curve)', size = 23, type = 'f32' }");
  EXPECT_EQ(run(pipeline, view(x)),
            floats_from(x.size(), [&](auto at) { return shaded(x[at], 0) * 2; }));
}

TEST_P(NativeOps, AFunctionsTableMayBeData) {
  const std::vector<float> x = whole_numbers(60);
  const auto expected = [&](const std::vector<float>& table, std::size_t step) {
    return floats_from(x.size() / step, [&](auto at) {
      return shade(x[at * step], 0, 3, table.data(), static_cast<int>(table.size()));
    });
  };
  Pipeline itself = load("shade(x, 0, gain, x)");
  EXPECT_EQ(run(itself, view(x.data(), {6, 10})), expected(x, 1));
  EXPECT_EQ(run(itself, view(x.data(), {30}, {2})),
            expected(floats_from(30, [&](auto at) { return x[2 * at]; }), 2));
  Pipeline computed = load("shade(x, 0, gain, x[:7] * 2)");
  EXPECT_EQ(run(computed, view(x)),
            expected(floats_from(7, [&](auto at) { return x[at] * 2; }), 1));
}

TEST_P(NativeOps, TwoFunctionsOnBytes) {
  const std::vector<float> x = whole_numbers(300);
  Pipeline pipeline = load("where(is_listed(u8(x), [1, 4, 13]), shade(x, 0, gain, curve), -1)");
  EXPECT_EQ(run(pipeline, view(x)), floats_from(x.size(), [&](auto at) {
              return x[at] == 1 || x[at] == 4 || x[at] == 13 ? shaded(x[at], 0) : -1;
            }));
}

TEST_P(NativeOps, ACallbackFillsAllItsResultsInOneStep) {
  Pipeline pipeline =
      load("r.rows * 10 + f32(r.marks)[..., None]", "nodes.r = 'rotate(x + 1, gain)'");
  const std::vector<float> x{0, 1, 2, 3, 4, 5};
  EXPECT_THAT(run(pipeline, view(x.data(), {2, 3})), testing::ElementsAre(23, 33, 13, 53, 63, 43));
  EXPECT_EQ(plan_for(pipeline, {{"x", view(x.data(), {2, 3})}})->algorithms.size(), 1);
  pipeline.set("gain", 4);
  EXPECT_THAT(run(pipeline, view(x.data(), {3, 2})), testing::ElementsAre(24, 14, 44, 34, 64, 54));
  EXPECT_THAT(run(pipeline, view(x.data(), {3}, {2})), testing::ElementsAre(34, 54, 14));
}

TEST_P(NativeOps, ACallbackMayWriteOverItsInput) {
  Pipeline pipeline = load("rotate(x).rows");
  std::vector<float> x{0, 1, 2, 3};
  pipeline.run_into({{"x", view(x)}}, {{"y", view(x)}});
  EXPECT_THAT(x, testing::ElementsAre(1, 2, 3, 0));
}

TEST_P(NativeOps, ChunksFollowTheAxesThatNeedNotBeWhole) {
  constexpr int rows = 300;
  constexpr int columns = 1000;
  const std::vector<float> x = whole_numbers(rows * columns);
  Pipeline pipeline = load("shade(rotate(x + 1).rows, 1, gain, curve)", "", {.memory = 1 << 20});
  EXPECT_EQ(run(pipeline, view(x.data(), {rows, columns})), floats_from(x.size(), [&](auto at) {
              return shaded(x[at - at % columns + (at + 1) % columns] + 1, 1);
            }));
  EXPECT_GT(chunks_computed(pipeline), 1);
  EXPECT_THAT(error_of([&] { return run(pipeline, view(x)); }),
              testing::HasSubstr("\"y\" needs the whole array at once"));
}

TEST_P(NativeOps, ACallbacksExceptionNamesItsOp) {
  OpDefinition op("moody");
  op.body(op.input("x"));
  // Only the first call of each copy throws.
  const Callback fill = [copy = GetParam().copy, calls = 0](auto arguments, auto results,
                                                            Stream stream) mutable {
    if (calls++ == 0) throw std::runtime_error("not today");
    copy(results[0].data, arguments[0].data, sizeof(float), stream);
  };
  op.callback(fill, {.host = fill});
  Ops ops;
  ops.add(op);
  const std::vector<float> x{4};
  Pipeline pipeline = load("moody(x)", "", {.ops = ops});
  EXPECT_THAT(error_of([&] { return run(pipeline, view(x)); }),
              testing::HasSubstr("op \"moody\" failed: not today"));
  EXPECT_EQ(run(pipeline, view(x)), x);
  Pipeline copy = pipeline;
  EXPECT_THROW(run(copy, view(x)), Error);
}

}  // namespace perch::test
