#include "io/file/file_error.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/base/text.h"
#include "perch/error.hpp"

namespace perch {

void fail_in(const std::string& path, std::string message, std::string help) {
  throw Error(Error::Kind::input, Error::Place{.file = path}, std::move(message), std::move(help));
}

void fail_errno(const std::string& path, const std::string& action) {
  const int code = errno;
  constexpr int wrong_path[] = {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, ENAMETOOLONG, ELOOP, EROFS};
  const bool input = std::count(std::begin(wrong_path), std::end(wrong_path), code) > 0;
  throw Error(input ? Error::Kind::input : Error::Kind::machine, Error::Place{.file = path},
              fmt::format("cannot {}: {}", action, std::generic_category().message(code)));
}

}  // namespace perch
