#include "runtime/streaming/host_memory.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace perch::test {
namespace {

// The kernel's files of a machine with 1,024,000 bytes free.
class HostMemory : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(root_.data()), nullptr);
    put("proc/meminfo", "MemTotal: 4000 kB\nMemFree: 10 kB\nMemAvailable: 1000 kB\n");
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void put(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  [[nodiscard]] std::int64_t free_bytes() const { return streaming::free_host_memory(root_); }

 private:
  std::string root_ = testing::TempDir() + "perch-XXXXXX";
};

TEST_F(HostMemory, TakesTheTightestGroupAboveTheProcess) {
  EXPECT_EQ(free_bytes(), 1'024'000);
  put("proc/self/cgroup", "0::/job/step\n");
  put("proc/self/mountinfo", "30 24 0:26 / /groups rw shared:4 - cgroup2 cgroup2 rw\n");
  put("groups/job/step/memory.max", "max\n");
  put("groups/other/memory.max", "1\n");
  EXPECT_EQ(free_bytes(), 1'024'000);
  put("groups/job/memory.max", "9000\n");
  EXPECT_EQ(free_bytes(), 9000);
  put("groups/job/step/memory.max", "8000\n");
  EXPECT_EQ(free_bytes(), 8000);

  put("groups/job/memory.current", "8500\n");
  put("groups/job/memory.stat", "anon 3000\ninactive_file 5000\nactive_file 500\n");
  EXPECT_EQ(free_bytes(), 6000);
  put("groups/job/memory.current", "99999\n");
  EXPECT_EQ(free_bytes(), 0);
}

TEST_F(HostMemory, ReadsVersionOneWhereAContainerMountsPartOfIt) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/elsewhere\n4:memory:/box/task\n0::/\n");
  put("proc/self/mountinfo",
      "37 36 0:33 /box /groups/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
      "40 36 0:36 /box /groups/memory rw - cgroup cgroup rw,memory\n");
  put("groups/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("groups/memory/task/memory.limit_in_bytes", "7000\n");
  put("groups/memory/task/memory.usage_in_bytes", "3000\n");
  put("groups/memory/task/memory.stat", "inactive_file 1\ntotal_inactive_file 2000\n");
  EXPECT_EQ(free_bytes(), 6000);
}

}  // namespace
}  // namespace perch::test
