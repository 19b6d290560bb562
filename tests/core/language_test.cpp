#include <gmock/gmock.h>

#include <cmath>

#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "core/graph/parameter_value.h"
#include "core/language/parse.h"
#include "io/pipeline/pipeline_file.h"
#include "ops/builtin.h"
#include "tests/support/errors.h"

namespace perch {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

std::string spelled(const Syntax& syntax) {
  std::vector<std::string> items;
  for (const SyntaxPtr& item : syntax.items) items.push_back(spelled(*item));
  for (std::size_t at = 0; at < syntax.keywords.size(); ++at) {
    items[items.size() - syntax.keywords.size() + at].insert(0, syntax.keywords[at] + "=");
  }
  switch (syntax.kind) {
    case Syntax::Kind::integer: return fmt::to_string(syntax.integer);
    case Syntax::Kind::real: return fmt::format("{}f", syntax.real);
    case Syntax::Kind::boolean: return syntax.integer != 0 ? "True" : "False";
    case Syntax::Kind::text: return quote(syntax.text);
    case Syntax::Kind::none: return "None";
    case Syntax::Kind::ellipsis: return "...";
    case Syntax::Kind::name: return syntax.text;
    case Syntax::Kind::call: return fmt::format("{}({})", syntax.text, join(items, " "));
    case Syntax::Kind::list: return fmt::format("[{}]", join(items, " "));
    case Syntax::Kind::large_integer:
      return fmt::format("{}u", static_cast<std::uint64_t>(syntax.integer));
    case Syntax::Kind::field: return fmt::format("{}.{}", items[0], syntax.text);
    default: return join(items, ":");
  }
}

TEST(Parse, ReadsAsPythonDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"-2 ** -x ** 2", "negative(power(2 negative(power(x 2))))"},
      {"a - b - -1 * c", "subtract(subtract(a b) multiply(-1 c))"},
      {"a < b <= c", "logical_and(less(a b) less_equal(b c))"},
      {"(a < b) < c", "less(less(a b) c)"},
      {"not a == b and c or d", "logical_or(logical_and(logical_not(equal(a b)) c) d)"},
      {"a if b else c if d else e", "where(b a where(d c e))"},
      {"f(x, 'a', n=(1,), m=(),)", "f(x \"a\" n=[1] m=[])"},
      {"x[..., None, ::2, 1:][(i, j)]",
       "subscript(subscript(x [... None None:None:2 1:None:None]) [i j])"},
      {"x[[1, 2]]", "subscript(x [[1 2]])"},
      {"[1_000, 0xFf, 0o17, 0b11, 1., .5, 1e-3, 0x1e-1, True]",
       "[1000 255 15 3 1f 0.5f 0.001f subtract(30 1) True]"},
      {"-9223372036854775808", "-9223372036854775808"},
      {"0x8000000000000000", "9223372036854775808u"},
      {"-r.value[0] ** f(x).n + `b.hi`",
       "add(negative(power(subscript(r.value [0]) f(x).n)) b.hi)"},
      {"größe # why\n + `a-b`", "add(größe a-b)"}};
  for (const auto& [text, tree] : cases) EXPECT_EQ(spelled(*parse_expression(text)), tree) << text;
}

TEST(Parse, SaysWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "expected a value"},
      {"a +", "the expression ends"},
      {"(a", "expected \",\" or \")\""},
      {"a b", "expected an operator"},
      {"2x", "is not a number"},
      {"010", "cannot start with 0"},
      {"1e999", "does not fit"},
      {"-9223372036854775809", "does not fit in i64"},
      {"a && b", "write \"and\""},
      {"np.sqrt(x)", "no modules"},
      {"a = b", "=="},
      {"a − b", "write \"-\""},
      {"f(a=1, 2)", "cannot follow"},
      {"x[]", "expected an index"},
      {"'abc", "not closed"},
      {"a + not b", "expected a value"},
      {"a if b", "expected \"else\""}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error_of([source = text] { return parse_expression(source); }), HasSubstr(message))
        << text;
  }
}

