#include "backends/cpu/compile/operation.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <sstream>
#include <vector>

#include "backends/cpu/simd/memory.h"
#include "core/base/text.h"
#include "core/ir/scalar/evaluate.h"

namespace perch::cpu {
namespace {

constexpr Type numbers[] = {Type::i8,  Type::u8,  Type::i16, Type::u16, Type::i32,
                            Type::u32, Type::i64, Type::u64, Type::f32, Type::f64};

std::vector<Word> edge_values(Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<Word> words;
  for (const double size :
       {0.0,    5e-324, 1e-310, 1e-42, 6e-8,    1e-5,     0.5,         1.0,     1.5,
        2.0,    2.5,    3.0,    7.0,   8.0,     9.9,      26.6,        31.0,    64.0,
        88.6,   89.3,   103.0,  128.0, 255.0,   710.0,    32768.0,     65520.0, 0x1p31,
        0x1p32, 0x1p63, 0x1p64, 3e38,  1.7e308, infinity, std::nan("")}) {
    words.push_back(convert(to_word(size), Type::f64, type));
    words.push_back(convert(to_word(-size), Type::f64, type));
  }
  return words;
}

// Every pair of edge values, then any bits, then numbers of everyday sizes.
std::vector<Word> samples(Type type, int operand) {
  const std::vector<Word> edges = edge_values(type);
  std::vector<Word> words;
  for (std::size_t i = 0; i < edges.size() * edges.size(); ++i) {
    words.push_back(edges[(operand == 0 ? i : i / edges.size() * operand) % edges.size()]);
  }
  std::mt19937_64 random(operand);
  for (int i = 0; i < 1000; ++i) {
    const Word bits = random();
    words.push_back(type == Type::boolean ? bits & 1U : load_word(&bits, type, 0));
    const double everyday =
        std::ldexp(static_cast<double>(from_word<std::int64_t>(bits)), i % 10 - 65);
    words.push_back(convert(to_word(everyday), Type::f64, type));
  }
  words.resize(whole_groups(words.size()));
  return words;
}

std::vector<Word> packed(const std::vector<Word>& words, Type type) {
  std::vector<Word> elements(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) store_word(elements.data(), type, i, words[i]);
  return elements;
}

bool agree(Word got, Word wanted, Type type, Word ulps) {
  const auto is_nan = [&](Word word) {
    return is_float(type) && std::isnan(from_word<double>(convert(word, type, Type::f64)));
  };
  if (is_nan(got) || is_nan(wanted)) return is_nan(got) && is_nan(wanted);
  return (got > wanted ? got - wanted : wanted - got) <= ulps;
}

void expect_reference(Prim prim, Type result, Type operand) {
  const bool unary = prim == Prim::cast;
  const Type first = prim == Prim::select ? Type::boolean : operand;
  const std::vector<Word> words[] = {samples(first, 0), samples(operand, unary ? 0 : 1),
                                     samples(operand, unary ? 0 : 2)};
  const std::vector<Word> a = packed(words[0], first);
  const std::vector<Word> b = packed(words[1], operand);
  const std::vector<Word> c = packed(words[2], operand);
  std::vector<Word> wanted(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    wanted[i] = evaluate(prim, result, operand, words[0][i], words[1][i], words[2][i]);
  }
  const Word ulps = is_approximate(prim) && is_float(result) ? 2 : 0;
  for (const LoopSet* loops : available_loop_sets()) {
    const Operation operation = find_operation(*loops, prim, result, operand);
    std::vector<Word> out(a.size());
    operation.loop(out.data(), {a.data(), group_length}, {b.data(), group_length},
                   {c.data(), group_length}, a.size(), operation);
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Word got = load_word(out.data(), result, i);
      if (got == wanted[i] || agree(got, wanted[i], result, ulps)) continue;
      const auto shown = [](Word word, Type type) {
        return from_word<double>(convert(word, type, Type::f64));
      };
      ADD_FAILURE() << fmt::format("{}: {} on {} {}, {} gave {} {}, not {}", loops->name,
                                   name_of(prim), operand, shown(words[0][i], first),
                                   shown(words[1][i], operand), result, shown(got, result),
                                   shown(wanted[i], result));
      break;
    }
  }
}

bool takes(Prim prim, Type type) {
  const bool bitwise = kind_of(prim) == PrimKind::bitwise;
  const bool for_floats =
      kind_of(prim) == PrimKind::exact_float || (is_approximate(prim) && prim != Prim::pow);
  return is_float(type) ? !bitwise : !for_floats;
}

TEST(CpuOperation, EveryPrimitiveMatchesTheScalarReferenceOnEveryInstructionSet) {
  for (auto prim = Prim::add; is_elementwise(prim); prim = Prim(static_cast<int>(prim) + 1)) {
    if (prim == Prim::cast || prim == Prim::bitcast) continue;
    for (const Type type : numbers) {
      if (takes(prim, type))
        expect_reference(prim, is_comparison(prim) ? Type::boolean : type, type);
    }
    if (takes(prim, Type::boolean)) expect_reference(prim, Type::boolean, Type::boolean);
  }
}

TEST(CpuOperation, EveryCastMatchesTheScalarReference) {
  for (int from = 0; from <= static_cast<int>(Type::f64); ++from) {
    for (int to = 0; to <= static_cast<int>(Type::f64); ++to) {
      if (from != to) expect_reference(Prim::cast, Type(to), Type(from));
    }
  }
}

// Works a form out one primitive at a time. A constant takes the type of the value beside it.
struct FormReference {
  struct Typed {
    Word word;
    Type type;
  };

