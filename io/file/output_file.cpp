#include "io/file/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <utility>

#include "core/base/system/descriptors.h"
#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/input_file.h"

namespace perch {
namespace {

std::string folder_of(const std::string& target) { return target.substr(0, target.rfind('/') + 1); }

std::string fresh_name_beside(const std::string& target) {
  static std::atomic<int> made;
  return fmt::format("{}.perch-{}-{}-{}.tmp", folder_of(target), ::getpid(),
                     std::chrono::system_clock::now().time_since_epoch().count(), made++);
}

std::string link_to(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

}  // namespace

bool is_standard_output(std::string_view path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1";
}

bool is_device_or_pipe(const std::string& path) {
  // These may lead to a regular file, but to one that the shell has opened for us.
  if (is_standard_output(path) || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
      path.starts_with("/proc/self/fd/")) {
    return true;
  }
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

std::filesystem::path without_links(const std::filesystem::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  std::deque<std::filesystem::path> parts(whole.begin(), whole.end());
  std::filesystem::path done = "/";
  for (int links = 0; !parts.empty();) {
    const std::filesystem::path part = parts.front();
    parts.pop_front();
    if (part.empty() || part == ".") continue;
    done = part == ".." ? done.parent_path() : done / part;
    const std::filesystem::path target = std::filesystem::read_symlink(done, error);
    if (error || ++links > most_links) continue;
    done = done.parent_path();
    parts.insert(parts.begin(), target.begin(), target.end());
  }
  return done;
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  reserve_standard_descriptors();
  if (is_device_or_pipe(path_)) {
    descriptor_ = is_standard_output(path_)
                      ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                      : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail_errno(path_, "open the file");
    return;
  }
  target_ = without_links(path_);  // so that a commit keeps them
  struct stat old {};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (path_.ends_with('/') || (exists && S_ISDIR(old.st_mode))) {
    fail_in(path_, "cannot write the file: it is a folder");
  }
  if (exists ? ::access(target_.c_str(), W_OK) != 0 : errno != ENOENT) {
    fail_errno(path_, "write the file");
  }
  create_temporary();
  if (exists) ::fchmod(descriptor_, old.st_mode & 0777U);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::create_temporary() {
  // A file with no name leaves nothing behind when the process is killed.
  descriptor_ = ::open(folder_of(target_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) {
    if (::access(link_to(descriptor_).c_str(), F_OK) == 0) return;
    ::close(descriptor_);
  }
  const std::string& name = temporary_.emplace(fresh_name_beside(target_)).path();
  descriptor_ = ::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_errno(path_, "write the file");
}

void OutputFile::start_from_old() {
  if (std::exchange(has_started_, true) || ::access(target_.c_str(), F_OK) != 0) return;
  const InputFile old(target_);
  // HDF5 takes this lock to write. What that program wrote after the copy would be lost.
  if (::flock(old.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail_in(path_, "another program has the file open for writing", "close it there first.");
  }
  constexpr std::size_t most_at_once = 1 << 26;
  // Some file systems share the blocks rather than copy them.
  for (ssize_t count = 1; count != 0;) {
    check_for_stop();
    count = ::copy_file_range(old.descriptor(), nullptr, descriptor_, nullptr, most_at_once, 0);
    if (count < 0 && errno != EINTR) fail_errno(path_, "copy the file");
  }
}

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t most_at_once = 1 << 26;
  while (!bytes.empty()) {
    check_for_stop();
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), most_at_once));
    if (count < 0 && errno != EINTR) fail_errno(path_, "write the file");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::write_at(std::size_t offset, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail_errno(path_, "write the file");
    if (count > 0) done += count;
  }
}

void OutputFile::join(std::string temporary) {
  if (temporary_ && temporary_->path() == temporary) return;
  close();
  descriptor_ =
      ::open(temporary_.emplace(std::move(temporary)).path().c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_errno(path_, "reach the file that the first rank writes");
}

std::string OutputFile::share() {
  if (target_.empty()) return "";
  if (!temporary_) {
    const std::string& name = temporary_.emplace(fresh_name_beside(target_)).path();
    const std::string unnamed = link_to(descriptor_);
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_errno(path_, "write the file");
    }
  }
  return temporary_->path();
}

void OutputFile::close() {
  if (descriptor_ < 0) return;
  static_cast<void>(share());
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_errno(path_, "write the file");
}

void OutputFile::commit() {
  OutputFile* const self[] = {this};
  commit(self);
}

void OutputFile::commit(std::span<OutputFile* const> files) {
  for (OutputFile* file : files) file->close();
  for (OutputFile* file : files) {
    if (file->target_.empty()) continue;
    if (std::rename(file->temporary_->path().c_str(), file->target_.c_str()) != 0) {
      fail_errno(file->path_, "replace the file");
    }
    file->temporary_.reset();
  }
}

}  // namespace perch