TEST(Parse, BoundsNestingOfEveryKind) {
  for (const char* opening : {"(", "[", "-", "not ", "f(", "x[", "2 ** ", "a if b else "}) {
    std::string text;
    for (int depth = 0; depth < 20'000; ++depth) text += opening;
    EXPECT_THAT(error_of([&] { return parse_expression(text); }), HasSubstr("nested more than"));
  }
}

using GivenShapes = std::vector<std::optional<Dims>>;

TypedGraph typed(const std::string& sections, const GivenShapes& shapes = {}) {
  const std::string text = "[pipeline]\noutputs = ['y']\n" + sections;
  return elaborate(parse_graph(text, "p.toml", {}, builtin_ops()), shapes);
}

std::string fault(const std::string& sections, const GivenShapes& shapes = {}) {
  return error_of([&] { return typed(sections, shapes); });
}

TEST(Elaborate, TakesLongChainsOfNodesAndOfTerms) {
  constexpr int length = 10'000;
  std::string nodes = "[inputs]\nn0 = 'f32'\n[nodes]\n";
  std::string sum = fmt::format("n{}", length);
  for (int at = length; at > 0; --at) {
    nodes += fmt::format("n{} = 'sqrt(n{})'\n", at, at - 1);
    sum += "+n0";
  }
  const TypedGraph graph = typed(fmt::format("{}y = '{}'", nodes, sum));
  EXPECT_EQ(graph.outputs[0].expr.type(), Type::f32);
  EXPECT_EQ(graph.nodes[17].expr.node().owner, 17);
}

TEST(Elaborate, WorksOutTheMiddleOfAChainedComparisonOnce) {
  std::string formula = "x";
  for (int depth = 0; depth < 60; ++depth) formula = fmt::format("(0 < {} < 2)", formula);
  EXPECT_EQ(
      typed(fmt::format("[inputs]\nx = 'f32'\n[nodes]\ny = '{}'", formula)).outputs[0].expr.type(),
      Type::boolean);
}

TEST(Elaborate, PrefersTheUsersNames) {
  const TypedGraph graph = typed("[inputs]\npi = 'f16'\n[nodes]\nmean = 'mean(pi)'\ny = 'mean'");
  EXPECT_EQ(graph.inputs[0].expr.type(), Type::f16);
  EXPECT_EQ(graph.outputs[0].expr.type(), Type::f32);
}

TEST(Elaborate, DeadNodesAreCheckedButGuardNothing) {
  const std::string live =
      "[inputs]\nx = 'f32'\nz = {type = 'f32', shape = [5]}\n[nodes]\ny = 'x'\n";
  EXPECT_THAT(fault(live + "dead = 'x & 1'"), HasSubstr("p.toml:8:9: error: bit operators"));
  const TypedGraph graph = typed(live + "dead = 'x + z'", {Dims{5}});
  EXPECT_TRUE(graph.nodes[0].live && !graph.nodes[1].live);
  EXPECT_TRUE(graph.inputs[0].live && !graph.inputs[1].live);
  EXPECT_TRUE(graph.pool->guards().empty());
}

TEST(Elaborate, ChecksDeclaredShapes) {
  const std::string text =
      "[inputs]\na = {type = 'u8', shape = ['h', 'w', 3]}\nb = {type = 'u8', shape = ['w']}\n"
      "[nodes]\ny = 'a + b[:, None]'";
  EXPECT_THAT(fault(text, {Dims{2, 5, 4}}),
              HasSubstr("p.toml:4:1: error: input \"a\" has the shape (2, 5, 4)"));
  EXPECT_THAT(fault(text, {Dims{2, 5, 3}, Dims{6}}), HasSubstr("w is 5 in \"a\""));
  const TypedGraph given = typed(text, {Dims{2, 5, 3}});
  EXPECT_EQ(given.inputs[1].expr.shape()[0], given.inputs[0].expr.shape()[1]);
  EXPECT_FALSE(given.inputs[0].expr.shape()[0].is_fixed());

  const Dims assumed = sample_of(typed(text).outputs[0].expr.shape());
  EXPECT_NE(assumed[0], assumed[1]);
  EXPECT_NEAR(std::log2(assumed[0] * assumed[1] * assumed[2]), 26, 0.1);
}

TEST(Elaborate, SaysWhatItAssumed) {
  const std::string inputs = "[inputs]\na = 'f32'\nb = 'f32'\n[nodes]\n";
  EXPECT_THAT(typed(inputs + "y = 'a'").notes, ElementsAre(HasSubstr("(67108864,)")));
  EXPECT_EQ(sample_of(typed(inputs + "y = 'b'", {Dims{7, 9}}).outputs[0].expr.shape()),
            (Dims{7, 9}));
  EXPECT_THAT(fault(inputs + "y = 'a * [1, 2, 3, 4, 5]'"), HasSubstr("--shape a="));
  EXPECT_THAT(fault(inputs + "y = 'a * [1, 2, 3]'", {Dims{7}}), testing::Not(HasSubstr("--shape")));
}

TEST(Elaborate, OptionsReadOnlyUniformsThatNeverChange) {
  const std::string text =
      "[inputs]\nx = 'f32'\n[uniforms]\noften = 4\nfixed = {value = 4, changes = "
      "'never'}\n[nodes]\n";
  const TypedGraph graph = typed(text + "y = 'histogram(x, bins=2 * fixed)'");
  EXPECT_EQ(sample_of(graph.outputs[0].expr.shape()), Dims{8});
  EXPECT_THAT(graph.frozen, ElementsAre(1));
  EXPECT_THAT(fault(text + "y = 'histogram(x, bins=often)'"),
              HasSubstr("p.toml:9:24: error: parameter \"bins\" of \"histogram\" must be known"));
}

TEST(Elaborate, AListOfNumbersIsUntyped) {
  const std::string text = "[inputs]\nx = {type = 'u8', shape = ['n', 2]}\n[nodes]\n";
  EXPECT_EQ(typed(text + "y = 'x * [1, 2]'").outputs[0].expr.type(), Type::u8);
  EXPECT_EQ(typed(text + "y = 'x * [1, 2.5]'").outputs[0].expr.type(), Type::f32);
  EXPECT_THAT(fault(text + "y = '[[1, 2], [3, 4, 5]]'"), HasSubstr("cannot be stacked"));
  EXPECT_THAT(fault(text + "y = 'sqrt(None)'"), HasSubstr("not None"));
}

TEST(Elaborate, ABuiltInBodyCanGiveSeveralResults) {
  const auto ops = std::make_shared<Registry>(*builtin_ops());
  ops->add({.name = "split", .parameters = {{.name = "x"}}, .body = [](const Call& call) {
              const Expr x = call["x"];
              return OpResults{{"high", x >> 8}, {"is_odd", equal(x & 1, 1)}};
            }});
  const std::string text =
      "pipeline.outputs = ['a', 'b']\ninputs.x = 'u16'\n"
      "nodes = { r = 'split(x)', a = 'r.is_odd', b = 'r.high' }";
  const TypedGraph graph = elaborate(parse_graph(text, "p.toml", {}, ops), {});
  EXPECT_EQ(graph.outputs[0].expr.node().prim, Prim::eq);
  EXPECT_EQ(graph.outputs[1].expr.node().prim, Prim::shr);
}

TEST(Elaborate, WarnsOnceOfABodyThatIsCalledTwice) {
  const TypedGraph graph = typed(
      "[ops]\nf = {inputs = ['a'], body = 'max(a, 0)'}\n[inputs]\nx = 'f32'\n[nodes]\n"
      "y = 'f(x) + f(-x)'");
  EXPECT_THAT(graph.warnings, ElementsAre(testing::StartsWith("p.toml:4:37: max(x, 0)")));
}

TEST(Suggest, OffersSlipsAndNoOtherNames) {
  const std::vector<std::string> cards{"v100", "sm_90"};
  EXPECT_THAT(suggest("SM90", cards), testing::StartsWith("did you mean \"sm_90\"?"));
  for (const char* other :
       {"NVIDIA H100", "h100", "b100", "sm_80", "sm_9", "sm_09", "sm_90a", ""}) {
    EXPECT_EQ(suggest(other, cards), "the valid names are \"v100\", \"sm_90\".") << other;
  }
}

TEST(ParameterValue, RefusesWhatWouldChangeTheNumber) {
  const auto set = [](Type type, const char* text) {
    const Parameter parameter{.name = "k", .value = Array(type, {})};
    return converted_value(parameter, parse_value("k", text).view());
  };
  const auto refusal = [&](Type type, const char* text) {
    return error_of([&] { return set(type, text); });
  };
  EXPECT_EQ(set(Type::u8, "255.0").item<int>(), 255);
  EXPECT_EQ(set(Type::i64, "9007199254740993").item<std::int64_t>(), 9007199254740993);
  EXPECT_EQ(set(Type::u64, "18446744073709551615").item<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(set(Type::u64, "0xFF00_0000_0000_0001").item<std::uint64_t>(), 0xFF00000000000001);
  EXPECT_THAT(parse_value("k", "1,18446744073709551615").to_vector<std::uint64_t>(),
              ElementsAre(1, UINT64_MAX));
  EXPECT_THAT(refusal(Type::u64, "18446744073709551616"), HasSubstr("does not fit in 64 bits"));
  EXPECT_EQ(set(Type::f32, "-Inf").item<double>(), -HUGE_VAL);
  EXPECT_TRUE(set(Type::boolean, "true").item<bool>());
  EXPECT_THAT(refusal(Type::i32, "1.5"), HasSubstr("is an integer"));
  EXPECT_THAT(refusal(Type::i32, "nan"), HasSubstr("is an integer"));
  EXPECT_THAT(refusal(Type::f32, "1,5"), HasSubstr("takes one number, not 2 numbers"));
  EXPECT_THAT(refusal(Type::f32, "fast"), HasSubstr("is not a value"));
  const std::pair<Type, const char*> misfits[] = {
      {Type::u8, "256"},    {Type::u64, "-1"},   {Type::i64, "9223372036854775808"},
      {Type::boolean, "2"}, {Type::f32, "1e39"}, {Type::i64, "9223372036854775808.0"}};
  for (const auto& [type, text] : misfits) {
    EXPECT_THAT(refusal(type, text), HasSubstr("does not fit")) << text;
  }
}

TEST(ParameterValue, LeavesTheOldValueWhenOneEntryIsOutOfRange) {
  const Parameter parameter{
      .name = "k", .value = Array(Type::f32, {2}), .lowest = 0, .highest = 0.1};
  std::vector<float> held{0, 0};
  const float strided[] = {0.1F, 9, 0.05F};
  convert_value(parameter, view(strided, {2}, {2}), held.data());
  EXPECT_THAT(
      error_of([&] { convert_value(parameter, parse_value("k", "0,0.2").view(), held.data()); }),
      HasSubstr("must be from 0 to 0.1, not 0.2"));
  EXPECT_THAT(held, ElementsAre(0.1F, 0.05F));
}

}  // namespace
}  // namespace perch
