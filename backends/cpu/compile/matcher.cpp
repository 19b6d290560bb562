#include "backends/cpu/compile/matcher.h"

#include <cmath>
#include <limits>

#include "core/base/types/types.h"

namespace perch::cpu {
namespace {

std::string_view take_word(std::string_view& form) {
  const std::string_view word = form.substr(0, form.find(' '));
  form.remove_prefix(std::min(word.size() + 1, form.size()));
  return word;
}

double number_in(const Instruction& constant) {
  return from_word<double>(convert(constant.immediate, constant.type, Type::f64));
}

// Whether the instruction is a constant that a capital or a number may stand for.
bool is_constant_for(std::string_view word, const Instruction& instruction) {
  if (instruction.prim != Prim::constant) return false;
  const double value = number_in(instruction);
  if (std::isnan(value) || (value == 0 && std::signbit(value))) return false;
  if (word == "0") return value == 0;
  if (word == "-1") return value == -1;
  if (word == "inf") return value == std::numeric_limits<double>::infinity();
  return word.size() == 1;
}

}  // namespace

Matcher::Matcher(const Kernel& kernel)
    : body_(kernel.body), uses_(body_.size()), is_kept_(body_.size()) {
  for (const Register result : results_of(kernel)) {
    ++uses_[result];
    is_kept_[result] = true;
  }
  std::vector<Register> open{no_register};
  for (const auto& [prim, type, args, immediate] : body_) {
    bool uniform = prim == Prim::read ? kernel.accesses[immediate].strides.empty()
                                      : prim != Prim::coordinate && kind_of(prim) != PrimKind::loop;
    for (const Register arg : args) {
      if (arg == no_register) continue;
      ++uses_[arg];
      if (prim == Prim::window) is_kept_[arg] = true;
      uniform = uniform && uniform_[arg];
    }
    if (prim == Prim::loop_round) open.push_back(next_id<Register>(loops_));
    if (prim == Prim::loop_end) open.pop_back();
    uniform_.push_back(uniform);
    loops_.push_back(open.back());
  }
}

std::optional<Match> Matcher::match(std::string_view form, Register root) const {
  Match match;
  return take(form, root, root, match) ? std::optional(match) : std::nullopt;
}

std::optional<IdiomMatch> Matcher::find_idiom(std::span<const Idiom> idioms, Register root) const {
  for (const Idiom& idiom : idioms) {
    if (idiom.type != body_[root].type) continue;
    const std::optional<Match> letters = match(idiom.form, root);
    if (!letters) continue;
    IdiomMatch found{{idiom.loop, body_[root].prim, idiom.type}};
    bool has_types = true;
    for (int k = 0; k < 3; ++k) {
      const Register operand = (*letters)["abc"[k]];
      found.args[k] = operand == no_register ? found.args[k - 1] : operand;
      has_types &= operand == no_register || body_[operand].type == idiom.operands[k];
    }
    if (!has_types) continue;
    for (int k = 0; k < 2; ++k) {
      const Register constant = (*letters)["KL"[k]];
      if (constant != no_register) found.operation.constants[k] = body_[constant].immediate;
    }
    return found;
  }
  return {};
}

bool Matcher::is_small(Register id) const {
  std::optional<Match> clamp = match("min max x K L", id);
  if (!clamp) clamp = match("fmin fmax x K L", id);
  const auto fits = [&](char bound) {
    return std::abs(number_in(body_[(*clamp)[bound]])) <= 0x1p30;
  };
  return clamp && fits('K') && fits('L');
}

// Takes one whole expression from the front of `form`.
bool Matcher::take(std::string_view& form, Register id, Register root, Match& match) const {
  const Instruction& instruction = body_[id];
  std::string_view word = take_word(form);
  const bool may_be_shared = word == "again";
  if (may_be_shared) word = take_word(form);
  if (word == "small") return is_small(id) && take(form, id, root, match);
  if (word.size() == 1 && word[0] >= 'A') {
    Register& meaning = match[word[0]];
    if (meaning == no_register && (word[0] >= 'a' || is_constant_for(word, instruction))) {
      meaning = id;
    }
    return meaning == id;
  }
  if (instruction.prim == Prim::constant) return is_constant_for(word, instruction);
  const bool is_cast = instruction.prim == Prim::cast;
  if (word != (is_cast ? name_of(instruction.type) : name_of(instruction.prim))) return false;
  const bool is_shared = uses_[id] > 1 && (!may_be_shared || is_kept_[id]);
  if (id != root && (is_shared || uniform_[id] || loops_[id] != loops_[root])) return false;
  const auto [a, b, c] = instruction.args;
  return take_operands(form, {a, b, c}, root, match) ||
         (info_of(instruction.prim).commutes && take_operands(form, {b, a, c}, root, match));
}

// Changes nothing if it fails.
bool Matcher::take_operands(std::string_view& form, const std::array<Register, 3>& args,
                            Register root, Match& match) const {
  std::string_view rest = form;
  Match tried = match;
  for (const Register arg : args) {
    if (arg != no_register && !take(rest, arg, root, tried)) return false;
  }
  form = rest;
  match = tried;
  return true;
}

std::vector<Register> results_of(const Kernel& kernel) {
  std::vector<Register> results;
  results.reserve(kernel.stores.size());
  for (const Store& store : kernel.stores) results.push_back(store.value);
  for (const Accumulator& accumulator : kernel.accumulators) {
    for (const Accumulator::Term& term : accumulator.terms) {
      results.push_back(term.value);
      if (term.mask != no_register) results.push_back(term.mask);
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    results.insert(results.end(), histogram.terms.begin(), histogram.terms.end());
    results.insert(results.end(), histogram.values.begin(), histogram.values.end());
  }
  return results;
}

}  // namespace perch::cpu
