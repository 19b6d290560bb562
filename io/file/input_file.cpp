#include "io/file/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "core/base/system/descriptors.h"
#include "core/base/system/stop.h"
#include "io/file/file_error.h"

namespace perch {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  reserve_standard_descriptors();
  descriptor_ = path_ == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_errno(path_, "open the file");
  struct stat status {};
  if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    unread_ = status.st_size - ::lseek(descriptor_, 0, SEEK_CUR);
  }
}

InputFile::InputFile(std::string name, std::string bytes)
    : path_(std::move(name)), unread_(0), ahead_(std::move(bytes)) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<std::int64_t> InputFile::remaining() const {
  if (!unread_) return std::nullopt;
  return std::max<std::int64_t>(*unread_, 0) + static_cast<std::int64_t>(ahead_.size());
}

std::size_t InputFile::read_unbuffered(char* destination, std::size_t bytes) {
  std::size_t done = 0;
  while (descriptor_ >= 0 && done < bytes) {
    if (!unread_) check_for_stop();  // a pipe may never end
    const ssize_t count = ::read(descriptor_, destination + done, bytes - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_errno(path_, "read the file");
    if (count > 0) done += count;
  }
  if (unread_) *unread_ -= static_cast<std::int64_t>(done);
  return done;
}

std::string_view InputFile::peek(std::size_t bytes) {
  if (const std::size_t held = ahead_.size(); held < bytes) {
    ahead_.resize(bytes);
    ahead_.resize(held + read_unbuffered(ahead_.data() + held, bytes - held));
  }
  return std::string_view(ahead_).substr(0, bytes);
}

std::size_t InputFile::read(void* destination, std::size_t bytes) {
  auto* const start = static_cast<char*>(destination);
  const std::size_t held = ahead_.copy(start, bytes);
  ahead_.erase(0, held);
  return held + read_unbuffered(start + held, bytes - held);
}

std::int64_t InputFile::skip(std::int64_t bytes) {
  if (const std::optional<std::int64_t> start = position(); start && bytes > 0) {
    const std::int64_t left = remaining().value_or(0);
    bytes = std::min(bytes, left);
    ::lseek(descriptor_, *start + bytes, SEEK_SET);
    ahead_.clear();
    unread_ = left - bytes;
    return bytes;
  }
  std::string block(std::min<std::int64_t>(bytes, 1 << 16), '\0');
  std::int64_t done = 0;
  while (const std::size_t count = read(block.data(), std::min(bytes - done, std::ssize(block)))) {
    done += static_cast<std::int64_t>(count);
  }
  return done;
}

bool InputFile::ends_within(std::int64_t bytes) {
  constexpr std::size_t step = 1 << 20;
  while (!unread_ && std::ssize(ahead_) < bytes) {
    const std::size_t wanted = ahead_.size() + step;
    if (peek(wanted).size() < wanted) unread_ = 0;
  }
  return unread_.has_value();
}

std::optional<std::int64_t> InputFile::position() const {
  const off_t offset = unread_ ? ::lseek(descriptor_, 0, SEEK_CUR) : -1;
  if (offset < 0) return std::nullopt;
  return offset - std::ssize(ahead_);
}

std::size_t InputFile::read_at(std::int64_t offset, void* destination, std::size_t bytes) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t count = ::pread(descriptor_, static_cast<char*>(destination) + done, bytes - done,
                                  offset + static_cast<off_t>(done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_errno(path_, "read the file");
    if (count > 0) done += count;
  }
  return done;
}

std::string InputFile::read_rest() {
  auto wanted = static_cast<std::size_t>(remaining().value_or(1 << 16)) + 1;
  while (peek(wanted).size() == wanted) wanted *= 2;
  return std::exchange(ahead_, {});
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::string whole = std::filesystem::absolute(path, error);
  return error ? path : whole;
}

}  // namespace perch
