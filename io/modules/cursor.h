#pragma once
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace perch::modules {

// A place in a file, for a library that does its reading and writing through callbacks.
struct Cursor {
  explicit Cursor(int file) : descriptor(file) {
    struct stat status {};
    if (::fstat(descriptor, &status) == 0) size = status.st_size;
  }

  std::int64_t seek(std::int64_t offset, int whence) {
    return position = offset + (whence == SEEK_CUR ? position : whence == SEEK_END ? size : 0);
  }

  // These give fewer than `bytes` at the end of the file, or after setting `error`.
  std::int64_t read(void* into, std::int64_t bytes) {
    if (position < 0 || position >= size) return 0;
    return move(::pread, static_cast<char*>(into), std::min(bytes, size - position));
  }

  std::int64_t write(const void* from, std::int64_t bytes) {
    if (from == gap.data()) {
      position += bytes;
    } else {
      bytes = move(::pwrite, static_cast<const char*>(from), bytes);
    }
    size = std::max(size, position);
    return bytes;
  }

  int descriptor;
  std::int64_t position = 0;
  std::int64_t size = 0;
  int error = 0;
  // Stands for elements that are written later: writing it only leaves room for them.
  std::vector<char> gap;

 private:
  template <class Call, class Byte>
  std::int64_t move(Call call, Byte* data, std::int64_t bytes) {
    std::int64_t done = 0;
    while (done < bytes) {
      const ssize_t count = call(descriptor, data + done, bytes - done, position + done);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) error = errno;
      if (count <= 0) break;
      done += count;
    }
    position += done;
    return done;
  }
};

}  // namespace perch::modules
