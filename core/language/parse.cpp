#include "core/language/parse.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/language/parse_tokens.h"

namespace perch {
namespace {

// How tightly an operator binds, as in Python.
// clang-format off
enum Binding : std::uint8_t {
  binds_or, binds_and, binds_not, binds_comparison, binds_bit_or, binds_bit_xor, binds_bit_and,
  binds_shift, binds_sum, binds_product, binds_sign, binds_power
};

struct InfixOperator {
  std::string_view symbol;
  std::string_view op;
  Binding binding;
};

constexpr InfixOperator infix_operators[] = {
    {"or", "logical_or", binds_or},       {"and", "logical_and", binds_and},
    {"==", "equal", binds_comparison},    {"!=", "not_equal", binds_comparison},
    {"<", "less", binds_comparison},      {"<=", "less_equal", binds_comparison},
    {">", "greater", binds_comparison},   {">=", "greater_equal", binds_comparison},
    {"|", "bitwise_or", binds_bit_or},    {"^", "bitwise_xor", binds_bit_xor},
    {"&", "bitwise_and", binds_bit_and},  {"**", "power", binds_power},
    {"<<", "left_shift", binds_shift},    {">>", "right_shift", binds_shift},
    {"+", "add", binds_sum},              {"-", "subtract", binds_sum},
    {"*", "multiply", binds_product},     {"/", "divide", binds_product},
    {"//", "floor_divide", binds_product}, {"%", "remainder", binds_product}};
// clang-format on

class ExpressionParser {
 public:
  explicit ExpressionParser(const PlacedText& source)
      : source_(source), token_(read_token(source, 0)) {}

  SyntaxPtr whole() {
    SyntaxPtr result = conditional();
    if (token_.kind != Token::Kind::end) refuse("an operator");
    return result;
  }

 private:
  using Kind = Syntax::Kind;

  // Bounds the parser's own recursion.
  class Nesting {
   public:
    explicit Nesting(ExpressionParser& parser) : depth_(parser.depth_) {
      if (++depth_ <= limits::expression_depth) return;
      fail(parser.here(),
           fmt::format("the expression is nested more than {} deep", limits::expression_depth),
           "split it into several nodes.");
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    std::size_t& depth_;
  };

  [[nodiscard]] Span here() const { return source_.span_of(token_.begin, token_.end); }

  [[noreturn]] void refuse(std::string_view wanted) const {
    if (token_.kind == Token::Kind::end) {
      fail(here(), fmt::format("expected {}, but the expression ends", wanted));
    }
    fail(here(), fmt::format("expected {}, not {}", wanted, quote(token_.text)),
         token_.is("=") ? "to compare, write \"==\"." : "");
  }

  Token take() {
    taken_end_ = token_.end;
    return std::exchange(token_, read_token(source_, token_.end));
  }

  bool accept(std::string_view symbol) {
    if (!token_.is(symbol)) return false;
    take();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) refuse(quote(symbol));
  }

  // Gives `syntax` the place from `begin` to the last token taken.
  [[nodiscard]] SyntaxPtr finish(std::size_t begin, Syntax syntax) const {
    syntax.span = source_.span_of(begin, std::max(begin, taken_end_));
    return make_syntax(std::move(syntax));
  }

  [[nodiscard]] SyntaxPtr call(std::size_t begin, std::string_view op,
                               std::vector<SyntaxPtr> items) const {
    return finish(begin, {.kind = Kind::call, .text = std::string(op), .items = std::move(items)});
  }

  SyntaxPtr conditional() {
    const Nesting nesting(*this);
    const std::size_t begin = token_.begin;
    SyntaxPtr chosen = infix(binds_or);
    if (!accept("if")) return chosen;
    SyntaxPtr condition = infix(binds_or);
    expect("else");
    SyntaxPtr otherwise = conditional();
    return call(begin, "where", {condition, chosen, otherwise});
  }

  [[nodiscard]] const InfixOperator* next_operator() const {
    for (const InfixOperator& candidate : infix_operators) {
      if (token_.is(candidate.symbol)) return &candidate;
    }
    return nullptr;
  }

  SyntaxPtr infix(int loosest) {
    const std::size_t begin = token_.begin;
    SyntaxPtr left = prefix(loosest);
    SyntaxPtr compared;  // the right side of a comparison that the next one would chain to
    for (const InfixOperator* next; (next = next_operator()) && next->binding >= loosest;) {
      take();
      const Nesting nesting(*this);
      SyntaxPtr right = infix(next->binding == binds_power ? binds_sign : next->binding + 1);
      const bool compares = next->binding == binds_comparison;
      left = compares && compared
                 ? call(begin, "logical_and", {left, call(begin, next->op, {compared, right})})
                 : call(begin, next->op, {left, right});
      compared = compares ? right : nullptr;
    }
    return left;
  }

  SyntaxPtr prefix(int loosest) {
    const bool negates = token_.is("not") && loosest <= binds_not;
    if (!negates && !token_.is("-") && !token_.is("+") && !token_.is("~")) return subscripted();
    const Nesting nesting(*this);
    const Token sign = take();
    if (negates) return call(sign.begin, "logical_not", {infix(binds_not)});
    if (sign.is("-") && (token_.kind == Token::Kind::integer || token_.kind == Token::Kind::real)) {
      const Token after = read_token(source_, token_.end);
      if (!after.is("**") && !after.is("[")) return number(sign.begin, true);
    }
    const std::string_view op = sign.is("-") ? "negative" : sign.is("+") ? "positive" : "invert";
    return call(sign.begin, op, {infix(binds_sign)});
  }

