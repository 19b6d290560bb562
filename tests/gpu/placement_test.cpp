#include "runtime/inspect/inspect.h"
#include "tests/gpu/gpu_support.h"

namespace perch::test {
namespace {

using testing::ElementsAre;
using Placements = Gpu;

constexpr const char* device_places[] = {"args", "constant", "shared", "global"};

std::string table_of(std::int64_t size) {
  return fmt::format("[tables]\nt = {{ type = 'f32', values = [{}] }}\n",
                     join(std::vector<std::string>(size, "0.0"), ","));
}

TEST_F(Placements, OfAScalarGiveTheSameBits) {
  const auto x = generate(100'003, [](std::int64_t at) { return scrambled(at) / 3e8F; });
  for (const char* place : {"literal", "args", "constant", "shared", "global"}) {
    Pipeline pipeline = on_gpu("f32", "x * s + 1", "[uniforms]\ns = { value = 1.0, type = 'f32' }",
                               {.place = {{"s", place}}});
    for (const float s : {0.3F, 1.7F}) {
      pipeline.set("s", s);
      EXPECT_TRUE(run_on<float>(pipeline, x) ==
                  generate(std::ssize(x), [&](std::int64_t at) { return x[at] * s + 1; }))
          << place;
    }
  }
}

TEST_F(Placements, OfATableGiveTheSameBits) {
  const auto x = generate(1'000'003, [](std::int64_t at) { return scrambled(at) / 4e9F; });
  const auto table = generate(500, [](std::int64_t at) { return scrambled(at + 7) / 1e9F; });
  Pipeline on_cpu = Pipeline::parse(
      "pipeline.outputs = ['y']\ninputs.x = 'f32'\nnodes.y = 'lut1d(x, t)'\n" + table_of(500),
      {.device = "cpu"});
  on_cpu.set("t", view(table));
  const std::vector<float> expected = run_on<float>(on_cpu, x);
  for (const char* place : device_places) {
    Pipeline pipeline = on_gpu("f32", "lut1d(x, t)", table_of(500), {.place = {{"t", place}}});
    EXPECT_THAT(run_on<float>(pipeline, x), testing::Each(0.0F)) << place;
    pipeline.set("t", view(table));
    EXPECT_TRUE(run_on<float>(pipeline, x) == expected) << place;
  }
}

TEST_F(Placements, OfAByteTableGiveItsEntries) {
  const auto halves = generate(256, [](std::int64_t at) { return at / 2.0F; });
  for (const char* place : device_places) {
    Pipeline pipeline = on_gpu("u8", "t[x]", table_of(256), {.place = {{"t", place}}});
    pipeline.set("t", view(halves));
    EXPECT_THAT(run_on<float>(pipeline, std::vector<std::uint8_t>{0, 255, 7, 128}),
                ElementsAre(0, 127.5, 3.5, 64))
        << place;
  }
}

TEST_F(Placements, SendOneChangedEntryOfAConstantTable) {
  Pipeline pipeline = on_gpu("i32", "t[x]", table_of(1001), {.place = {{"t", "constant"}}});
  const auto x = generate(1001, [](std::int64_t at) { return static_cast<int>(at); });
  std::vector<float> table(1001);
  for (const int changed : {0, 1000, 63, 64, 500, 500}) {
    table[changed] = 7;
    pipeline.set("t", view(table));
    EXPECT_TRUE(run_on<float>(pipeline, x) == table) << changed;
  }
}

TEST_F(Placements, CountEverythingInTheConstantBudget) {
  Pipeline pipeline =
      on_gpu("i32", "t[x] * a + b", table_of(16384) + "[uniforms]\na = 2.0\nb = 1.0");
  pipeline.set("t", view(generate(16384, [](std::int64_t at) { return static_cast<float>(at); })));
  EXPECT_THAT(run_on<float>(pipeline, std::vector{0, 16383}), ElementsAre(1, 32767));
}

TEST_F(Placements, TakeTablesLargerThanTheStagingRingOrStaticSharedMemory) {
  for (const auto& [place, size] : {std::pair{"shared", 15'000}, {"global", 3'000'000}}) {
    Pipeline pipeline = on_gpu("i32", "t[x]", table_of(2), {.place = {{"t", place}}});
    const auto table = generate(size, [](std::int64_t at) { return static_cast<float>(at); });
    pipeline.set("t", view(table));
    const auto x = generate(size, [](std::int64_t at) { return static_cast<int>(at); });
    EXPECT_TRUE(run_on<float>(pipeline, x) == table) << place;
  }
}

TEST_F(Placements, HoldMoreUniformsThanOldArgumentBlocks) {
  std::string nodes = "n0 = 'x'\n";
  std::string uniforms = "[uniforms]\n";
  for (int step = 1; step <= 1100; ++step) {
    nodes += fmt::format("n{} = 'n{} + p{}'\n", step, step - 1, step);
    uniforms += fmt::format("p{} = {}.0\n", step, step);
  }
  Pipeline pipeline = on_gpu("f32", "n1100", nodes + uniforms);
  EXPECT_THAT(run_on<float>(pipeline, std::vector{0.0F, 1.0F}), ElementsAre(605550, 605551));
}

TEST_F(Placements, FollowAUniformBackToAnEarlierValue) {
  Pipeline pipeline = on_gpu("f32", "x * s + (s + 1)", "[uniforms]\ns = 1.0");
  for (const float s : {1.0F, 2.0F, 3.0F, 1.0F}) {
    pipeline.set("s", s);
    EXPECT_THAT(run_on<float>(pipeline, std::vector{1.0F, 2.0F}),
                ElementsAre(2 * s + 1, 3 * s + 1));
  }
  EXPECT_EQ(kernels_compiled(pipeline), 1);
}

TEST_F(Placements, RefillATabulatedChainWhenItsUniformChanges) {
  const std::int64_t count = 1 << 25;
  const DeviceVector<std::uint8_t> x(count, 4);
  const DeviceVector<float> y(count);
  Pipeline pipeline = on_gpu("u8", "rint(exp(log(sqrt(x * s)) * 2))", "[uniforms]\ns = 1.0");
  for (const float s : {1.0F, 1.0F, 9.0F, 1.0F}) {
    pipeline.set("s", s);
    pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}});
    EXPECT_THAT(y.read(count - 100), testing::Each(4 * s));
  }
}

// The kernel starts while its table is being filled, and its input is the last run's output.
TEST_F(Placements, GiveEachQueuedRunItsOwnTabulatedChain) {
  constexpr int runs = 300;
  const auto bytes = generate(1 << 24, [](std::int64_t at) { return std::uint8_t(at % 251); });
  const DeviceVector<std::uint8_t> x(bytes);
  const OwnStream stream;
  Pipeline pipeline =
      on_gpu("u8", "u8(rint(exp(log(sqrt(x + s)) * 2)) % 251)", "[uniforms]\ns = 1.0");
  for (int run = 1; run <= runs; ++run) {
    pipeline.set("s", run);
    pipeline.run_into({{"x", x.all()}}, {{"y", x.all()}}, cudaStream_t{stream});
  }
  EXPECT_TRUE(x.read() == generate(std::ssize(bytes), [](std::int64_t at) {
                return std::uint8_t((at + runs * (runs + 1) / 2) % 251);
              }));
}

TEST_F(Placements, CompileOnceForEachSizeClassAndNeverForAValue) {
  const auto load = [] { return on_gpu("f32", "x * (a * b)", "[uniforms]\na = 1.0\nb = 2.0"); };
  const std::int64_t longest = 1 << 25;
  const DeviceVector<float> x(std::vector<float>(longest, 3));
  const DeviceVector<float> y(longest);
  const auto sweep = [&](Pipeline& pipeline) {
    for (int run = 1; run <= 1000; ++run) {
      const std::int64_t count = run + (longest - 1000) / (std::int64_t{1} << (run % 25));
      pipeline.set("a", run);
      pipeline.run_into({{"x", x.part(0, count)}}, {{"y", y.part(longest - count, count)}});
      ASSERT_THAT(y.read(longest - 1), ElementsAre(6 * run));
    }
  };
  Pipeline first = load();
  sweep(first);
  const std::int64_t compiled = kernels_compiled(first);
  EXPECT_THAT(compiled, testing::AllOf(testing::Ge(1), testing::Le(3)));
  Pipeline copy = first;
  sweep(copy);
  EXPECT_EQ(kernels_compiled(copy), compiled);
  Pipeline second = load();
  sweep(second);
  EXPECT_EQ(kernels_compiled(second), 0);
}

}  // namespace
}  // namespace perch::test
