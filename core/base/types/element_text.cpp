#include "core/base/types/element_text.h"

#include <charconv>
#include <cmath>

#include "core/base/types/types.h"

namespace perch {
namespace {

template <class Number>
void append_digits(std::string& text, Number number) {
  char digits[48];
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isnan(number)) {
      text += "nan";
      return;
    }
    // As in Python: 100000 and 0.0001 are written out, though 1e+05 is shorter.
    const Number size = std::abs(number);
    const bool plain = size == 0 || (size >= Number{1} / 10000 && size < 1e16);
    const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    text.append(digits, std::to_chars(digits, std::end(digits), number, format).ptr);
  } else {
    text.append(digits, std::to_chars(digits, std::end(digits), +number).ptr);
  }
}

}  // namespace

void append_element(std::string& text, const View& array, std::int64_t index) {
  const Word word = load_word(array.data, array.type, index);
  if (is_only_stored(array.type)) {
    return append_digits(text, from_word<float>(convert(word, array.type, Type::f32)));
  }
  visit_type(array.type, [&]<class T>(T) { append_digits(text, from_word<T>(word)); });
}

}  // namespace perch
