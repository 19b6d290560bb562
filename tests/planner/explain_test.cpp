#include "planner/explain/explain.h"

#include <gmock/gmock.h>

#include "core/base/json.h"
#include "io/profile/profile.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"

namespace perch {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Written out, so that these tests say how a plan is shown and not what the planner decides.
Plan shown_plan(const std::string& arch, Placement placement, std::int64_t offset) {
  Plan plan{.name = "scale", .target = {.name = arch, .card = "a card"}};
  const Target real = find_target("sm_90");
  plan.target.costs = real.costs;
  plan.target.limits = real.limits;
  plan.target.limits.args_bytes = 4096;
  constexpr SizeId length{0}, zero{1}, one{2};
  constexpr BufferId x{0}, y{1}, param{2}, root{3};
  plan.sizes = {{.prim = Prim::extent}, {.immediate = 0}, {.immediate = 1}};
  plan.sample_sizes = {1024, 0, 1};
  plan.buffers = {
      {.name = "x", .origin = Buffer::Origin::input, .shape = {length}, .count = length},
      {.name = "y", .origin = Buffer::Origin::output, .shape = {length}, .count = length},
      {.name = "param", .origin = Buffer::Origin::parameter, .fixed_bytes = 8},
      {.name = "y.0", .origin = Buffer::Origin::host, .fixed_bytes = 4, .from = "sqrt(param)"}};
  plan.host_tasks = {{.reads = {param}, .result = root}};
  plan.folded = {{.name = "param", .op = "y", .bytes = 8, .reason = "feeds uniform work"}};
  Kernel kernel{.name = "k0", .ops = {"y"}, .extents = {length}, .count = length};
  kernel.accesses = {{0, zero, {one}}, {1, zero, {one}}};
  kernel.operands = {{.buffer = x},
                     {.buffer = y, .written = true},
                     {.buffer = root,
                      .placed = true,
                      .op = "y",
                      .placement = placement,
                      .offset = offset,
                      .reason = "the reason on " + arch,
                      .rejected = {{Placement::global, "a load", 3}, {Placement::shared, "full"}}}};
  kernel.fields = {{.index = 0}, {.index = 1, .offset = 8}};
  kernel.args_bytes = 20;
  plan.kernels = {kernel};
  plan.steps = {{.reads = {x, root}, .writes = {y}}};
  plan.notes = {"a note"};
  return plan;
}

TEST(Explain, TextGivesEachValueItsPlaceAndWhatLost) {
  const Plan plan = shown_plan("sm_90", Placement::args, 16);
  const KernelResources resources{"sm_90", "k0", 14, 0};
  const std::string text = plan_text({&plan, 1}, {&resources, 1});
  EXPECT_THAT(text, HasSubstr("costs estimated for a card"));
  EXPECT_THAT(text, ContainsRegex("param +host +8 B\n +. feeds uniform work"));
  EXPECT_THAT(text, ContainsRegex(R"(y\.0 +args \+16 +f32 +4 B\s+= sqrt\(param\))"));
  EXPECT_THAT(text, ContainsRegex(R"(not global \([0-9.]+ us, [0-9.]+x\): a load)"));
  EXPECT_THAT(text, HasSubstr("not shared: full"));
  EXPECT_THAT(text, HasSubstr("1,024 elements, 8 KB moved; predicted "));
  EXPECT_THAT(text, HasSubstr("args 20 B of 4 KB"));
  EXPECT_THAT(text, HasSubstr("14 registers, no spills"));
}

TEST(Explain, ComparisonMarksOnlyWhatDiffers) {
  std::vector<Plan> plans{shown_plan("sm_13", Placement::constant, 0),
                          shown_plan("sm_90", Placement::args, 16)};
  plans[0].warnings = {"too old"};
  const std::string text = plan_text(plans);
  EXPECT_THAT(text, ContainsRegex(R"(\* y\.0 \(y\) +constant \+0 +args \+16)"));
  EXPECT_THAT(text, ContainsRegex("\n  param \\(y\\) +host +host\n"));
  EXPECT_THAT(text, HasSubstr("sm_13: constant: the reason on sm_13"));
  EXPECT_THAT(text, HasSubstr("note: a note\nwarning: (sm_13) too old\n"));
}

TEST(Explain, JsonIsAnObjectForOnePlanAndAListForSeveral) {
  const std::vector<Plan> plans(2, shown_plan("sm_90", Placement::args, 16));
  EXPECT_EQ(plan_json(plans).front(), '[');
  std::string one = plan_json({plans.data(), 1});
  std::erase_if(one, [](char letter) { return letter == ' ' || letter == '\n'; });
  EXPECT_THAT(one, testing::StartsWith(R"({"format":1,"arch":"sm_90")"));
  EXPECT_THAT(one, HasSubstr(R"({"name":"k0","ops":["y"],"args_bytes":20,"constant_bytes":0,)"));
  EXPECT_THAT(one, HasSubstr(R"("kernel":"k0","bytes":4,"placement":"args","offset":16,)"));
  EXPECT_THAT(one, HasSubstr(R"({"name":"param","op":"y","bytes":8,"placement":"host",)"));
}

TEST(Explain, UsersTextStaysText) {
  Plan plan = shown_plan("sm_90", Placement::args, 16);
  plan.buffers[0].name = "</script>\"\\&\n\x1b\xff";
  EXPECT_THAT(plan_text({&plan, 1}), HasSubstr(R"(\x0a\x1b)"));
  EXPECT_THAT(plan_dot({&plan, 1}), HasSubstr(R"(</script>\"\\&amp;\\x0a)"));
  EXPECT_THAT(plan_json({&plan, 1}), HasSubstr("\\\"\\\\&\\n\\u001b\xEF\xBF\xBD"));
  EXPECT_THAT(plan_html({&plan, 1}), Not(HasSubstr("</script>\\")));
}

TEST(Explain, NumbersAreShort) {
  EXPECT_EQ(explain::count_text(999), "999");
  EXPECT_EQ(explain::count_text(1000003), "1,000,003");
  EXPECT_EQ(explain::time_text(2.4149), "2.41 us");
  EXPECT_EQ(explain::time_text(12345), "12.3 ms");
  EXPECT_EQ(Json(std::numeric_limits<double>::infinity()).text(), "null");
}

TEST(Explain, ColumnsCountLettersAndLongLinesWrap) {
  EXPECT_THAT(explain::aligned({{"größe", "a"}, {"x", "b"}}),
              testing::ElementsAre("größe  a\n", "x      b\n"));
  const std::string word(60, 'w');
  EXPECT_EQ(explain::paragraph("a: ", word + " " + word), "a: " + word + "\n   " + word + "\n");
}

}  // namespace
}  // namespace perch
