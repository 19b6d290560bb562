#include "core/base/slips.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "core/base/text.h"

namespace perch {
namespace {

bool is_numeral(char character) { return character >= '0' && character <= '9'; }

// In lower case, and without what separates words.
std::string bare_name(std::string_view name) {
  std::string bare = lower_case(name);
  std::erase_if(bare, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return bare;
}

// Where a letter lies on a QWERTY keyboard: its row, and its column in half keys.
std::pair<int, int> key_position(char letter) {
  constexpr std::string_view rows[] = {"qwertyuiop", "asdfghjkl", "zxcvbnm"};
  for (int row = 0; row < 3; ++row) {
    const std::size_t column = rows[row].find(letter);
    if (column != std::string_view::npos) return {row, 2 * static_cast<int>(column) + row};
  }
  return {-2, 0};
}

bool are_confused(char a, char b) {
  for (const std::string_view alike : {"aeiou", "bd", "pq"}) {
    if (std::ranges::count(alike, a) > 0 && std::ranges::count(alike, b) > 0) return true;
  }
  const auto [row_a, column_a] = key_position(a);
  const auto [row_b, column_b] = key_position(b);
  return row_a >= 0 && std::abs(row_a - row_b) <= 1 && std::abs(column_a - column_b) <= 2;
}

// In these, `at` is where the two first differ.

bool has_swapped_letters(std::string_view typed, std::string_view meant, std::size_t at) {
  return typed.size() == meant.size() && at + 1 < typed.size() && typed[at] == meant[at + 1] &&
         typed[at + 1] == meant[at] && !(is_numeral(typed[at]) && is_numeral(meant[at])) &&
         typed.substr(at + 2) == meant.substr(at + 2);
}

bool has_wrong_letter(std::string_view typed, std::string_view meant, std::size_t at) {
  if (typed.size() != meant.size() || typed.substr(at + 1) != meant.substr(at + 1)) return false;
  if (is_numeral(typed[at]) || is_numeral(meant[at])) return false;
  // Short names lie so close together that most of their neighbours are other names.
  const auto letters = std::ranges::count_if(meant, [](char one) { return !is_numeral(one); });
  return (letters >= 4 && are_confused(typed[at], meant[at])) || (letters >= 6 && at > 0);
}

bool lacks_letter(std::string_view typed, std::string_view meant, std::size_t at) {
  return typed.size() + 1 == meant.size() && typed.size() >= 3 && !is_numeral(meant[at]) &&
         typed.substr(at) == meant.substr(at + 1);
}

bool has_extra_letter(std::string_view typed, std::string_view meant, std::size_t at) {
  if (typed.size() != meant.size() + 1 || typed.substr(at + 1) != meant.substr(at)) return false;
  if (at == 0 || is_numeral(typed[at])) return false;
  if (typed[at] == typed[at - 1]) return true;
  return meant.size() >= 3 && (at < meant.size() || typed[at] == 's');
}

}  // namespace

Slip slip_between(std::string_view typed, std::string_view meant) {
  const std::string a = bare_name(typed);
  const std::string b = bare_name(meant);
  if (a == b) return a.empty() ? Slip::none : Slip::spelling;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  if (has_swapped_letters(a, b, at)) return Slip::swapped_letters;
  return has_wrong_letter(a, b, at) || lacks_letter(a, b, at) || has_extra_letter(a, b, at)
             ? Slip::one_letter
             : Slip::none;
}

}  // namespace perch
