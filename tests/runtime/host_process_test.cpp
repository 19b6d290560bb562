// Perch in a program that stops a run, or forks during one.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <numeric>
#include <thread>

#include "backends/cpu/run/algorithms.h"
#include "backends/cpu/run/compact.h"
#include "core/base/system/process.h"
#include "core/base/system/stop.h"
#include "ops/builtin.h"
#include "tests/runtime/pipelines.h"

namespace perch::test {
namespace {

// Does `work` in a scope that has already been told to stop, and says whether it noticed.
bool notices_a_stop(const std::function<void()>& work) {
  const std::function<bool()> always = [] { return true; };
  const StopScope scope(always);
  StopScope::current()->poll();
  std::this_thread::sleep_for(StopScope::interval);
  try {
    work();
  } catch (const Error& error) {
    return error.kind() == Error::Kind::stopped;
  }
  return false;
}

// Forks while another thread is inside `hold`, at the call of its argument.
bool child_succeeds(const std::function<void(const std::function<void()>&)>& hold,
                    const std::function<bool()>& in_child) {
  std::promise<void> holding;
  const std::jthread holder([&] {
    hold([&] {
      holding.set_value();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    });
  });
  holding.get_future().wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(in_child() ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

constexpr const char* cube = "sum(x[:, None, None] * x[None, :, None] * x[None, None, :])";

TEST(Stop, EndsAnEndlessRunAndLeavesThePipelineUsable) {
  for (const int threads : {1, 3}) {
    int questions = 0;
    const auto caller = std::this_thread::get_id();
    Pipeline pipeline = of_x(cube, "", {.threads = threads, .should_stop = [&] {
                                          EXPECT_EQ(std::this_thread::get_id(), caller);
                                          return ++questions == 2;
                                        }});
    EXPECT_REFUSED(y_of(pipeline, Floats(50'000, 1)), "the run was stopped");
    EXPECT_EQ(y_of(pipeline, {1, 2, 3}), Floats{216});
    EXPECT_EQ(questions, 2);
  }
}

TEST(Stop, PassesOnWhatTheHookThrows) {
  Pipeline pipeline = of_x(cube, "", {.should_stop = []() -> bool { throw std::range_error(""); }});
  EXPECT_THROW(y_of(pipeline, Floats(50'000, 1)), std::range_error);
}

TEST(Stop, ReachesScansSortsAndCompress) {
  constexpr std::int64_t count = 3 << 20;
  std::vector<std::uint32_t> in(count);
  std::vector<std::uint32_t> out(count);
  std::iota(in.begin(), in.end(), 0);
  cpu::Scheduler scheduler(1);
  cpu::Memory scratch;
  for (const std::int64_t length : {count, std::int64_t{8}}) {
    const cpu::Rows rows{in.data(), out.data(), Type::f32, count / length, length};
    EXPECT_TRUE(notices_a_stop([&] { cpu::scan_each(rows, Combiner::sum, scheduler); }));
    EXPECT_TRUE(notices_a_stop([&] { cpu::sort_each(rows, scratch, scheduler); }));
  }
  const std::vector<std::uint8_t> mask(count, 1);
  EXPECT_TRUE(notices_a_stop([&] { cpu::compact(out.data(), in.data(), mask.data(), 4, count); }));
}

// The host computes the shorter table, and a setup step the longer. Only the calling thread asks
// whether to stop, so it gets no helpers, which could finish the work before it does.
TEST(Stop, LeavesNoHalfMadeTable) {
  for (const int size : {4'000, 1'000'000}) {
    Pipeline pipeline = of_x("x + t[i32(x)]",
                             "[uniforms]\nk = {value = 1.0, changes = 'rarely'}\n"
                             "[tables]\nt = {type = 'f32', expr = 'i * k', size = " +
                                 std::to_string(size) + "}",
                             {.threads = 1});
    const auto last = static_cast<float>(size - 1);
    EXPECT_EQ(y_of(pipeline, {1, last}), (Floats{2, 2 * last}));
    pipeline.set("k", 2.0);
    EXPECT_TRUE(notices_a_stop([&] { y_of(pipeline, {1, last}); }));
    pipeline.set("k", 1.0);
    EXPECT_EQ(y_of(pipeline, {1, last}), (Floats{2, 2 * last}));
  }
}

TEST(Stop, ReachesTheReadingAndWritingOfFiles) {
  const Array image(Type::u8, {1000, 100});
  std::fill_n(static_cast<std::uint8_t*>(image.view().data), image.size(), 7);
  for (const char* extension : {".csv", ".png"}) {
    const std::string path =
        testing::TempDir() + "perch-stop-" + std::to_string(getpid()) + extension;
    EXPECT_TRUE(notices_a_stop([&] { write_array(path, image.view()); })) << extension;
    EXPECT_FALSE(std::filesystem::exists(path));
    write_array(path, image.view());
    EXPECT_TRUE(notices_a_stop([&] { static_cast<void>(read_array(path)); })) << extension;
    std::filesystem::remove(path);
  }
}

TEST(Fork, AChildPlansThoughAnotherThreadWasPlanning) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "another thread may hold a lock of the sanitizer at the fork";
#endif
  std::function<void()> while_planning;
  const auto ops = std::make_shared<Registry>(*builtin_ops());
  ops->add({.name = "pause", .parameters = {{"x"}}, .body = [&](const Call& call) {
              if (while_planning) std::exchange(while_planning, nullptr)();
              return call["x"];
            }});
  Pipeline pipeline = of_x("pause(x) + 1", "", {.threads = 1, .ops = ops});
  Pipeline copy = pipeline;
  const auto plan = [&](const std::function<void()>& pause) {
    while_planning = pause;
    y_of(pipeline, {1});
  };
  EXPECT_TRUE(child_succeeds(plan, [&] { return y_of(copy, {2}) == Floats{3}; }));
}

TEST(Fork, AChildFindsAStaticWhole) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "another thread may hold a lock of the sanitizer at the fork";
#endif
  static std::function<void()> while_making;
  const auto value = [] {
    return made_once([] {
      while_making();
      return 7;
    });
  };
  const auto make = [&](const std::function<void()>& pause) {
    while_making = pause;
    value();
  };
  EXPECT_TRUE(child_succeeds(make, [&] { return value() == 7; }));
}

}  // namespace
}  // namespace perch::test
