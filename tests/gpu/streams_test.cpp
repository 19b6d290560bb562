#include <deque>
#include <map>
#include <optional>

#include "tests/gpu/gpu_support.h"

namespace {
thread_local std::int64_t host_allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++host_allocations;
  if (void* memory = std::malloc(bytes + (bytes == 0 ? 1 : 0))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  ++host_allocations;
  return std::malloc(bytes + (bytes == 0 ? 1 : 0));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace perch::test {
namespace {

using testing::ElementsAre;
using Streams = Gpu;
using Graphs = Gpu;

constexpr const char* changing_places[] = {"args", "constant", "shared", "global"};

// y = t[x], where t has two entries.
Pipeline pair_lookup(const char* place, Options options = {}) {
  options.place = {{"t", place}};
  return on_gpu("i32", "t[x]", "[tables]\nt = { type = 'f32', values = [0, 0] }", options);
}

// Queues `runs` runs, each with its own table and its own two results, and checks them all.
void expect_own_values(Pipeline pipeline, float first, int runs, cudaStream_t stream) {
  const DeviceVector<int> x(std::vector{0, 1});
  const DeviceVector<float> y(2 * std::int64_t{runs});
  const auto values = generate(2 * std::int64_t{runs}, [&](std::int64_t at) { return first + at; });
  for (std::int64_t at = 0; at < std::ssize(values); at += 2) {
    pipeline.set("t", view(&values[at], {2}));
    pipeline.run_into({{"x", x.all()}}, {{"y", y.part(at, 2)}}, stream);
  }
  EXPECT_TRUE(y.read() == values) << "from " << first;
}

// Counts what a pipeline takes from the program, and checks that all of it comes back.
struct Ledger {
  std::map<void*, std::size_t> held;
  int allocations = 0;
  bool refuses = false;

  ~Ledger() { EXPECT_TRUE(held.empty()); }
  Allocator allocator() {
    return {[this](std::size_t bytes, Stream) {
              void* data = nullptr;
              if (refuses) return data;
              ok(cudaMalloc(&data, bytes));
              ++allocations;
              held[data] = bytes;
              return data;
            },
            [this](void* data, std::size_t bytes, Stream) {
              EXPECT_EQ(held[data], bytes);
              held.erase(data);
              cudaFree(data);
            }};
  }
};

TEST_F(Streams, OfManyThreadsNeverSeeEachOthersConstants) {
  const Pipeline pipeline = pair_lookup("constant");
  const std::deque<OwnStream> streams(8);
  std::vector<std::jthread> threads;
  threads.reserve(streams.size());
  for (const OwnStream& stream : streams) {
    threads.emplace_back(expect_own_values, pipeline, 1e5F * threads.size(), 10'000,
                         static_cast<cudaStream_t>(stream));
  }
}

TEST_F(Streams, SharedByTwoThreadsKeepTheirConstantsApart) {
  const Pipeline pipeline = pair_lookup("constant");
  const OwnStream stream;
  const std::jthread other(expect_own_values, pipeline, 1.0F, 1000,
                           static_cast<cudaStream_t>(stream));
  expect_own_values(pipeline, 1e4F, 1000, stream);
}

TEST_F(Streams, DoNotPassALaterValueToAQueuedRunInAnyStream) {
  const DeviceVector<int> x(std::vector{0, 1});
  for (const char* place : changing_places) {
    Pipeline pipeline = pair_lookup(place);
    const DeviceVector<float> y(8);
    const OwnStream held;
    const OwnStream other;
    pipeline.run_into({{"x", x.all()}}, {{"y", y.part(0, 2)}}, held);
    {
      const Blockade blockade(held);
      for (const int at : {0, 2, 4, 6}) {
        if (at != 4) pipeline.set("t", {1.0 + at, 2.0 + at});
        pipeline.run_into({{"x", x.all()}}, {{"y", y.part(at, 2)}}, at < 4 ? held : other);
      }
    }
    EXPECT_THAT(y.read(), ElementsAre(1, 2, 3, 4, 3, 4, 7, 8)) << place;
  }
}

TEST_F(Streams, RunInTheSteadyStateWithoutAllocatingOrWaiting) {
  Ledger ledger;
  Pipeline pipeline = on_gpu("f32", "cumsum(t[i32(x)] * s - mean(x))",
                             "[uniforms]\ns = { value = 1.0, type = 'f32', place = 'constant' }\n"
                             "[tables]\nt = { type = 'f32', values = [0, 1, 2], place = 'global' }",
                             {.allocator = ledger.allocator()});
  const DeviceVector<float> x(std::vector<float>(4096, 2));
  const DeviceVector<float> y(4096);
  const OwnStream stream;
  const auto run = [&](float s) {
    pipeline.set("s", s);
    pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}, stream);
  };
  run(2);
  run(3);
  const int on_device = ledger.allocations;
  EXPECT_GT(on_device, 0);
  {
    const Blockade blockade(stream);
    const std::int64_t on_host = host_allocations;
    for (int s = 1; s <= 20; ++s) run(s);
    EXPECT_EQ(host_allocations - on_host, 0);
  }
  EXPECT_EQ(ledger.allocations, on_device);
  EXPECT_THAT(y.read(4095), ElementsAre(38 * 4096));
}

TEST_F(Streams, SurviveAnAllocatorThatRunsOut) {
  Ledger ledger;
  Pipeline pipeline = on_gpu("f32", "sort(x)", "", {.allocator = ledger.allocator()});
  const DeviceVector<float> x(std::vector{3.0F, 1.0F, 2.0F});
  const DeviceVector<float> y(3);
  const auto run = [&] { pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}); };
  ledger.refuses = true;
  EXPECT_THAT(run, throws_error("out of memory"));
  ledger.refuses = false;
  run();
  EXPECT_THAT(y.read(), ElementsAre(1, 2, 3));
}