  Typed next(std::istream& form) {
    std::string word;
    form >> word;
    if (word == "small" || word == "again") return next(form);
    if (word.size() == 1 && word >= "a")
      return {operands[word[0] - 'a'], idiom.operands[word[0] - 'a']};
    if (const std::optional<Type> type = parse_type(word)) {
      const Typed value = next(form);
      return {convert(value.word, value.type, *type), *type};
    }
    for (auto prim = Prim::add; is_elementwise(prim); prim = Prim(static_cast<int>(prim) + 1)) {
      if (word == name_of(prim)) return apply(prim, form);
    }
    return {to_word(word == "K" ? bounds[0] : word == "L" ? bounds[1] : std::stod(word)), untyped};
  }

  Typed apply(Prim prim, std::istream& form) {
    std::vector<Typed> args(info_of(prim).operands);
    Type type = untyped;
    for (Typed& arg : args) {
      arg = next(form);
      if (arg.type != untyped) type = arg.type;
    }
    Word words[3] = {};
    for (std::size_t k = 0; k < args.size(); ++k) {
      words[k] = args[k].type == untyped ? convert(args[k].word, Type::f64, type) : args[k].word;
      for (const int bound : {0, 1}) {
        if (args[k].type == untyped && args[k].word == to_word(bounds[bound]) &&
            !constants[bound]) {
          constants[bound] = words[k];
        }
      }
    }
    const Type result = is_comparison(prim) ? Type::boolean : type;
    return {evaluate(prim, result, type, words[0], words[1], words[2]), result};
  }

  static constexpr Type untyped = Type::f16;
  const Idiom& idiom;
  std::array<double, 2> bounds;
  std::array<Word, 3> operands;
  std::optional<Word> constants[2] = {};
};

void expect_form(std::size_t index, std::array<double, 2> bounds) {
  const Idiom& idiom = available_loop_sets()[0]->idioms[index];
  std::vector<Word> words[3];
  std::vector<Word> operands[3];
  for (int k = 0; k < 3; ++k) {
    words[k] = samples(idiom.operands[k], k);
    // The matcher gives such a form only values that were clamped to this range, or NaN.
    for (Word& word : words[k]) {
      const double value = from_word<double>(convert(word, idiom.operands[k], Type::f64));
      if (idiom.form.find("small") != std::string_view::npos && std::abs(value) > 0x1p30) word = 0;
    }
    operands[k] = packed(words[k], idiom.operands[k]);
  }
  std::vector<std::vector<Word>> outs;
  for (std::size_t i = 0; i < words[0].size(); i += 7) {
    FormReference reference{idiom, bounds, {words[0][i], words[1][i], words[2][i]}};
    std::istringstream form{std::string(idiom.form)};
    const auto [wanted, type] = reference.next(form);
    ASSERT_EQ(type, idiom.type) << idiom.form;
    for (std::size_t k = 0; k < available_loop_sets().size(); ++k) {
      if (i == 0) {
        const Operation operation{
            .constants = {reference.constants[0].value_or(0), reference.constants[1].value_or(0)}};
        available_loop_sets()[k]->idioms[index].loop(
            outs.emplace_back(words[0].size()).data(), {operands[0].data(), group_length},
            {operands[1].data(), group_length}, {operands[2].data(), group_length}, words[0].size(),
            operation);
      }
      ASSERT_TRUE(agree(load_word(outs[k].data(), type, i), wanted, type, 0))
          << available_loop_sets()[k]->name << ": " << idiom.form << " at sample " << i;
    }
  }
}

TEST(CpuOperation, EveryIdiomHasTheBitsOfItsPrimitives) {
  for (std::size_t index = 0; index < available_loop_sets()[0]->idioms.size(); ++index) {
    expect_form(index, {0, 255});
    expect_form(index, {-2.5, 0});
  }
}

TEST(CpuOperation, AFunctionsBitsDoNotDependOnItsNeighbours) {
  for (auto prim = Prim::pow; is_elementwise(prim); prim = Prim(static_cast<int>(prim) + 1)) {
    for (const Type type : {Type::f32, Type::f64}) {
      const std::vector<Word> words = samples(type, 0);
      const std::vector<Word> all = packed(words, type);
      const Operation operation = find_operation(*available_loop_sets().back(), prim, type, type);
      const Value mixed{all.data(), group_length};
      std::vector<Word> together(all.size());
      operation.loop(together.data(), mixed, mixed, mixed, all.size(), operation);
      for (std::size_t i = all.size() - 200; i < all.size(); ++i) {
        const std::vector<Word> copies = packed(std::vector<Word>(group_length, words[i]), type);
        const Value same{copies.data(), 0};
        Word alone[group_length];
        operation.loop(alone, same, same, same, group_length, operation);
        ASSERT_TRUE(agree(load_word(alone, type, 0), load_word(together.data(), type, i), type, 0))
            << name_of(prim) << " on " << name_of(type);
      }
    }
  }
}

}  // namespace
}  // namespace perch::cpu
