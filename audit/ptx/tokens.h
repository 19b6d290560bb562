#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/source.h"

namespace perch::ptx {

// The words, strings and signs of PTX, one at a time and without the comments.
class Tokens {
 public:
  explicit Tokens(std::shared_ptr<const SourceFile> source);

  // Empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return next_; }
  [[nodiscard]] bool at_word() const;
  bool accept(std::string_view token);

  // These throw if something else comes next.
  std::string_view take();
  std::string_view word();
  std::int64_t number(std::int64_t most);  // from 0 to that
  void expect(std::string_view token);

  [[noreturn]] void refuse(std::string_view token, std::string message,
                           std::string help = {}) const;
  [[noreturn]] void refuse_next(std::string_view expected) const;

 private:
  void advance();

  std::shared_ptr<const SourceFile> source_;
  std::string_view rest_;
  std::string_view next_;
};

}  // namespace perch::ptx
