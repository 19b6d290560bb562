#include "perch/files.hpp"

#include <unistd.h>

#include <fstream>
#include <numeric>

#include "core/base/system/temporary_name.h"
#include "perch/perch.h"
#include "tests/runtime/pipelines.h"
#include "tests/support/errors.h"

namespace perch::test {
namespace {

class Files : public testing::Test {
 protected:
  static constexpr const char* text = R"toml(
    pipeline.outputs = ['y', 'total']
    inputs.x = 'i32'
    nodes = { y = 'x + 1', total = 'sum(x)' })toml";

  Files() {
    std::filesystem::create_directories(folder);
    std::iota(counts.begin(), counts.end(), 0);
    write_array(x, view(counts));
    write_array(y, view(old));
  }
  ~Files() override { std::filesystem::remove_all(folder); }

  void expect_untouched() const {
    EXPECT_EQ(read_array(y).to_vector<std::int32_t>(), old);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
  }

  const std::filesystem::path folder =
      testing::TempDir() + "perch-files-" + std::to_string(::getpid());
  const std::filesystem::path x = folder / "x.npy";
  const std::filesystem::path y = folder / "y.npy";
  std::vector<std::int32_t> counts = std::vector<std::int32_t>(100'000);
  const std::vector<std::int32_t> old = {7};
};

TEST_F(Files, ACallbackThatThrowsStopsTheRun) {
  const auto pipeline = Pipeline::parse(text, {.device = "cpu", .memory = 100'000});
  for (const double when : {0.3, 1.0}) {
    const auto stop = [&](const Progress& progress) {
      if (progress.fraction >= when) throw std::range_error("enough");
    };
    EXPECT_THROW(run_files(pipeline, {{"x", x}}, {{"y", y}}, {.on_progress = stop}),
                 std::range_error);
    expect_untouched();
  }
  EXPECT_EQ(run_files(pipeline, {{"x", x}}, {{"y", y}})["total"].item<std::int64_t>(),
            4'999'950'000);
  for (std::int32_t& count : counts) ++count;
  EXPECT_EQ(read_array(y).to_vector<std::int32_t>(), counts);
}

TEST_F(Files, AnArrayThatCannotBeWrittenIsRefused) {
  EXPECT_THAT(error_of([&] { write_array(y, device_view(counts.data(), {3})); }),
              testing::HasSubstr("device memory"));
  EXPECT_THAT(error_of([&] { write_array(y, view<float>(nullptr, {3})); }),
              testing::HasSubstr("null pointer"));
  EXPECT_THAT(error_of([&] { write_array(y, view(counts.data(), {-3})); }),
              testing::HasSubstr("shape"));
  expect_untouched();
}

TEST_F(Files, ASignalHandlerCanRemoveTemporaryNames) {
  const TemporaryName first(folder / "first.tmp");
  const TemporaryName second(folder / "second.tmp");
  for (const TemporaryName* name : {&first, &second}) std::ofstream(name->path()) << "part";
  remove_temporary_names();
  expect_untouched();
}

TEST_F(Files, CCallbacksStopARunOrABatch) {
  perch_pipeline* pipeline = nullptr;
  ASSERT_EQ(perch_parse(text, nullptr, nullptr, &pipeline), PERCH_OK);
  const std::string pattern = folder / "x*.npy";
  const perch_file input{"x", x.c_str()};
  const perch_file inputs{"x", pattern.c_str()};
  const perch_file output{"y", y.c_str()};
  const perch_file_options stopping{
      .on_progress = [](double, std::int64_t bytes, void*) { return bytes > 0 ? 1 : 0; }};
  perch_results* results = nullptr;
  EXPECT_EQ(perch_run_files(pipeline, &input, 1, &output, 1, &stopping, &results), PERCH_STOPPED);
  EXPECT_EQ(results, nullptr);
  EXPECT_EQ(perch_run_batch(pipeline, &inputs, 1, &output, 1, &stopping), PERCH_STOPPED);
  EXPECT_EQ(perch_run_files(pipeline, nullptr, 1, &output, 1, nullptr, nullptr), PERCH_ERROR_INPUT);
  const char* settings[] = {"skip_large_results=true", "split=3", nullptr};
  const perch_file_options splitting{.settings = settings};
  EXPECT_EQ(perch_run_files(pipeline, &input, 1, &output, 1, &splitting, nullptr),
            PERCH_ERROR_INPUT);
  EXPECT_THAT(perch_error(), testing::HasSubstr("no input has an axis 3"));
  expect_untouched();

  ASSERT_EQ(perch_run_files(pipeline, &input, 1, &output, 1, nullptr, &results), PERCH_OK);
  EXPECT_EQ(perch_result(results, "y"), nullptr);
  EXPECT_EQ(*static_cast<std::int64_t*>(perch_result(results, "total")->data), 4'999'950'000);
  perch_free_results(results);
  perch_free(pipeline);
}

TEST_F(Files, CWritesColumnsAndReadsWithSettings) {
  const std::string log = folder / "log.csv";
  const std::int64_t every_other = 2;
  const perch_array columns[] = {{"a", counts.data(), PERCH_I32, 1, {3}},
                                 {"b", counts.data(), PERCH_I32, 1, {3}, &every_other}};
  ASSERT_EQ(perch_write_columns(log.c_str(), columns, 2, nullptr), PERCH_OK) << perch_error();
  const char* settings[] = {"type=u8", nullptr};
  const perch_options options{.settings = settings};
  perch_array* array = nullptr;
  ASSERT_EQ(perch_read_array((log + ":b").c_str(), &options, &array), PERCH_OK) << perch_error();
  EXPECT_EQ(array->type, PERCH_U8);
  const auto* const values = static_cast<std::uint8_t*>(array->data);
  EXPECT_THAT(std::vector(values, values + array->shape[0]), testing::ElementsAre(0, 2, 4));
  perch_free_array(array);
  settings[0] = "type=u9";
  EXPECT_EQ(perch_read_array(log.c_str(), &options, &array), PERCH_ERROR_INPUT);
  EXPECT_EQ(array, nullptr);
}

}  // namespace
}  // namespace perch::test
