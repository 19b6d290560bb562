#include "backends/cuda/export/nvcc.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "backends/cuda/compile/toolkit_files.h"
#include "core/base/source.h"
#include "core/base/system/descriptors.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

[[noreturn]] void fail_system(std::string_view action, int code = errno) {
  fail_machine(fmt::format("cannot {}: {}", action, std::generic_category().message(code)));
}

class BuildFolder {
 public:
  BuildFolder() {
    const char* parent = std::getenv("TMPDIR");
    path_ = fmt::format("{}/perch-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp");
    if (mkdtemp(path_.data()) == nullptr) fail_system("make a temporary folder for nvcc");
  }
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;
  ~BuildFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string file(std::string_view name) const {
    return fmt::format("{}/{}", path_, name);
  }
  [[nodiscard]] std::string contents(std::string_view name) const {
    std::ifstream stream(file(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

 private:
  std::string path_;
};

// Whether it succeeded, as far as a program that ignores SIGCHLD lets one know.
bool run_program(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t at = 0; at < command.size(); ++at) words[at] = command[at].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int refusal = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (refusal != 0) fail_system(fmt::format("start {}", command[0]), refusal);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

Binary run_nvcc(std::vector<std::string> command, const std::string& source) {
  const BuildFolder folder;
  reserve_standard_descriptors();
  if (!(std::ofstream(folder.file("pipeline.cu"), std::ios::binary) << source).flush()) {
    fail_system("write the source for nvcc");
  }
  command.insert(command.end(), {folder.file("pipeline.cu"), "-o", folder.file("pipeline.so")});
  const bool built = run_program(std::move(command), folder.file("log"));
  Binary binary{.cubin = folder.contents("pipeline.so"), .report = folder.contents("log")};
  if (!built || binary.cubin.empty()) {
    fail_machine(fmt::format("nvcc cannot build the pipeline\n{}", binary.report));
  }
  return binary;
}

}  // namespace

std::string find_nvcc() { return find_program("nvcc"); }

std::shared_ptr<const Binary> build_shared_object(const CompileRequest& request, Compiler& compiler,
                                                  const Warn& warn) {
  const std::string nvcc = find_nvcc();
  if (nvcc.empty()) {
    fail_machine("the Thrust launcher needs nvcc, which was not found",
                 "install the CUDA Toolkit, point CUDA_HOME at it, or use the launcher nvrtc.");
  }
  const std::vector<std::string> command{
      nvcc,
      "-std=c++17",
      "-O1",
      "-shared",
      fmt::format("-gencode=arch=compute_{},code=sm_{}", request.capability, request.capability),
      request.fast_math ? "--fmad=true" : "--fmad=false",
      "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off"};
  const std::string key = fmt::format("{}{}\n{}\n{}", "perch " PERCH_VERSION "\n",
                                      file_identity(nvcc), join(command, " "), request.source);
  return compiler.remember(
      key, [&] { return run_nvcc(command, request.source); }, warn);
}

std::string ptx_of_file(const std::string& path, int capability,
                        const std::vector<std::string>& flags) {
  const std::string nvcc = find_nvcc();
  if (nvcc.empty()) {
    fail(fmt::format("reading {} needs nvcc, which was not found", quote(path)),
         "install the CUDA Toolkit, point CUDA_HOME at it, or give the PTX from nvcc -ptx "
         "-lineinfo.");
  }
  const BuildFolder folder;
  reserve_standard_descriptors();
  // nvcc hands the name of its input to a shell, so it gets the user's only in an #include.
  const std::string whole = std::filesystem::absolute(path);
  if (whole.find_first_of("\"\\\n\r") != std::string::npos) {
    fail(fmt::format("nvcc cannot read {}: its path has a quote, a backslash or a line end",
                     quote(path)));
  }
  if (!(std::ofstream(folder.file("all.cu")) << "#include \"" << whole << "\"\n").flush()) {
    fail_system("write the source for nvcc");
  }
  std::vector<std::string> command{nvcc, "-ptx", "-lineinfo", "-o", folder.file("ptx")};
  bool names_arch = false;
  for (const std::string& flag : flags) {
    for (const char* start : {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}) {
      names_arch |= flag.starts_with(start);
    }
    command.push_back(flag);
  }
  if (!names_arch) command.push_back(fmt::format("-arch=sm_{}", capability));
  command.push_back(folder.file("all.cu"));
  const bool built = run_program(std::move(command), folder.file("log"));
  std::string ptx = folder.contents("ptx");
  if (!built || ptx.empty()) {
    std::string log = folder.contents("log");
    log.erase(log.find_last_not_of('\n') + 1);
    fail(fmt::format("nvcc cannot compile {}\n{}", quote(path), log),
         "flags for nvcc go last, as in -- -Iinclude -DSIZE=64.");
  }
  return ptx;
}

void* load_shared_object(const Binary& binary) {
  static ForkSafeMutex mutex;
  auto& handles = made_once([] { return std::map<std::string, void*>(); });
  const std::lock_guard lock(mutex);
  const std::string& bytes = binary.cubin;
  void*& handle = handles[bytes];
  if (handle != nullptr) return handle;

  // The file stays open, because the loader would take another of the same name for this one.
  reserve_standard_descriptors();
  const int file = memfd_create("perch-pipeline", MFD_CLOEXEC);
  if (file < 0) fail_system("load the pipeline that nvcc built");
  if (write(file, bytes.data(), bytes.size()) == std::ssize(bytes)) {
    handle = dlopen(fmt::format("/proc/self/fd/{}", file).c_str(), RTLD_NOW);
  }
  if (handle != nullptr) return handle;
  close(file);
  const char* cause = dlerror();
  fail_machine(
      fmt::format("cannot load the pipeline that nvcc built: {}", cause ? cause : "out of memory"));
}

}  // namespace perch::cuda
