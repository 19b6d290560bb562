#pragma once
#include <memory>
#include <string>

#include "perch/error.hpp"

namespace perch {

struct SourceFile {
  std::string name;
  std::string text;  // UTF-8
};

// Bytes of a source file. A span with no file stands for something built in code.
struct Span {
  std::shared_ptr<const SourceFile> file;
  std::size_t offset = 0;
  std::size_t length = 0;
};

[[nodiscard]] Error::Place place_of(const Span& span);

// These throw Error: `fail` for wrong input, `fail_machine` when the input is not to blame.
[[noreturn]] void fail(std::string message, std::string help = {});
[[noreturn]] void fail(const Span& span, std::string message, std::string help = {});
[[noreturn]] void fail_machine(std::string message, std::string help = {});

// Throws `error` again, at `span` unless it already has a place.
[[noreturn]] void rethrow_at(const Span& span, const Error& error);

}  // namespace perch
