#include <cmath>

#include "perch/perch.h"
#include "tests/runtime/pipelines.h"

namespace perch::test {
namespace {

using Owned = std::unique_ptr<perch_pipeline, decltype(&perch_free)>;

constexpr const char* scale_text = R"toml(
  [pipeline]
  outputs = ['y']
  [inputs]
  x = 'f32'
  [uniforms]
  gain = 1.0
  [nodes]
  y = 'x * gain')toml";

TEST(CApi, DescribesRunsAndPlans) {
  const char* settings[] = {"device=cpu", "threads=1",   "place.gain=constant",
                            "arch=sm_90", "memory=256M", nullptr};
  const perch_options options{.settings = settings};
  perch_pipeline* raw = nullptr;
  ASSERT_EQ(perch_parse(scale_text, nullptr, &options, &raw), PERCH_OK) << perch_error();
  const Owned first(raw, perch_free);
  ASSERT_EQ(perch_set_number(raw, "gain", 3), PERCH_OK);
  ASSERT_EQ(perch_copy(first.get(), &raw), PERCH_OK);
  const Owned second(raw, perch_free);

  float x[] = {1, 2, 3, 4};
  const std::int64_t every_other = 2;
  const perch_array input{"x", x, PERCH_F32, 1, {2}, &every_other};
  perch_array output;
  ASSERT_EQ(perch_outputs(raw, &input, 1, &output, perch_output_count(raw)), PERCH_OK);
  EXPECT_STREQ(output.name, "y");
  Floats y(output.shape[0]);
  output.data = y.data();
  ASSERT_EQ(perch_run_into(raw, &input, 1, &output, 1, nullptr), PERCH_OK) << perch_error();
  EXPECT_EQ(y, (Floats{3, 9}));

  const char* text = nullptr;
  ASSERT_EQ(perch_plan(raw, "dot", "sm_80", &input, 1, &text), PERCH_OK) << perch_error();
  EXPECT_THAT(text, testing::AllOf(testing::HasSubstr("digraph"), testing::HasSubstr("constant")));
}

Owned parsed(const std::string& text) {
  const char* settings[] = {"device=cpu", nullptr};
  const perch_options options{.settings = settings};
  perch_pipeline* raw = nullptr;
  EXPECT_EQ(perch_parse(text.c_str(), PERCH_SOURCE_DIR "/examples/panel", &options, &raw), PERCH_OK)
      << perch_error();
  return {raw, perch_free};
}

constexpr const char* panel_text = R"toml(
  pipeline.outputs = ['y']
  inputs = { x = 'f32', flat = { type = 'u8', shape = ['n', 3] } }
  uniforms.gain = { value = 1.5, type = 'f32', min = 0, max = 4, changes = 'rarely', doc = 'Up' }
  tables = { curve = 'curve.csv', ramp = { expr = 'i', size = 2 } }
  nodes.y = 'lut1d(x * gain, curve)')toml";

TEST(CApi, ListsAndGetsSettings) {
  const Owned owned = parsed(panel_text);
  perch_pipeline* pipeline = owned.get();
  ASSERT_EQ(perch_set_number(pipeline, "gain", 3), PERCH_OK);
  const perch_description* inputs = nullptr;
  const perch_description* gain = nullptr;
  const perch_description* tables = nullptr;
  const char* const* files = nullptr;
  std::size_t counts[4] = {};
  ASSERT_EQ(perch_inputs(pipeline, &inputs, &counts[0]), PERCH_OK);
  ASSERT_EQ(perch_uniforms(pipeline, &gain, &counts[1]), PERCH_OK);
  ASSERT_EQ(perch_tables(pipeline, &tables, &counts[2]), PERCH_OK);
  ASSERT_EQ(perch_files(pipeline, &files, &counts[3]), PERCH_OK);
  ASSERT_THAT(counts, testing::ElementsAre(2, 1, 2, 1));

  EXPECT_STREQ(files[0], PERCH_SOURCE_DIR "/examples/panel/curve.csv");
  EXPECT_EQ(inputs[0].rank, -1);
  EXPECT_EQ(inputs[1].type, PERCH_U8);
  EXPECT_EQ(Dims(std::span(inputs[1].shape, inputs[1].rank)), (Dims{-1, 3}));
  EXPECT_STREQ(gain->doc, "Up");
  EXPECT_STREQ(gain->changes, "rarely");
  EXPECT_EQ(std::pair(gain->min, gain->max), std::pair(0.0, 4.0));
  EXPECT_EQ(tables[0].max, HUGE_VAL);
  EXPECT_EQ(tables[1].initial, nullptr);

  double number = 0;
  ASSERT_EQ(perch_get_number(pipeline, gain->name, &number), PERCH_OK);
  EXPECT_EQ(number, 3);
  ASSERT_EQ(perch_set(pipeline, gain->initial), PERCH_OK);
  ASSERT_EQ(perch_get_number(pipeline, "gain", &number), PERCH_OK);
  EXPECT_EQ(number, 1.5);
  EXPECT_EQ(perch_get_number(pipeline, "curve", &number), PERCH_ERROR_INPUT);
  EXPECT_THAT(perch_error(), testing::HasSubstr("holds 5 numbers"));

  perch_array* curve = nullptr;
  ASSERT_EQ(perch_get(pipeline, "curve", &curve), PERCH_OK);
  EXPECT_EQ(static_cast<const float*>(curve->data)[curve->shape[0] - 1], 120);
  EXPECT_EQ(perch_set(pipeline, curve), PERCH_OK);
  perch_free_array(curve);
}

