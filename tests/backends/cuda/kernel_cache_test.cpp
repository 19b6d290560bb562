#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

#include "backends/cuda/compile/compiler.h"
#include "backends/cuda/compile/nvrtc.h"
#include "perch/error.hpp"

namespace perch::cuda {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class KernelCache : public testing::Test {
 protected:
  KernelCache() {
    std::string pattern = testing::TempDir() + "perch-cache-XXXXXX";
    root = mkdtemp(pattern.data());
    folder = root / "made" / "here";
  }
  ~KernelCache() override { fs::remove_all(root); }

  [[nodiscard]] DiskCache disk() const { return DiskCache(folder); }
  [[nodiscard]] fs::path only_file() const { return fs::directory_iterator(folder)->path(); }

  // How many compilations a new process would need for `request`.
  [[nodiscard]] std::int64_t compilations_for(const CompileRequest& request) const {
    Compiler compiler(disk());
    EXPECT_THAT(compiler.compile(request)->cubin, testing::StartsWith("\177ELF"));
    return compiler.compilations();
  }

  fs::path root;
  fs::path folder;
};

class CompiledKernels : public KernelCache {
 protected:
  void SetUp() override {
    if (!has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  }

  static CompileRequest kernel(const std::string& formula = "x[0] * x[1] + 1") {
    return {.source = "extern \"C\" __global__ void k0(float* x) { x[0] = " + formula + "; }"};
  }
};

TEST_F(KernelCache, GivesBackAnyBytesUnderTheirKeyOnly) {
  const std::string value("a\0b\377", 4);
  disk().write("key", value);
  EXPECT_EQ(disk().read("key"), value);
  EXPECT_EQ(disk().read("other"), std::nullopt);
}

TEST_F(KernelCache, NoticesEveryCutAndEveryAlteredByte) {
  disk().write("key", "value");
  const auto size = fs::file_size(only_file());
  for (std::uintmax_t at = 0; at < size; ++at) {
    disk().write("key", "value");
    fs::resize_file(only_file(), at);
    EXPECT_EQ(disk().read("key"), std::nullopt) << "cut to " << at;

    disk().write("key", "value");
    std::fstream file(only_file(), std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(static_cast<std::streamoff>(at)).get();
    file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte ^ 0x10)).flush();
    EXPECT_EQ(disk().read("key"), std::nullopt) << "altered at " << at;
  }
}

TEST_F(KernelCache, IsPrivateAndTrustsNothingThatOthersCouldWrite) {
  disk().write("key", "value");
  EXPECT_EQ(fs::status(folder).permissions() & fs::perms::all, fs::perms::owner_all);
  EXPECT_EQ(fs::status(only_file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(only_file(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(disk().read("key"), std::nullopt);
}

TEST_F(KernelCache, DropsWhatWasLongestUnused) {
  const DiskCache small(folder, {.entries = 100, .bytes = 2500});
  const std::string value(1000, 'v');
  small.write("used", value);
  small.write("unused", value);
  for (const auto& file : fs::directory_iterator(folder)) {
    fs::last_write_time(file, file.last_write_time() - std::chrono::minutes(1));
  }
  EXPECT_TRUE(small.read("used"));
  small.write("new", value);
  EXPECT_TRUE(small.read("used"));
  EXPECT_TRUE(small.read("new"));
  EXPECT_FALSE(small.read("unused"));
  EXPECT_LE(small.usage().bytes, 2500);
}

TEST_F(KernelCache, ClearsItsEntriesAndNoOtherFile) {
  disk().write("a", "1");
  disk().write("b", "2");
  std::ofstream(folder / "notes.kernel") << "mine";
  EXPECT_EQ(disk().usage().entries, 2);
  EXPECT_EQ(disk().clear().entries, 2);
  EXPECT_EQ(only_file().filename(), "notes.kernel");
}

TEST_F(KernelCache, ReadersSeeOnlyWholeEntriesWhileOthersWrite) {
  const std::string value(100'000, 'v');
  disk().write("key", value);
  std::vector<std::jthread> users;
  users.reserve(8);
  for (int user = 0; user < 8; ++user) {
    users.emplace_back([&] {
      for (int round = 0; round < 10; ++round) {
        disk().write("key", value);
        EXPECT_TRUE(disk().read("key") == value);
      }
    });
  }
  users.clear();
  EXPECT_EQ(disk().usage().entries, 1);
}

TEST_F(KernelCache, WarnsOnceAndRemembersInMemoryWithoutADirectory) {
  std::ofstream(root / "made") << "a file where the directory should be";
  Compiler compiler(disk());
  std::vector<std::string> warnings;
  for (const char* key : {"a", "b", "a"}) {
    const auto build = [&] { return Binary{.cubin = key}; };
    const auto warn = [&](const std::string& text) { warnings.push_back(text); };
    EXPECT_EQ(compiler.remember(key, build, warn)->cubin, key);
  }
  EXPECT_EQ(compiler.compilations(), 2);
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr(folder.string())));
}

TEST_F(CompiledKernels, AreFoundAgainAndRebuiltWhenDamaged) {
  EXPECT_EQ(compilations_for(kernel()), 1);
  EXPECT_EQ(compilations_for(kernel()), 0);
  EXPECT_THAT(Compiler(disk()).compile(kernel())->report, HasSubstr("registers"));
  fs::resize_file(only_file(), fs::file_size(only_file()) / 2);
  EXPECT_EQ(compilations_for(kernel()), 1);
  EXPECT_EQ(compilations_for(kernel()), 0);
}

TEST_F(CompiledKernels, DifferBySourceArchitectureAndOptions) {
  CompileRequest request = kernel();
  EXPECT_THAT(Compiler(disk()).compile(request)->ptx, Not(HasSubstr("fma.")));
  EXPECT_EQ(compilations_for(kernel("x[0] * x[1] - 1")), 1);
  request.fast_math = true;
  EXPECT_EQ(compilations_for(request), 1);
  EXPECT_THAT(Compiler(disk()).compile(request)->ptx, HasSubstr("fma."));
  request.capability = 75;
  EXPECT_EQ(compilations_for(request), 1);
}

TEST_F(CompiledKernels, OfAnotherEngineVersionAreNotUsed) {
  std::string older = cache_key(kernel());
  const std::string version = "perch " PERCH_VERSION;
  ASSERT_THAT(older, HasSubstr(version));
  older.replace(older.find(version), version.size(), "perch 0.0.1");
  (void)Compiler(disk()).remember(older, [] { return Binary{.cubin = "stale"}; }, {});
  EXPECT_EQ(compilations_for(kernel()), 1);
}

TEST_F(CompiledKernels, ReportTheCompilersWordsOnFailure) {
  EXPECT_THAT([&] { (void)compilations_for(kernel("missing")); },
              testing::ThrowsMessage<Error>(HasSubstr("\"missing\" is undefined")));
  EXPECT_EQ(disk().usage().entries, 0);
}

}  // namespace
}  // namespace perch::cuda
