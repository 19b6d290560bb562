#include "backends/cuda/compile/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/source.h"
#include "core/base/system/descriptors.h"
#include "core/base/text.h"
#include "core/base/types/types.h"

namespace perch::cuda {
namespace {

// An entry is these parts: the format's name, the checksum of the rest, the key, the value.
constexpr std::string_view entry_format = "perch kernel 1";
constexpr std::string_view entry_suffix = ".kernel";
constexpr std::string_view draft_suffix = ".kernel.XXXXXX";
constexpr std::size_t digest_length = 16;
constexpr std::time_t abandoned_after_seconds = 3600;

// It need not resist collisions, because an entry holds its whole key.
std::string digest(std::string_view bytes) {
  return fmt::format("{:0{}x}", XXH64(bytes.data(), bytes.size(), 0), digest_length);
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  operator int() const { return number_; }

 private:
  int number_;
};

struct CacheFile {
  std::string path;
  bool draft = false;  // being written, or left by a process that died
  std::int64_t bytes = 0;
  std::pair<std::time_t, long> used;
};

std::vector<CacheFile> list_files(const std::string& directory) {
  std::vector<CacheFile> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(directory.c_str()), closedir);
  while (const dirent* item = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = item->d_name;
    if (name.find_first_not_of("0123456789abcdef") != digest_length) continue;
    const std::string_view suffix = name.substr(digest_length);
    const bool draft = suffix.size() == draft_suffix.size() && suffix.starts_with(entry_suffix);
    struct stat status {};
    if ((draft || suffix == entry_suffix) &&
        fstatat(dirfd(folder.get()), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      files.push_back({fmt::format("{}/{}", directory, name),
                       draft,
                       status.st_size,
                       {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
    }
  }
  return files;
}

void add_to(DiskCache::Usage& usage, const CacheFile& file) {
  usage.entries += file.draft ? 0 : 1;
  usage.bytes += file.bytes;
}

// Any failure shows when a file is made there.
void make_private_directories(const std::string& directory) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = directory.find('/', end + 1);
    mkdir(directory.substr(0, end).c_str(), S_IRWXU);
  }
}

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

}  // namespace

void append_part(std::string& whole, std::string_view part) {
  const Word length = part.size();
  whole.append(reinterpret_cast<const char*>(&length), sizeof length).append(part);
}

std::string_view take_part(std::string_view& whole) {
  Word length = 0;
  whole.remove_prefix(whole.copy(reinterpret_cast<char*>(&length), sizeof length));
  const std::string_view part = whole.substr(0, length);
  whole.remove_prefix(part.size());
  return part;
}

std::string DiskCache::default_directory() {
  for (const auto& [variable, below] : {std::pair{"PERCH_CACHE_DIR", ""},
                                        {"XDG_CACHE_HOME", "/perch"},
                                        {"HOME", "/.cache/perch"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fmt::format("{}{}", value, below);
  }
  return {};
}

DiskCache::DiskCache(std::string directory, Usage limit)
    : directory_(std::move(directory)), limit_(limit) {}

std::string DiskCache::path_of(std::string_view key) const {
  return fmt::format("{}/{}{}", directory_, digest(key), entry_suffix);
}

std::optional<std::string> DiskCache::read(std::string_view key) const {
  if (directory_.empty()) return std::nullopt;
  const Descriptor file(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ||
      status.st_size > limit_.bytes) {
    return std::nullopt;
  }
  std::string bytes(status.st_size, '\0');
  if (::read(file, bytes.data(), bytes.size()) != status.st_size) return std::nullopt;

  std::string_view rest = bytes;
  if (take_part(rest) != entry_format) return std::nullopt;
  const std::string_view checksum = take_part(rest);
  if (checksum != digest(rest) || take_part(rest) != key) return std::nullopt;
  futimens(file, nullptr);
  return std::string(take_part(rest));
}

void DiskCache::write(std::string_view key, std::string_view value) const {
  if (directory_.empty()) fail_machine("neither PERCH_CACHE_DIR nor HOME names a kernel cache");
  std::string body;
  append_part(body, key);
  append_part(body, value);
  std::string head;
  append_part(head, entry_format);
  append_part(head, digest(body));

  reserve_standard_descriptors();
  make_private_directories(directory_);
  std::string draft = fmt::format("{}/{}{}", directory_, digest(key), draft_suffix);
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file < 0 || !write_all(file, head) || !write_all(file, body) ||
      rename(draft.c_str(), path_of(key).c_str()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    if (file >= 0) unlink(draft.c_str());
    fail_machine(fmt::format("cannot write to the kernel cache {}: {}", quote(directory_), cause));
  }
  evict();
}

void DiskCache::evict() const {
  std::vector<CacheFile> files = list_files(directory_);
  std::sort(files.begin(), files.end(),
            [](const CacheFile& a, const CacheFile& b) { return a.used > b.used; });
  const std::time_t abandoned = std::time(nullptr) - abandoned_after_seconds;
  Usage kept;
  for (const CacheFile& file : files) {
    add_to(kept, file);
    const bool over = kept.entries > limit_.entries || kept.bytes > limit_.bytes;
    if (file.draft ? file.used.first < abandoned : over) unlink(file.path.c_str());
  }
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const CacheFile& file : list_files(directory_)) add_to(usage, file);
  return usage;
}

DiskCache::Usage DiskCache::clear() const {
  Usage removed;
  for (const CacheFile& file : list_files(directory_)) {
    if (unlink(file.path.c_str()) == 0) {
      add_to(removed, file);
    } else if (errno != ENOENT) {
      const std::string cause = std::generic_category().message(errno);
      fail_machine(fmt::format("cannot remove {}: {}", quote(file.path), cause));
    }
  }
  return removed;
}

}  // namespace perch::cuda
