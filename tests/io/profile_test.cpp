#include "io/profile/profile.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/base/text.h"
#include "perch/error.hpp"
#include "planner/plan/costs.h"

namespace perch {
namespace {

using testing::HasSubstr;

// Keeps profile files, calibrated ones too, in a folder of its own.
class ProfileFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* old = std::getenv("PERCH_CACHE_DIR")) old_cache_ = old;
    setenv("PERCH_CACHE_DIR", folder_.c_str(), 1);
  }
  void TearDown() override {
    setenv("PERCH_CACHE_DIR", old_cache_.c_str(), 1);
    std::filesystem::remove_all(folder_);
  }

  static std::string write_at(const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }
  std::string write(const std::string& text) { return write_at(folder_ / "mine.toml", text); }

  std::string refusal(const std::string& text) {
    try {
      (void)find_target(write(text));
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  }

 private:
  std::filesystem::path folder_ = fmt::format("{}perch-profiles-{}", testing::TempDir(), getpid());
  std::string old_cache_;
};

// From the table of technical specifications in NVIDIA's CUDA C++ Programming Guide.
TEST(Profile, LimitsAreNvidias) {
  struct Row {
    int capability, args, shared_kb, threads, blocks;
  };
  const Row rows[] = {
      {13, 256, 16, 1024, 8},      {20, 4096, 48, 1536, 8},     {35, 4096, 48, 2048, 16},
      {50, 4096, 48, 2048, 32},    {60, 4096, 48, 2048, 32},    {70, 32764, 96, 2048, 32},
      {75, 32764, 64, 1024, 16},   {80, 32764, 163, 2048, 32},  {86, 32764, 99, 1536, 16},
      {87, 32764, 163, 1536, 16},  {88, 32764, 99, 1536, 16},   {89, 32764, 99, 1536, 24},
      {90, 32764, 227, 2048, 32},  {100, 32764, 227, 2048, 32}, {103, 32764, 227, 2048, 32},
      {110, 32764, 227, 1536, 24}, {120, 32764, 99, 1536, 24},  {121, 32764, 99, 1536, 24}};
  std::vector<std::string> names{"cpu"};
  for (const Row& row : rows) {
    names.push_back(fmt::format("sm_{}", row.capability));
    const Target target = find_target(names.back());
    SCOPED_TRACE(names.back());
    EXPECT_EQ(target.name, names.back());
    EXPECT_EQ(target.capability, row.capability);
    EXPECT_EQ(target.buildable, row.capability >= 75);
    EXPECT_EQ(target.limits.args_bytes, row.args);
    EXPECT_EQ(target.limits.constant_bytes, 65536);
    EXPECT_EQ(target.limits.shared_bytes, row.shared_kb * 1024);
    EXPECT_EQ(target.limits.threads_per_sm, row.threads);
    EXPECT_EQ(target.limits.blocks_per_sm, row.blocks);
    EXPECT_EQ(target.limits.args_in_shared, row.capability < 20);
    EXPECT_EQ(target.note, "");
  }
  EXPECT_EQ(profile_names(), names);
  EXPECT_FALSE(find_target("cpu").is_gpu);
}

TEST(Profile, CardsAndUnknownArchitectures) {
  EXPECT_EQ(find_target("A100").name, "sm_80");
  EXPECT_EQ(find_target("orin").name, "sm_87");
  EXPECT_EQ(find_target("RTX 4090").name, "sm_89");
  EXPECT_EQ(find_target("sm_90a").name, "sm_90");
  EXPECT_EQ(find_target("8.6").name, "sm_86");
  EXPECT_EQ(find_target("12.0").name, "sm_120");

  const Target unknown = find_target("sm_101");
  EXPECT_EQ(unknown.capability, 101);
  EXPECT_THAT(unknown.note, HasSubstr("nearest, sm_100"));
  EXPECT_FALSE(find_target("sm_91").measured);
  EXPECT_FALSE(find_target("sm_74").buildable);
  for (const char* wrong : {"a1000", "sm_", "sm_9x", "sm_-90", "", "missing.toml"}) {
    EXPECT_THROW((void)find_target(wrong), Error) << wrong;
  }
}

TEST_F(ProfileFiles, WrittenProfilesReadBack) {
  for (const std::string& name : profile_names()) {
    Target target = find_target(name);
    target.card = R"(a "card" \ of mine)";
    const Target read = find_target(write(profile_text(target)));
    EXPECT_EQ(read.card, target.card);
    EXPECT_EQ(read.limits.shared_bytes, target.limits.shared_bytes);
    EXPECT_EQ(read.costs->global_line, target.costs->global_line);
    EXPECT_EQ(profile_text(read), profile_text(target));
  }
}

