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

// Wrong input that arrays of other shapes might have suited, where Perch assumed their shapes.
class ShapeError : public Error {
 public:
  using Error::Error;
};
[[noreturn]] void fail_shape(std::string message, std::string help = {});

// Throws `error` again, at `span` unless it already has a place.
[[noreturn]] void rethrow_at(const Span& span, const Error& error);
// Throws an error of the same class, kind and help.
[[noreturn]] void rethrow_as(const Error& error, Error::Place place, std::string message);

}  // namespace perch
