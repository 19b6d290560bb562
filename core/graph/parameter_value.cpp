#include "core/graph/parameter_value.h"

#include <algorithm>
#include <cmath>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/op_binding.h"
#include "core/language/parse.h"

namespace perch {
namespace {

double real_of_word(Word word, Type type) {
  return from_word<double>(convert(word, type, Type::f64));
}

std::string parameter_title(const Parameter& parameter) {
  return fmt::format("{}{}", parameter.is_table ? "table " : "uniform ", quote(parameter.name));
}

std::string word_text(Word word, Type type) {
  if (is_float(type)) return fmt::to_string(real_of_word(word, type));
  return type == Type::u64
             ? fmt::to_string(word)
             : fmt::to_string(from_word<std::int64_t>(convert(word, type, Type::i64)));
}

// Whether `word` keeps its value in `to`, but for a float's rounding.
bool word_fits(Word word, Type from, Type to) {
  const double real = real_of_word(word, from);
  const Word converted = convert(word, from, to);
  if (is_float(to)) return std::isinf(real) == std::isinf(real_of_word(converted, to));
  // The largest 64-bit integers round up to the first double that is out of range.
  if (is_float(from) && real >= (to == Type::u64 ? 0x1p64 : 0x1p63)) return false;
  return real_of_word(converted, to) == real;
}

void check_entry(const Parameter& parameter, Word word, Type from, Type to) {
  const double real = real_of_word(word, from);
  if (!word_fits(word, from, to)) {
    if (is_integer(to) && real != std::trunc(real)) {
      fail(parameter.span,
           fmt::format("{} is an integer, and cannot be {}", parameter_title(parameter),
                       word_text(word, from)),
           parameter.untyped ? "declare it with a decimal point, as in 2.0, to make it a float."
                             : "");
    }
    const bool suits_u64 = parameter.untyped && is_integer(to) && word_fits(word, from, Type::u64);
    fail(parameter.span,
         fmt::format("{} does not fit {}, which is {}", word_text(word, from),
                     parameter_title(parameter), to),
         suits_u64 ? "give it the type u64." : "");
  }
  if (parameter.lowest == -HUGE_VAL && parameter.highest == HUGE_VAL) return;
  // A bound of 0.1 admits the f32 nearest to 0.1.
  const auto stored = [&](double value) {
    return is_float(to) ? real_of_word(convert(to_word(value), Type::f64, to), to) : value;
  };
  if (stored(real) >= stored(parameter.lowest) && stored(real) <= stored(parameter.highest)) return;
  fail(parameter.span,
       fmt::format("{} must be {}, not {}", parameter_title(parameter),
                   range_text(parameter.lowest, parameter.highest), word_text(word, from)));
}

// Element `at` in C order.
Word entry_of(const View& view, std::int64_t at) {
  if (view.strides.empty()) return load_word(view.data, view.type, at);
  std::int64_t address = 0;
  for (std::size_t axis = view.shape.size(); axis-- > 0; at /= view.shape[axis]) {
    address += at % view.shape[axis] * view.strides[axis];
  }
  return load_word(view.data, view.type, address);
}

void convert_entries(const Parameter& parameter, const View& given, void* destination) {
  if (given.memory != Memory::host) {
    fail(fmt::format("a value for {} must be in host memory", parameter_title(parameter)));
  }
  const Type type = stored_type(parameter);
  const std::int64_t count = given.size();
  if (given.type != type || parameter.lowest != -HUGE_VAL || parameter.highest != HUGE_VAL) {
    for (std::int64_t at = 0; at < count; ++at) {
      check_entry(parameter, entry_of(given, at), given.type, type);
    }
  } else if (count > 0 && given.is_dense()) {
    std::memmove(destination, given.data, count * size_of(type));
    return;
  }
  for (std::int64_t at = 0; at < count; ++at) {
    store_word(destination, type, at, convert(entry_of(given, at), given.type, type));
  }
}

void check_same_shape(const Parameter& parameter, const Dims& given) {
  const Dims shape = parameter.value ? parameter.value.shape() : Dims{parameter.formula_size};
  const auto is_single = [](const Dims& dims) { return dims.empty() || dims == Dims{1}; };
  if (given == shape || (is_single(given) && is_single(shape))) return;
  const auto text = [](const Dims& dims) {
    return dims.empty()       ? std::string("one number")
           : dims.size() == 1 ? fmt::format("{}{}", dims[0], dims[0] == 1 ? " number" : " numbers")
                              : fmt::format("an array of shape {}", dims);
  };
  fail(parameter.span,
       fmt::format("{} takes {}, not {}", parameter_title(parameter), text(shape), text(given)));
}

// Collects the numbers of nested lists in C order. False if it is ragged, or holds anything else.
bool gather_numbers(const Syntax& syntax, const Dims& shape, std::size_t axis,
                    std::vector<Syntax>& numbers) {
  if (axis < shape.size()) {
    return syntax.kind == Syntax::Kind::list && std::ssize(syntax.items) == shape[axis] &&
           std::all_of(syntax.items.begin(), syntax.items.end(), [&](const SyntaxPtr& item) {
             return gather_numbers(*item, shape, axis + 1, numbers);
           });
  }
  const bool negative = syntax.kind == Syntax::Kind::call && syntax.text == "negative";
  const bool positive = syntax.kind == Syntax::Kind::call && syntax.text == "positive";
  const Syntax* number =
      (negative || positive) && syntax.items.size() == 1 ? syntax.items[0].get() : &syntax;
  if (number->kind == Syntax::Kind::name) number = builtin_constant(lower_case(number->text));
  constexpr Syntax::Kind literals[] = {Syntax::Kind::integer, Syntax::Kind::large_integer,
                                       Syntax::Kind::real, Syntax::Kind::boolean};
  if (number == nullptr || std::ranges::count(literals, number->kind) == 0) return false;
  if (negative && number->kind != Syntax::Kind::real) return false;
  numbers.push_back({.kind = number->kind,
                     .integer = number->integer,
                     .real = negative ? -number->real : number->real});
  return true;
}

Array array_of_numbers(const Syntax& root) {
  Dims shape;
  for (const Syntax* list = &root; list->kind == Syntax::Kind::list && !list->items.empty();
       list = list->items[0].get()) {
    shape.push_back(std::ssize(list->items));
  }
  std::vector<Syntax> numbers;
  if (!gather_numbers(root, shape, 0, numbers)) return {};
  const auto any = [&](Syntax::Kind kind) {
    return std::any_of(numbers.begin(), numbers.end(),
                       [&](const Syntax& number) { return number.kind == kind; });
  };
  const bool is_large = any(Syntax::Kind::large_integer);
  const bool is_signed = std::ranges::any_of(numbers, [](const Syntax& number) {
    return number.kind == Syntax::Kind::integer && number.integer < 0;
  });
  const Type type = any(Syntax::Kind::real) || (is_large && is_signed) ? Type::f64
                    : is_large                                         ? Type::u64
                    : any(Syntax::Kind::integer)                       ? Type::i64
                                                                       : Type::boolean;
  Array array(type, shape);
  for (std::int64_t at = 0; at < std::ssize(numbers); ++at) {
    const Syntax& number = numbers[at];
    const Type written = number.kind == Syntax::Kind::large_integer ? Type::u64 : Type::i64;
    store_word(array.view().data, type, at,
               number.kind == Syntax::Kind::real ? to_word(number.real)
                                                 : convert(to_word(number.integer), written, type));
  }
  return array;
}

}  // namespace

std::string range_text(double lowest, double highest) {
  if (lowest == -HUGE_VAL) return fmt::format("at most {}", highest);
  return highest == HUGE_VAL ? fmt::format("at least {}", lowest)
                             : fmt::format("from {} to {}", lowest, highest);
}

Type stored_type(const Parameter& parameter) {
  return parameter.value ? parameter.value.type() : parameter.formula_type;
}

void convert_value(const Parameter& parameter, const View& given, void* destination) {
  check_same_shape(parameter, given.shape);
  convert_entries(parameter, given, destination);
}

Array converted_value(const Parameter& parameter, const View& given) {
  Dims shape = given.shape;
  if (!parameter.is_table) {
    check_same_shape(parameter, shape);
    shape = parameter.value.shape();
  } else if (shape.empty()) {
    shape = {1};
  }
  const std::int64_t most = parameter.is_table ? limits::table_entries : limits::vector_entries;
  if (given.size() == 0 || given.size() > most) {
    fail(parameter.span, fmt::format("{} must have from 1 to {} entries, not {}",
                                     parameter_title(parameter), most, given.size()));
  }
  Array result(stored_type(parameter), shape);
  convert_entries(parameter, given, result.view().data);
  return result;
}

Array parse_value(std::string_view name, std::string_view text) {
  std::string cause;
  try {
    if (Array numbers = array_of_numbers(*parse_expression(fmt::format("({}\n)", text))))
      return numbers;
  } catch (const NumberTooLarge& fault) {
    cause = fmt::format(": {}", fault.message());
  } catch (const Error&) {
    cause.clear();  // the parser's words are about expressions, and would mislead here
  }
  fail(fmt::format("{} is not a value for {}{}", quote(text), quote(name), cause),
       "give a number, true or false, or numbers with commas between them, as in 2,1,1.6.");
}

}  // namespace perch