TEST_F(ProfileFiles, ABaseSuppliesWhatIsLeftOut) {
  const Target target = find_target(write("format = 1\nbase = 'sm_90'\nlimits.args_bytes = 4096"));
  EXPECT_EQ(target.limits.args_bytes, 4096);
  EXPECT_EQ(target.limits.shared_bytes, 227 * 1024);
  EXPECT_FALSE(target.measured);
}

TEST_F(ProfileFiles, AWholeProfileMayLackTheOptionalKeys) {
  const Target target = find_target(PERCH_SOURCE_DIR "/tests/cli/format1/whole_profile.toml");
  EXPECT_EQ(target.costs->lookup, 6);
  EXPECT_EQ(target.costs->axis_warps, 65536);
}

TEST_F(ProfileFiles, FaultsAreNamedAtTheirLine) {
  const std::string head = "format = 1\nbase = 'sm_80'\n";
  EXPECT_THAT(refusal("format = 2"), HasSubstr("format 2"));
  EXPECT_THAT(refusal("format = 1\nbase = 'sm_81'"), HasSubstr("mine.toml:2:"));
  EXPECT_THAT(refusal("format = 1\nname = 'x'"), HasSubstr("capability"));
  EXPECT_THAT(refusal(head + "[cycles]\nl1_mis = 1"), HasSubstr("l1_miss"));
  for (const char* line : {"device.megahertz = 0", "cycles.l1_miss = nan", "launch.threads = 100",
                           "limits.args_bytes = -1", "limits.args_bytes = 64.5", "limits = 3",
                           "costs = 'guessed'", "colour = 1", "launch.most_vectors = 6",
                           "launch.axis_warps = 1.5", "launch.axis_thread_elements = 0"}) {
    EXPECT_THAT(refusal(head + line), HasSubstr("mine.toml:3:")) << line;
  }
}

TEST_F(ProfileFiles, AGpuPrefersItsCalibratedProfile) {
  const std::string path = calibrated_profile_path("NVIDIA A30");
  write_at(path, "format = 1\nbase = 'sm_80'\ncosts = 'measured'\ndevice.multiprocessors = 56");
  EXPECT_EQ(target_for_gpu({"NVIDIA A30", 80}).costs->multiprocessors, 56);
  EXPECT_TRUE(target_for_gpu({"NVIDIA A30", 80}).measured);
  EXPECT_FALSE(target_for_gpu({"NVIDIA A100", 80}).measured);
  EXPECT_THAT(target_for_gpu({"NVIDIA A30", 86}).note, HasSubstr("another architecture"));

  write_at(path, "format = [");
  const Target fallback = target_for_gpu({"NVIDIA A30", 80});
  EXPECT_EQ(fallback.costs->multiprocessors, 108);
  EXPECT_THAT(fallback.note, HasSubstr("is not used"));
}

TEST_F(ProfileFiles, AnInstalledGpuHasItsOwnSizeAndLimits) {
  Card gpu{.name = "new card",
           .capability = 85,
           .memory_megabytes = 3000,
           .multiprocessors = 7,
           .megahertz = 900,
           .peak_gigabytes_per_second = 100,
           .l2_bytes = 1 << 20,
           .limits = {.shared_bytes = 60 * 1024, .threads_per_sm = 1024}};
  const Target target = target_for_gpu(gpu);
  EXPECT_EQ(target.card, "new card");
  EXPECT_THAT(target.note, HasSubstr("borrows"));
  EXPECT_EQ(target.limits.shared_bytes, 60 * 1024);
  EXPECT_EQ(target.limits.threads_per_sm, 1024);
  EXPECT_EQ(target.limits.blocks_per_sm, 16);  // the driver gave none
  EXPECT_EQ(target.costs->memory_megabytes, 3000);
  EXPECT_EQ(target.costs->multiprocessors, 7);
  EXPECT_EQ(target.costs->l2_bytes, 1 << 20);
  EXPECT_THAT(at_own_rates(target).costs->gigabytes_per_second,
              testing::AllOf(testing::Gt(70), testing::Lt(100)));

  // What was measured on a card is better than what its driver says.
  gpu.name = "NVIDIA H200";
  gpu.capability = 90;
  const Target measured = target_for_gpu(gpu);
  EXPECT_TRUE(measured.measured);
  EXPECT_EQ(measured.note, "");
  EXPECT_EQ(measured.costs->multiprocessors, 7);
  EXPECT_EQ(measured.costs->bandwidth_factor, 1);
}

TEST_F(ProfileFiles, AProfileNeverTakesAnothersMemory) {
  EXPECT_GT(find_target("sm_86").costs->memory_megabytes, 0);
  for (const char* file : {"whole_profile.toml", "based_profile.toml"}) {
    const Target stored = find_target(fmt::format(PERCH_SOURCE_DIR "/tests/cli/format1/{}", file));
    EXPECT_EQ(stored.costs->memory_megabytes, 0) << file;
  }
}

}  // namespace
}  // namespace perch