  SyntaxPtr number(std::size_t begin, bool negative) {
    if (token_.kind == Token::Kind::real) {
      const double real = take().real;
      return finish(begin, {.kind = Kind::real, .real = negative ? -real : real});
    }
    constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
    if (!negative && token_.integer > largest) {
      const auto bits = static_cast<std::int64_t>(take().integer);
      return finish(begin, {.kind = Kind::large_integer, .integer = bits});
    }
    if (token_.integer > largest + 1) {
      throw NumberTooLarge(here(), fmt::format("-{} does not fit in i64", token_.text));
    }
    const std::uint64_t bits = negative ? 0 - take().integer : take().integer;
    return finish(begin, {.kind = Kind::integer, .integer = static_cast<std::int64_t>(bits)});
  }

  // Calls `item()` for each of the comma-separated items before `close`. True if it saw a comma.
  template <class Item>
  bool separated(std::string_view close, Item&& item) {
    bool comma = false;
    while (!accept(close)) {
      item();
      if (token_.is(close)) continue;
      if (!accept(",")) refuse(fmt::format("\",\" or {}", quote(close)));
      comma = true;
    }
    return comma;
  }

  SyntaxPtr subscripted() {
    const std::size_t begin = token_.begin;
    SyntaxPtr value = atom();
    while (token_.is("[") || token_.is(".")) {
      if (token_.is(".")) {
        value = field_of(begin, value);
        continue;
      }
      const std::size_t open = take().begin;
      if (token_.is("]")) refuse("an index");
      std::vector<SyntaxPtr> key;
      const bool comma = separated("]", [&] { key.push_back(index_or_slice()); });
      // x[(i, j)] is x[i, j].
      if (!comma && key[0] == last_tuple_) key = last_tuple_->items;
      value = call(begin, "subscript", {value, finish(open, {.kind = Kind::list, .items = key})});
    }
    return value;
  }

  SyntaxPtr field_of(std::size_t begin, const SyntaxPtr& value) {
    const Span dot = here();
    take();
    if (token_.kind != Token::Kind::name) refuse("the name of a result");
    const std::string name(take().text);
    if (token_.is("("))
      fail(dot, R"(unexpected "." in an expression)", std::string(no_methods_help));
    return finish(begin, {.kind = Kind::field, .text = name, .items = {value}});
  }

  SyntaxPtr index_or_slice() {
    const std::size_t begin = token_.begin;
    const auto bound = [&] {
      const bool absent = token_.is(":") || token_.is(",") || token_.is("]");
      return absent ? finish(token_.begin, {}) : conditional();
    };
    SyntaxPtr start = token_.is(":") ? bound() : conditional();
    if (!accept(":")) return start;
    SyntaxPtr stop = bound();
    SyntaxPtr step = accept(":") ? bound() : finish(token_.begin, {});
    return finish(begin, {.kind = Kind::slice, .items = {start, stop, step}});
  }

  SyntaxPtr atom() {
    const std::size_t begin = token_.begin;
    switch (token_.kind) {
      case Token::Kind::integer:
      case Token::Kind::real: return number(begin, false);
      case Token::Kind::text:
        return finish(begin, {.kind = Kind::text, .text = std::string(take().text)});
      case Token::Kind::name: return name_or_call();
      default: break;
    }
    if (token_.is("(") || token_.is("[")) return bracketed();
    if (accept("None")) return finish(begin, {});
    if (accept("...")) return finish(begin, {.kind = Kind::ellipsis});
    if (!token_.is("True") && !token_.is("False")) refuse("a value");
    return finish(begin, {.kind = Kind::boolean, .integer = take().is("True") ? 1 : 0});
  }

  SyntaxPtr bracketed() {
    const Token open = take();
    std::vector<SyntaxPtr> items;
    const bool comma = separated(open.is("(") ? ")" : "]", [&] { items.push_back(conditional()); });
    if (open.is("(") && items.size() == 1 && !comma) return items[0];
    SyntaxPtr list = finish(open.begin, {.kind = Kind::list, .items = std::move(items)});
    if (open.is("(")) last_tuple_ = list;
    return list;
  }

  SyntaxPtr name_or_call() {
    const Token name = take();
    Syntax syntax{.kind = Kind::name, .text = std::string(name.text)};
    if (accept("(")) {
      syntax.kind = Kind::call;
      separated(")", [&] { argument(syntax); });
    }
    return finish(name.begin, std::move(syntax));
  }

  void argument(Syntax& syntax) {
    if (token_.kind == Token::Kind::name && read_token(source_, token_.end).is("=")) {
      syntax.keyword_spans.push_back(here());
      syntax.keywords.emplace_back(take().text);
      take();
    } else if (!syntax.keywords.empty() && token_.kind != Token::Kind::end) {
      fail(here(), "an argument without a name cannot follow one with a name");
    }
    syntax.items.push_back(conditional());
  }

  const PlacedText& source_;
  Token token_;
  std::size_t taken_end_ = 0;
  std::size_t depth_ = 0;
  SyntaxPtr last_tuple_;
};

}  // namespace

Span PlacedText::span_of(std::size_t begin, std::size_t end) const {
  if (offsets.empty()) return {span.file, span.offset + begin, end - begin};
  return {span.file, offsets[begin], offsets[end] - offsets[begin]};
}

SyntaxPtr parse_expression(const PlacedText& source) {
  if (source.text.size() > limits::expression_bytes) {
    fail(source.span,
         fmt::format("the expression is longer than {}", bytes_text(limits::expression_bytes)),
         "split it into several nodes.");
  }
  return ExpressionParser(source).whole();
}

SyntaxPtr parse_expression(std::string_view text) {
  return parse_expression(PlacedText{std::string(text), {}});
}

}  // namespace perch
