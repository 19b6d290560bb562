#include "audit/ptx/tokens.h"

#include <algorithm>
#include <utility>

#include "audit/ptx/module.h"
#include "core/base/text.h"

namespace perch::ptx {
namespace {

bool is_in_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || c == '.' ||
         c == '%' || c == '_' || c == '$';
}

bool starts_word(std::string_view text) {
  if (text.size() > 1 && text[0] == '-') return text[1] >= '0' && text[1] <= '9';
  return !text.empty() && is_in_word(text[0]);
}

}  // namespace

Tokens::Tokens(std::shared_ptr<const SourceFile> source)
    : source_(std::move(source)), rest_(source_->text) {
  advance();
}

void Tokens::advance() {
  const auto length_through = [&](std::string_view end, std::size_t from) {
    const std::size_t at = rest_.find(end, from);
    if (at == std::string_view::npos) refuse(rest_.substr(0, from), "this is never closed");
    return at + end.size();
  };
  while (!rest_.empty()) {
    if (static_cast<unsigned char>(rest_[0]) <= ' ') {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      rest_.remove_prefix(length_through("*/", 2));
    } else {
      break;
    }
  }
  std::size_t length = rest_.starts_with('"') ? length_through("\"", 1) : 1;
  for (const bool is_word = starts_word(rest_); is_word && length < rest_.size(); ++length) {
    if (is_in_word(rest_[length])) continue;
    if (!rest_.substr(length).starts_with("::")) break;
    ++length;
  }
  next_ = rest_.substr(0, length);
  rest_.remove_prefix(next_.size());
  constexpr std::size_t longest = 1 << 16;
  if (length > longest) refuse(next_, fmt::format("a word has over {}", bytes_text(longest)));
}

bool Tokens::at_word() const { return starts_word(next_); }

bool Tokens::accept(std::string_view token) {
  if (next_ != token) return false;
  advance();
  return true;
}

std::string_view Tokens::take() {
  if (next_.empty()) refuse_next("more");
  const std::string_view token = next_;
  advance();
  return token;
}

std::string_view Tokens::word() {
  if (!at_word()) refuse_next("a name or a number");
  return take();
}

std::int64_t Tokens::number(std::int64_t most) {
  const std::int64_t value = number_in(next_).value_or(-1);
  if (value < 0 || value > most) refuse_next(fmt::format("a number from 0 to {}", most));
  advance();
  return value;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) refuse_next(quote(token));
}

void Tokens::refuse(std::string_view token, std::string message, std::string help) const {
  const auto offset = static_cast<std::size_t>(token.data() - source_->text.data());
  fail(Span{source_, offset, token.size()}, std::move(message), std::move(help));
}

void Tokens::refuse_next(std::string_view expected) const {
  if (next_.empty()) refuse(next_, "the PTX ends too soon", "was the file cut short?");
  refuse(next_, fmt::format("PTX needs {} here", expected));
}

}  // namespace perch::ptx