TEST(CApi, ChecksAReplacement) {
  const std::string start = "pipeline.outputs = ['y']\ninputs.x = 'f32'\nnodes.y = ";
  const Owned running = parsed(scale_text);
  const perch_array x{.name = "x", .rank = 1, .shape = {6}};
  const Owned shorter = parsed(start + "'x[1:]'");
  EXPECT_EQ(perch_check(parsed(start + "'x & 1'").get(), nullptr, 0), PERCH_ERROR_INPUT);
  EXPECT_EQ(perch_check(shorter.get(), &x, 1), PERCH_OK);
  EXPECT_EQ(perch_check_replaces(shorter.get(), running.get(), &x, 1), PERCH_ERROR_INPUT);
  EXPECT_THAT(perch_error(), testing::HasSubstr("(5,), but (6,)"));
  EXPECT_EQ(perch_check_replaces(parsed(start + "'-x'").get(), running.get(), &x, 1), PERCH_OK);
  EXPECT_EQ(perch_check_replaces(shorter.get(), nullptr, &x, 1), PERCH_ERROR_INPUT);
}

TEST(CApi, SummarizesThePlanAsItsJsonDoes) {
  const Owned pipeline = parsed(panel_text);
  const perch_array x{.name = "x", .rank = 1, .shape = {1 << 20}};
  const perch_summary* summary = nullptr;
  const char* json = nullptr;
  ASSERT_EQ(perch_plan_summary(pipeline.get(), "sm_13", &x, 1, &summary), PERCH_OK);
  ASSERT_EQ(perch_plan(pipeline.get(), "json", "sm_13", &x, 1, &json), PERCH_OK);
  const auto expect_key = [&](const std::string& key, const std::string& text) {
    EXPECT_THAT(json, testing::HasSubstr('"' + key + "\": \"" + text + '"'));
  };
  EXPECT_STREQ(summary->arch, "sm_13");
  ASSERT_EQ(summary->kernel_count, 1);
  EXPECT_STREQ(summary->kernels[0].schedule, "flat");
  EXPECT_EQ(summary->kernels[0].bytes_moved >> 20, 8);
  EXPECT_EQ(summary->device_bytes >> 20, 8);
  EXPECT_GT(summary->kernels[0].microseconds, 0);
  EXPECT_GT(summary->microseconds, 0);
  std::map<std::string, std::int64_t> bytes;
  for (const perch_summary_value& value : std::span(summary->values, summary->value_count)) {
    expect_key("placement", value.placement);
    expect_key("reason", value.reason);
    if (std::string_view(value.kernel) == summary->kernels[0].name) bytes[value.name] = value.bytes;
  }
  EXPECT_EQ(bytes["gain"], 4);
  EXPECT_EQ(bytes["curve"], 20);
}

TEST(CApi, ResetsState) {
  const char* settings[] = {"device=cpu", nullptr};
  const perch_options options{.settings = settings};
  perch_pipeline* raw = nullptr;
  const char* text = "pipeline.outputs = ['n']\nstate.n = { start = 5, next = 'n + 1' }";
  ASSERT_EQ(perch_parse(text, nullptr, &options, &raw), PERCH_OK) << perch_error();
  const Owned owned(raw, perch_free);
  std::int64_t n = 0;
  const perch_array output{"n", &n, PERCH_I64};
  for (const int expected : {5, 6, 5, 6}) {
    ASSERT_EQ(perch_run_into(raw, nullptr, 0, &output, 1, nullptr), PERCH_OK) << perch_error();
    EXPECT_EQ(n, expected);
    if (n == 6) {
      ASSERT_EQ(perch_reset(raw, nullptr), PERCH_OK);
    }
  }
}

TEST(CApi, FailuresAreStatuses) {
  const auto expect_refused = [](perch_status status, const char* text) {
    EXPECT_EQ(status, PERCH_ERROR_INPUT);
    EXPECT_THAT(perch_error(), testing::HasSubstr(text));
  };
  perch_pipeline* raw = nullptr;
  const char* settings[] = {"threads=many", nullptr};
  const perch_options options{.settings = settings};
  expect_refused(perch_parse(scale_text, nullptr, &options, &raw), "threads=many");
  expect_refused(perch_load("absent.toml", nullptr, &raw), "absent.toml");
  expect_refused(perch_set_number(raw, "gain", 1), "NULL");

  ASSERT_EQ(perch_parse(scale_text, nullptr, nullptr, &raw), PERCH_OK);
  const Owned pipeline(raw, perch_free);
  expect_refused(perch_set_number(raw, "gian", 1), "gain");
  expect_refused(perch_run_into(raw, nullptr, 1, nullptr, 0, nullptr), "NULL");
  const perch_array deep{.name = "x", .rank = 9};
  expect_refused(perch_bind(raw, &deep), "9 axes");
  const perch_array unset{.name = "x", .reserved = {0, 0, 7}};
  expect_refused(perch_bind(raw, &unset), "reserved");
  const perch_options later{.reserved = {&raw}};
  expect_refused(perch_load("absent.toml", &later, &raw), "reserved");
}

}  // namespace
}  // namespace perch::test
