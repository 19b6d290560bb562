// What a plan says of chunks, against the chunks that runs compute.
#include <unistd.h>

#include <barrier>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <regex>
#include <thread>

#include "backends/cuda/compile/compiler.h"
#include "core/base/text.h"
#include "planner/explain/chunks_text.h"
#include "runtime/inspect/dry_run.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/verify.h"
#include "tests/runtime/pipelines.h"

namespace perch {
namespace {

struct ChunkCase {
  const char* formula;
  std::int64_t rows = 20'011;
  std::size_t memory = 0;
  const char* launcher = "nvrtc";
  const char* device = "cpu";

  [[nodiscard]] Pipeline pipeline() const {
    return Pipeline::parse(
        fmt::format("pipeline.outputs = ['y']\ninputs.x = 'f64'\nnodes.y = '{}'", formula),
        {.device = device, .launcher = launcher, .memory = memory});
  }
  [[nodiscard]] std::vector<double> input() const {
    std::vector<double> x(rows);
    std::iota(x.begin(), x.end(), 0.0);
    return x;
  }
  [[nodiscard]] PlanQuery query() const { return {.format = "json", .shapes = {{"x", {rows}}}}; }
  [[nodiscard]] std::string name() const {
    return fmt::format("{} on {} rows within {} B, {} on {}", formula, rows, memory, launcher,
                       device);
  }
};

// Enough f64 rows for a run that fits to be cut all the same, where that overlaps work.
constexpr std::int64_t rows_worth_overlap = 1 << 22;

std::vector<ChunkCase> chunk_cases() {
  std::vector<ChunkCase> cases;
  const auto add = [&](const char* launcher, const char* device) {
    for (const std::size_t memory : {60'000, 250'000, 1 << 30}) {
      for (const char* formula :
           {"x * 2", "sum(cumsum(x))", "cumsum(x - mean(x)) * 2", "fir(cumsum(x), [1, 2, 3])",
            "diff(cumsum(x))[::2]", "x[abs(index(x, 0) - 1)]"}) {
        cases.push_back({formula, 20'011, memory, launcher, device});
      }
    }
    cases.push_back({"x", rows_worth_overlap, 1 << 30, launcher, device});
  };
  add("nvrtc", "cpu");
  add("thrust", "cpu");
  if (ChunkCase{.formula = "x", .device = "auto"}.pipeline().device() != "cpu") {
    add("nvrtc", "cuda");
    cases.push_back({"x * 2", 20'011, 60'000, "thrust", "cuda"});
  }
  return cases;
}

// The chunks of all passes together, or 0 for one whole run.
std::int64_t chunks_in(const std::string& json) {
  const std::string streaming = json.substr(json.find("\"streaming\""));
  const auto number = [&](const char* key) -> std::int64_t {
    std::smatch match;
    const std::regex entry(fmt::format("\"{}\": ([0-9]+)", key));
    return std::regex_search(streaming, match, entry) ? std::stoll(match[1]) : 0;
  };
  return number("chunk_rows") > 0 ? number("chunks") * number("passes") : 0;
}

TEST(Chunks, APipelinesPlanShowsThoseOfARunOnHostArrays) {
  int cut = 0;
  for (const ChunkCase& each : chunk_cases()) {
    Pipeline pipeline = each.pipeline();
    const std::int64_t planned = chunks_in(pipeline.plan(each.query()));
    const std::vector<double> x = each.input();
    static_cast<void>(pipeline.run({{"x", view(x)}}));
    EXPECT_EQ(chunks_computed(pipeline), planned) << each.name();
    cut += planned > 1 ? 1 : 0;
  }
  EXPECT_GE(cut, 8);
}

TEST(Chunks, TheCommandsPlanShowsThoseOfARunOnFiles) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / fmt::format("perch_chunks_{}", ::getpid());
  std::filesystem::create_directory(folder);
  int cut = 0;
  for (const ChunkCase& each : chunk_cases()) {
    const Pipeline pipeline = each.pipeline();
    const std::int64_t planned = chunks_in(
        plan_on_files(pipeline, each.query(), static_cast<std::int64_t>(each.memory), ""));
    const std::vector<double> x = each.input();
    write_array(folder / "x.npy", view(x));
    std::int64_t reports = 0;  // one for each chunk, and one at the end
    run_files(pipeline, {{"x", folder / "x.npy"}}, {{"y", folder / "y.npy"}},
              {.on_progress = [&](const Progress&) { ++reports; }});
    EXPECT_EQ(reports - 1, planned) << each.name();
    cut += planned > 1 ? 1 : 0;
  }
  std::filesystem::remove_all(folder);
  EXPECT_GE(cut, 20);
}

TEST(Chunks, APlanTellsOfARunThatWouldBeRefused) {
  const ChunkCase sorting{"sort(x)", 20'011, 1000};
  EXPECT_THAT(sorting.pipeline().plan(sorting.query()),
              testing::AllOf(testing::HasSubstr("\"refused\": true"),
                             testing::HasSubstr("needs the whole array at once")));
  EXPECT_REFUSED(plan_on_files(sorting.pipeline(), sorting.query(), 1000, ""),
                 "\"y\" needs the whole array at once");
}

TEST(Chunks, TheirDumpShowsHowPortsAreCutAndWhatEachPassTakes) {
  const ChunkCase thinning{"(x - max(x))[::2]", 20'000};
  const Pipeline pipeline = thinning.pipeline();
  const DryRun planned =
      dry_run(detail::Engine::of(pipeline), thinning.query(), MemoryQuery{60'000});
  const std::string dump = explain::dump_chunks(*planned.plans[0].chunks);
  for (const char* line : {"output y: f64 (10000,), cut along axis 0, 1 position for 2 rows",
                           "Pass 2, for each chunk", "input y.merged0: f64 ()"}) {
    EXPECT_THAT(dump, testing::HasSubstr(line));
  }
}

TEST(Chunks, ThePlansOfPassesCompileForAGpu) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "no NVRTC";
  const Pipeline pipeline = test::cpu_pipeline("'y', 'spread', 'x'", R"toml(
    [inputs]
    x = "f32"
    [tables]
    curve = { expr = "i * i", size = 64, type = "f32" }
    [nodes]
    y = "diff(cumsum(fir(curve[i32(x)] - mean(x), [1, 2, 3])))"
    spread = "std(y) + argmax(y)")toml");
  const DryRun planned =
      dry_run(detail::Engine::of(pipeline), {.archs = {"sm_90"}}, MemoryQuery{1 << 24});
  const ChunkPlan& chunks = *planned.plans[0].chunks;
  ASSERT_EQ(chunks.passes.size(), 2U);
  for (const ChunkPass& pass : {chunks.passes[0], chunks.passes[1], chunks.epilogue}) {
    const Verification verification = verify(*pass.plan);
    EXPECT_TRUE(verification.passed()) << verification.text();
  }
}

TEST(Ranks, ShareTheRowsOfAPipelineWithNoInput) {
  constexpr int count = 3;
  std::barrier meeting(count);
  std::vector<const void*> given(count);
  std::vector<Results> results(count);
  const auto run = [&](int rank) {
    const auto all_gather = [&](const void* mine, void* all, std::size_t bytes) {
      given[rank] = mine;
      meeting.arrive_and_wait();
      for (std::size_t at = 0; at < count && bytes > 0; ++at) {
        std::memcpy(static_cast<char*>(all) + at * bytes, given[at], bytes);
      }
      meeting.arrive_and_wait();
    };
    const char* text = "pipeline.outputs = ['y', 'z']\nnodes = { y = 'arange(8)', z = 'sum(y)' }";
    results[rank] =
        Pipeline::parse(text, {.device = "cpu", .ranks = {rank, count, all_gather}}).run({});
  };
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) threads.emplace_back(run, rank);
  for (std::thread& thread : threads) thread.join();
  const std::vector<int> expected[] = {{0, 1, 2}, {3, 4, 5}, {6, 7}};
  for (int rank = 0; rank < count; ++rank) {
    EXPECT_EQ(results[rank]["y"].to_vector<int>(), expected[rank]);
    EXPECT_EQ(results[rank]["z"].item<int>(), 28);
  }
}

}  // namespace
}  // namespace perch
