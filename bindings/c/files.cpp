#include "perch/files.hpp"

#include <memory>

#include "bindings/c/calls.h"
#include "bindings/c/settings.h"
#include "core/base/types/type_names.h"
#include "core/base/types/types.h"

struct perch_results {
  explicit perch_results(perch::Results given) : results(std::move(given)) {
    for (const auto& [name, array] : results) {
      arrays.push_back(perch::c::array_of(name.c_str(), array));
    }
  }
  perch_results(const perch_results&) = delete;
  perch_results& operator=(const perch_results&) = delete;

  perch::Results results;
  std::vector<perch_array> arrays;
};

namespace perch::c {
namespace {

static_assert(sizeof(perch_file) == 16 && sizeof(perch_file_options) == 64);

std::vector<NamedFile> named_files(const perch_file* files, std::size_t count) {
  std::vector<NamedFile> named;
  for (std::size_t at = 0; at < count; ++at) {
    const perch_file& each = given(files, "a list of files")[at];
    named.push_back({given(each.name, "a file's name"), given(each.file, "a file")});
  }
  return named;
}

void stop_if(int answer) {
  if (answer != 0) throw Error(Error::Kind::stopped, "the run was stopped");
}

RunFilesOptions run_options_from(const perch_file_options* from) {
  RunFilesOptions options;
  if (from == nullptr) return options;
  require_unused(from->reserved, "the options");
  apply_settings(
      from->settings, "split=AXIS, frames=INPUT and skip_large_results=true",
      [&](const std::string& key, const std::string& value) {
        if (key == "split") options.split = value;
        if (key == "frames") options.frames = value;
        return key == "split" || key == "frames" ||
               (key == "skip_large_results" && read_switch(value, options.skip_large_results));
      });
  if (from->on_progress == nullptr) return options;
  options.on_progress = [from](const Progress& progress) {
    stop_if(from->on_progress(progress.fraction.value_or(-1), progress.bytes, from->context));
  };
  return options;
}

ReadArrayOptions read_options_from(const perch_options* from) {
  ReadArrayOptions options;
  if (from == nullptr) return options;
  options.on_warning = warning_callback(*from);
  apply_settings(from->settings, "type=f32 and normalize=true",
                 [&](const std::string& key, const std::string& value) {
                   if (key != "type")
                     return key == "normalize" && read_switch(value, options.normalize);
                   options.type = parse_type(value);
                   return options.type.has_value();
                 });
  return options;
}

WriteArrayOptions write_options_from(const perch_options* from) {
  if (from == nullptr) return {};
  apply_settings(from->settings, "none for writing",
                 [](const std::string&, const std::string&) { return false; });
  return {warning_callback(*from)};
}

}  // namespace
}  // namespace perch::c

using namespace perch;
using namespace perch::c;

perch_status perch_read_array(const char* file, const perch_options* options, perch_array** array) {
  return guarded([&] {
    *given(array, "the place for the array") = nullptr;
    *array = new OwnedArray(read_array(given(file, "the file"), read_options_from(options)));
  });
}

void perch_free_array(perch_array* array) { delete static_cast<OwnedArray*>(array); }

perch_status perch_write_array(const char* file, const perch_array* array,
                               const perch_options* options) {
  return guarded([&] {
    perch_array named = *given(array, "the array");
    named.name = "value";
    write_array(given(file, "the file"), view_of(&named).view, write_options_from(options));
  });
}

perch_status perch_write_columns(const char* file, const perch_array* columns, size_t count,
                                 const perch_options* options) {
  return guarded([&] {
    std::vector<NamedView> views;
    write_columns(given(file, "the file"), views_of(columns, count, views),
                  write_options_from(options));
  });
}

perch_status perch_run_files(const perch_pipeline* pipeline, const perch_file* inputs,
                             size_t input_count, const perch_file* outputs, size_t output_count,
                             const perch_file_options* options, perch_results** results) {
  return guarded([&] {
    if (results != nullptr) *results = nullptr;
    Results unwritten =
        run_files(given(pipeline, "the pipeline")->pipeline, named_files(inputs, input_count),
                  named_files(outputs, output_count), run_options_from(options));
    if (results != nullptr) *results = new perch_results(std::move(unwritten));
  });
}

perch_status perch_run_batch(const perch_pipeline* pipeline, const perch_file* inputs,
                             size_t input_count, const perch_file* outputs, size_t output_count,
                             const perch_file_options* options) {
  return guarded([&] {
    std::function<void(const BatchItem&)> on_file;
    if (options != nullptr && options->on_file != nullptr) {
      on_file = [options](const BatchItem& item) {
        const perch_results results(item.results);
        const perch_status status =
            item.error ? report(status_of(*item.error), item.error->what()) : PERCH_OK;
        stop_if(options->on_file(item.file.c_str(), status, &results, options->context));
      };
    }
    run_batch(given(pipeline, "the pipeline")->pipeline, named_files(inputs, input_count),
              named_files(outputs, output_count), on_file, run_options_from(options));
  });
}

const perch_array* perch_result(const perch_results* results, const char* name) {
  if (results == nullptr || name == nullptr) return nullptr;
  for (const perch_array& array : results->arrays) {
    if (std::string_view(array.name) == name) return &array;
  }
  return nullptr;
}

void perch_free_results(perch_results* results) { delete results; }
