#include "core/language/syntax_formula.h"

#include <utility>

#include "core/base/text.h"
#include "core/language/parse.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

using TermKind = detail::Term::Kind;

Syntax::Kind syntax_kind_of(TermKind kind) {
  switch (kind) {
    case TermKind::integer: return Syntax::Kind::integer;
    case TermKind::real: return Syntax::Kind::real;
    case TermKind::boolean: return Syntax::Kind::boolean;
    case TermKind::text: return Syntax::Kind::text;
    case TermKind::name: return Syntax::Kind::name;
    case TermKind::list: return Syntax::Kind::list;
    case TermKind::slice: return Syntax::Kind::slice;
    case TermKind::field: return Syntax::Kind::field;
    default: return Syntax::Kind::call;
  }
}

SyntaxPtr syntax_of_term(const detail::Term& term, std::span<SyntaxPtr> items) {
  if (term.kind == TermKind::keyword) return items[0];
  if (term.kind == TermKind::source) {
    try {
      return parse_expression(term.text);
    } catch (const Error& error) {
      fail(fmt::format("in {}: {}", quote(term.text), error.message()), error.help());
    }
  }
  Syntax syntax{
      syntax_kind_of(term.kind), term.integer, term.real, term.text, {items.begin(), items.end()}};
  for (const auto& item : term.items) {
    if (item->kind == TermKind::keyword) {
      if (term.kind != TermKind::call) {
        fail(fmt::format("named({}, ...) is only for a call", quote(item->text)));
      }
      syntax.keywords.push_back(item->text);
    } else if (!syntax.keywords.empty()) {
      fail(fmt::format("in a call of {}, an argument without a name follows one with a name",
                       quote(term.text)));
    }
  }
  return make_syntax(std::move(syntax));
}

}  // namespace

SyntaxPtr syntax_of(const Formula& formula) {
  return fold_tree<SyntaxPtr>(formula.term(), syntax_of_term);
}

std::string literal_text(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::boolean) return syntax.integer != 0 ? "True" : "False";
  if (syntax.kind == Syntax::Kind::integer) return fmt::to_string(syntax.integer);
  if (syntax.kind == Syntax::Kind::large_integer) {
    return fmt::to_string(static_cast<std::uint64_t>(syntax.integer));
  }
  if (syntax.kind == Syntax::Kind::real) {
    const std::string text = fmt::format("{}", syntax.real);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (syntax.kind != Syntax::Kind::list) {
    fail(syntax.span, "a default must be a number or a list of numbers");
  }
  std::vector<std::string> items;
  items.reserve(syntax.items.size());
  for (const SyntaxPtr& item : syntax.items) items.push_back(literal_text(*item));
  return fmt::format("[{}]", join(items, ", "));
}

}  // namespace perch
