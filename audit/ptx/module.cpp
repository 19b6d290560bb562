#include "audit/ptx/module.h"

#include <algorithm>
#include <charconv>

namespace perch::ptx {
namespace {

// Removes the part before the first dot from `opcode`, and returns it.
std::string_view take_part(std::string_view& opcode) {
  const std::string_view part = opcode.substr(0, opcode.find('.'));
  opcode.remove_prefix(std::min(part.size() + 1, opcode.size()));
  return part;
}

}  // namespace

bool Instruction::has(std::string_view suffix) const {
  for (std::string_view rest = opcode; !rest.empty();) {
    if (take_part(rest) == suffix) return true;
  }
  return false;
}

Space Instruction::space() const {
  for (std::string_view rest = opcode; !rest.empty();) {
    if (const Space named = space_named(take_part(rest)); named != Space::generic) return named;
  }
  return Space::generic;
}

std::array<Scalar, 2> Instruction::types() const {
  std::optional<Scalar> first;
  Scalar last;
  for (std::string_view rest = opcode; !rest.empty();) {
    last = scalar_named(take_part(rest)).value_or(Scalar{0, 0});
    if (!first && last.kind != 0) first = last;
  }
  return {first.value_or(Scalar()), last.kind != 0 ? last : first.value_or(Scalar())};
}

std::optional<std::int64_t> number_in(std::string_view word) {
  const bool negative = word.starts_with('-');
  if (negative) word.remove_prefix(1);
  if (word.ends_with('U')) word.remove_suffix(1);
  const bool is_hex = word.size() > 2 && word[0] == '0' &&
                      std::string_view("xXfFdD").find(word[1]) != std::string_view::npos;
  if (is_hex) word.remove_prefix(2);
  std::uint64_t value = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, value, is_hex ? 16 : 10);
  if (error != std::errc() || end != last) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - value : value);
}

std::optional<Scalar> scalar_named(std::string_view word) {
  if (word == "pred") return Scalar{'p', 1};
  if (word == "f16x2" || word == "bf16x2" || word == "tf32") return Scalar{'f', 32};
  if (word == "bf16") return Scalar{'f', 16};
  if (word.empty() || std::string_view("busf").find(word[0]) == std::string_view::npos) return {};
  const std::int64_t bits = number_in(word.substr(1)).value_or(0);
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64 && bits != 128) return {};
  return Scalar{word[0], static_cast<int>(bits)};
}

Space space_named(std::string_view word) {
  word = word.substr(0, word.find(':'));
  if (word == "param") return Space::param;
  if (word == "const") return Space::constant;
  if (word == "shared") return Space::shared;
  if (word == "global") return Space::global;
  return word == "local" ? Space::local : Space::generic;
}

}  // namespace perch::ptx
