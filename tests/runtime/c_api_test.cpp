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
