#include "io/file/number_syntax.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.h"

namespace perch {
namespace {

// For a float that is out of range: whether it is too large, rather than too small.
bool is_huge(std::string_view text) {
  const std::size_t end = std::min(text.find_first_of("eE"), text.size());
  const auto point = static_cast<double>(std::min(text.find('.'), end));
  const auto leading = static_cast<double>(text.find_first_of("123456789"));
  double exponent = 0;
  for (const char digit : text.substr(end)) {
    if (is_digit(digit)) exponent = 10 * exponent + (digit - '0');
  }
  return point - leading + (text.find('-', end) < text.size() ? -exponent : exponent) > 0;
}

template <class Float>
std::optional<Word> parse_float(std::string_view text) {
  Float value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    value = std::copysign(is_huge(text) ? INFINITY : 0.0F, text[0] == '-' ? -1.0F : 1.0F);
  }
  return to_word(value);
}

template <class Integer>
bool parse_whole(std::string_view text, Integer& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

std::optional<Word> parse_integer(std::string_view text, Type type) {
  constexpr double exact_in_a_double = 0x1p53;
  std::int64_t value = 0;
  if (!parse_whole(text, value)) {
    const std::size_t last = text.find_last_not_of('0');
    if (last < text.size() && text[last] == '.' && last > 0) text = text.substr(0, last);
    if (Word large = 0; type == Type::u64 && parse_whole(text, large)) return large;
    if (!parse_whole(text, value)) {
      const double number = from_word<double>(parse_float<double>(text).value_or(to_word(0.5)));
      if (!(std::abs(number) < exact_in_a_double) || number != std::floor(number))
        return std::nullopt;
      value = static_cast<std::int64_t>(number);
    }
  }
  if (value < lowest_of(type) || value > highest_of(type)) return std::nullopt;
  return convert(to_word(value), Type::i64, type);
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::size_t leading_digits(std::string_view text) {
  return std::find_if_not(text.begin(), text.end(), is_digit) - text.begin();
}

bool take_minus(std::string_view& text) {
  return take_prefix(text, "-") || take_prefix(text, "\u2212") || take_prefix(text, "\u2013");
}

bool take_thousands_mark(std::string_view& text, char decimal) {
  return take_prefix(text, decimal == '.' ? "," : ".") || take_prefix(text, "'") ||
         take_prefix(text, "\u2019") || take_prefix(text, "\u00A0") ||
         take_prefix(text, "\u202F") || take_prefix(text, "\u2009") || take_prefix(text, " ");
}

// What Windows' C libraries print: "1.#INF", "-1.#IND00", "1.#QNAN0e+000", "-nan(ind)", and "1.#IO"
// or "1.#QO" where these are rounded as if they were digits. "-1.#IO" may be either, so is neither.
std::string_view windows_special(std::string_view text, char decimal, bool is_negative) {
  if (text.ends_with(')')) return lower_case(text).starts_with("nan(") ? "nan" : "";
  if (text.size() < 4 || text[0] != '1' || text[1] != decimal || text[2] != '#') return {};
  text = text.substr(3, text.find_last_not_of("0eE+") - 2);
  if (text == "INF" || (!is_negative && (text == "IO" || text == "J"))) return "inf";
  constexpr std::string_view nans[] = {"IND", "QNAN", "SNAN", "QNB", "SNB", "QO", "SO", "R"};
  return std::ranges::count(nans, text) > 0 ? "nan" : "";
}

}  // namespace

std::optional<Word> parse_number(std::string_view text, Type type) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.ends_with(".") && text.find('.') + 1 < text.size()) return std::nullopt;
  if (type == Type::f32) return parse_float<float>(text);
  if (!is_float(type)) return parse_integer(text, type);
  const std::optional<Word> number = parse_float<double>(text);
  return number && is_only_stored(type) ? convert(*number, Type::f64, type) : number;
}

std::optional<std::string> plain_number(std::string_view text, char decimal) {
  while (take_prefix(text, "\u00A0")) continue;
  while (text.ends_with("\u00A0")) text.remove_suffix(2);
  if (!text.empty() && is_letter(text[0])) {
    const std::string word = lower_case(text);
    if (word == "true" || word == "wahr" || word == "vrai") return "1";
    if (word == "false" || word == "falsch" || word == "faux") return "0";
  }
  std::string plain = take_minus(text) ? "-" : "";
  if (plain.empty() && take_prefix(text, "+")) plain = "+";
  if (text == "\u221E") return plain + "inf";
  if (const auto special = windows_special(text, decimal, plain == "-"); !special.empty())
    return special == "nan" ? "nan" : plain + "inf";
  std::size_t digits = leading_digits(text);
  const bool may_be_grouped = digits >= 1 && digits <= 3 && text[0] != '0';
  while (true) {
    plain += text.substr(0, digits);
    text.remove_prefix(digits);
    if (!may_be_grouped || !take_thousands_mark(text, decimal)) break;
    digits = leading_digits(text);
    if (digits != 3) return std::nullopt;
  }
  if (text.starts_with(decimal)) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (text.find_first_of(".,(") != std::string_view::npos) return std::nullopt;
  plain += text;
  if (plain.find('.') < plain.size()) std::ranges::replace(plain, 'D', 'e');  // Fortran's 1.5D+02
  if (!parse_number(plain, Type::f64)) return std::nullopt;
  return plain;
}

}  // namespace perch