TEST_F(Streams, FinishTheirWorkAfterThePipelineAndTheStreamAreGone) {
  const std::int64_t count = 1 << 24;
  const DeviceVector<int> x(count);
  for (const char* place : changing_places) {
    Array y;
    {
      const OwnStream stream;
      Pipeline pipeline = pair_lookup(place);
      pipeline.set("t", {5, 6});
      y = pipeline.run({{"x", x.all()}}, stream)["y"];
      for (int run = 0; run < 20; ++run) {
        pipeline.run_into({{"x", x.all()}}, {{"y", y.view()}}, stream);
      }
    }
    EXPECT_EQ(y.to_vector<float>().back(), 5) << place;
  }
}

TEST_F(Streams, ReuseADroppedResultOnlyAfterItsReadersAndWithoutWaiting) {
  Pipeline pipeline = on_gpu("f32", "x + 1");
  const DeviceVector<float> x(1000);
  const auto count_up = [&](int runs) {
    Array y = pipeline.run({{"x", x.all()}})["y"];
    for (int run = 1; run < runs; ++run) y = pipeline.run({{"x", y.view()}})["y"];
    return y;
  };
  const Array kept = count_up(3);
  static_cast<void>(count_up(3));
  Array later;
  {
    const Blockade blockade(nullptr);
    later = count_up(20);
  }
  EXPECT_THAT(kept.to_vector<float>(), testing::Each(3));
  EXPECT_THAT(later.to_vector<float>(), testing::Each(20));
}

TEST_F(Streams, RefuseHostMemoryThatIsPassedAsDeviceMemory) {
  Pipeline pipeline = on_gpu("f32", "x + 1");
  const std::vector<float> x{1, 2};
  EXPECT_THAT(
      [&] {
        (void)pipeline.run({{"x", device_view(x.data(), {2})}});
      },
      throws_error("\"x\""));
  EXPECT_THAT(run_on<float>(pipeline, x), ElementsAre(2, 3));
}

void expect_replays_with_new_values(const std::string& launcher) {
  const DeviceVector<float> x(std::vector{0.0F, 1.0F, 2.0F});
  const DeviceVector<float> y(3);
  for (const unsigned flags : {cudaStreamNonBlocking, cudaStreamDefault}) {
    Pipeline pipeline =
        on_gpu("f32", "cumsum(cumsum(t)[i32(x)] * sqrt(s) + max(x))",
               "[uniforms]\ns = 4.0\n[tables]\nt = { values = [1, 1, 1], type = 'f32' }",
               {.launcher = launcher, .capturable = true});
    const OwnStream stream(flags);
    const auto run = [&] { pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}, stream); };
    if (flags == cudaStreamDefault) pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}});
    const CapturedGraph graph(stream, run);
    graph.replay();
    EXPECT_THAT(y.read(), ElementsAre(4, 10, 18));

    pipeline.set("s", 9);
    graph.replay();
    EXPECT_THAT(y.read(), ElementsAre(4, 10, 18));
    pipeline.update(stream);
    graph.replay();
    EXPECT_THAT(y.read(), ElementsAre(5, 13, 24));

    pipeline.set("t", {1, 0, 0});
    pipeline.update(stream);
    graph.replay();
    EXPECT_THAT(y.read(), ElementsAre(5, 10, 15));
  }
}

TEST_F(Graphs, ReplayWithNewValuesEvenIfTheFirstRunWasCaptured) {
  expect_replays_with_new_values("nvrtc");
}

TEST_F(Graphs, ReplayWithNewValuesUnderTheThrustLauncher) {
  expect_replays_with_new_values("thrust");
}

