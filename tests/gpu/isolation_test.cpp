// What a run must not see: another pipeline's values, an earlier value, or memory beside a table.
#include <cmath>

#include "runtime/inspect/inspect.h"
#include "tests/gpu/gpu_support.h"

namespace perch::test {
namespace {

using testing::ElementsAre;
using Isolation = Gpu;

// The table is set once, so a run that found another's in its place would not upload again.
void expect_table_kept(Pipeline pipeline, const std::vector<float>& table, cudaStream_t stream) {
  constexpr std::int64_t runs = 1000;
  const DeviceVector<int> x(std::vector{0, 1});
  const DeviceVector<float> y(2 * runs);
  pipeline.set("t", view(table));
  for (std::int64_t run = 0; run < runs; ++run) {
    pipeline.run_into({{"x", x.all()}}, {{"y", y.part(2 * run, 2)}}, stream);
  }
  EXPECT_TRUE(y.read() == generate(2 * runs, [&](std::int64_t at) { return table[at % 2]; }));
}

TEST_F(Isolation, OfConstantTablesThatAreSetOnceHoldsOnOneStreamAndOnTwo) {
  const Pipeline pipeline =
      on_gpu("i32", "t[x]", "[tables]\nt = { values = [0, 0], place = 'constant' }");
  const OwnStream first;
  const OwnStream second;
  for (cudaStream_t other : {static_cast<cudaStream_t>(first), static_cast<cudaStream_t>(second)}) {
    const std::jthread thread(expect_table_kept, pipeline, std::vector<float>{10, 20}, other);
    expect_table_kept(pipeline, {1, 2}, first);
  }
}

TEST_F(Isolation, OfEachProductOfUniformsNeedsNoCompiling) {
  Pipeline pipeline = on_gpu("f32", "x * (a * b)", "[uniforms]\na = 1.0\nb = 2.0");
  for (int a = 1; a <= 100; ++a) {
    pipeline.set("a", a);
    EXPECT_THAT(run_on<float>(pipeline, std::vector{1.0F, 2.0F}), ElementsAre(2 * a, 4 * a));
    EXPECT_EQ(kernels_compiled(pipeline), 1);
  }
}

// compute-sanitizer sees a read outside the table.
TEST_F(Isolation, OfATableHoldsAtWildPositions) {
  for (const char* place : {"args", "constant", "shared", "global"}) {
    Pipeline pipeline =
        on_gpu("f32", "lut1d(x, t)", "[tables]\nt = [10, 20, 40]", {.place = {{"t", place}}});
    EXPECT_THAT(run_on<float>(pipeline, std::vector<float>{NAN, -INFINITY, INFINITY, 0.25, 1}),
                ElementsAre(testing::IsNan(), 10, 40, 15, 40))
        << place;
  }
}

}  // namespace
}  // namespace perch::test
