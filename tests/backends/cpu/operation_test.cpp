#include "backends/cpu/operation.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "backends/cpu/memory.h"
#include "core/evaluate.h"
#include "core/text.h"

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
  for (const Kit* kit : available_kits()) {
    const Operation operation = find_operation(*kit, prim, result, operand);
    std::vector<Word> out(a.size());
    operation.loop(out.data(), {a.data(), group_length}, {b.data(), group_length},
                   {c.data(), group_length}, a.size(), operation);
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Word got = load_word(out.data(), result, i);
      if (got == wanted[i] || agree(got, wanted[i], result, ulps)) continue;
      const auto shown = [](Word word, Type type) {
        return from_word<double>(convert(word, type, Type::f64));
      };
      ADD_FAILURE() << cat(kit->name, ": ", name_of(prim), " on ", operand, " ",
                           shown(words[0][i], first), ", ", shown(words[1][i], operand), " gave ",
                           result, " ", shown(got, result), ", not ", shown(wanted[i], result));
      break;
    }
  }
}

bool takes(Prim prim, Type type) {
  const bool bitwise = prim >= Prim::bit_and && prim <= Prim::shr;
  const bool for_floats = prim == Prim::div || prim == Prim::fmin || prim == Prim::fmax ||
                          (prim >= Prim::fma && prim != Prim::pow);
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

TEST(CpuOperation, AFunctionsBitsDoNotDependOnItsNeighbours) {
  for (auto prim = Prim::pow; is_elementwise(prim); prim = Prim(static_cast<int>(prim) + 1)) {
    for (const Type type : {Type::f32, Type::f64}) {
      const std::vector<Word> words = samples(type, 0);
      const std::vector<Word> all = packed(words, type);
      const Operation operation = find_operation(*available_kits().back(), prim, type, type);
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