TEST_F(Graphs, CopyAnInputThatTheyOverwriteAtEachReplay) {
  for (const char* launcher : {"nvrtc", "thrust"}) {
    Pipeline pipeline =
        on_gpu("f32", "x[::-1] + 1", "", {.launcher = launcher, .capturable = true});
    const DeviceVector<float> x(std::vector{0.0F, 10.0F, 20.0F, 30.0F, 40.0F});
    const OwnStream stream(cudaStreamDefault);
    const auto run_on_first = [&](std::int64_t count) {
      pipeline.run_into({{"x", x.part(0, count)}}, {{"y", x.part(0, count)}}, stream);
    };
    const CapturedGraph graph(stream, [&] { run_on_first(2); });
    graph.replay();
    EXPECT_THAT(x.read(), ElementsAre(11, 1, 20, 30, 40));
    run_on_first(5);  // outgrows the memory that the graph copies into
    graph.replay();
    EXPECT_THAT(x.read(), ElementsAre(32, 42, 21, 2, 12));
  }
}

constexpr const char* running_total = "[state]\ntotal = { start = 'x * 100', next = 'y' }";

TEST_F(Streams, KeepStateInOrderWithoutWaitingOrAllocating) {
  Pipeline pipeline = on_gpu("f32", "total + x", running_total);
  const DeviceVector<float> x(std::vector{1.0F, 2.0F});
  const DeviceVector<float> y(2);
  const std::deque<OwnStream> streams(2);
  const auto run = [&](int at) {
    pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}, streams[at]);
  };
  run(0);
  run(1);
  {
    const Blockade blockade(streams[0]);
    const std::int64_t before = host_allocations;
    pipeline.reset();
    for (int at = 0; at < 5; ++at) run(at % 2);
    EXPECT_EQ(host_allocations, before);
  }
  EXPECT_THAT(y.read(), ElementsAre(105, 210));
}

TEST_F(Graphs, AdvanceStateAtEachReplay) {
  const DeviceVector<float> x(std::vector{1.0F, 2.0F});
  const DeviceVector<float> y(2);
  for (const char* launcher : {"nvrtc", "thrust"}) {
    const Pipeline loaded =
        on_gpu("f32", "total + x", running_total, {.launcher = launcher, .capturable = true});
    for (const int runs_before : {0, 1, 2}) {
      Pipeline pipeline = loaded;
      const OwnStream stream(runs_before == 0 ? cudaStreamDefault : cudaStreamNonBlocking);
      const auto run = [&] { pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}, stream); };
      const auto expect_runs = [&](int runs) {
        EXPECT_THAT(y.read(), ElementsAre(100 + runs, 200 + 2 * runs)) << launcher << runs_before;
      };
      for (int at = 0; at < runs_before; ++at) run();
      const CapturedGraph graph(stream, run);
      for (int at = 0; at < 3; ++at) graph.replay();
      expect_runs(runs_before + 3);
      run();
      graph.replay();
      expect_runs(runs_before + 5);

      pipeline.reset(stream);
      graph.replay();
      graph.replay();
      run();
      expect_runs(3);
      Pipeline copy = pipeline;
      EXPECT_THAT(run_on<float>(copy, std::vector{7.0F, 7.0F}), ElementsAre(110, 213));
      graph.replay();
      expect_runs(4);
    }
  }
}

TEST_F(Graphs, CarryHistoryFromAResetBeforeTheCapture) {
  Pipeline pipeline = on_gpu("f32", "cumsum(fir(x, [1, 0, 0, 10], carry=True), carry=True)", "",
                             {.capturable = true});
  const DeviceVector<float> x(std::vector{1.0F, 2.0F});
  const DeviceVector<float> y(2);
  const OwnStream stream;
  const auto run = [&] { pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}, stream); };
  run();
  pipeline.reset();
  const CapturedGraph graph(stream, run);
  for (const auto& expected : {std::vector{1.0F, 3.0F}, {4, 16}, {37, 49}}) {
    graph.replay();
    EXPECT_EQ(y.read(), expected);
  }
}

TEST_F(Graphs, RefuseANodeThatWaitsForItsLength) {
  Pipeline pipeline =
      on_gpu("f32", "sum(kept)", "kept = 'compress(x > 0, x)'", {.capturable = true});
  const DeviceVector<float> x(4);
  const DeviceVector<float> y(1);
  const OwnStream stream;
  const auto run = [&] {
    pipeline.run_into({{"x", x.all()}}, {{"y", device_view(y.data(), {})}}, stream);
  };
  const CapturedGraph graph(stream, [&] { EXPECT_THAT(run, throws_error("\"kept\"")); });
}

}  // namespace
}  // namespace perch::test
