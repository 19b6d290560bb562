#include "bindings/python/src/files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/src/interpreter.h"
#include "bindings/python/src/python_pipeline.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "core/base/types/type_names.h"
#include "core/base/types/types.h"
#include "perch/files.hpp"

namespace perch::python {
namespace {

using FilePairs = std::vector<std::pair<std::string, std::filesystem::path>>;

std::vector<NamedFile> named_files(const FilePairs& pairs) {
  std::vector<NamedFile> files;
  files.reserve(pairs.size());
  for (const auto& [name, file] : pairs) files.push_back({name, file});
  return files;
}

nb::dict dict_of(const Results& results) {
  nb::dict arrays;
  for (const auto& [name, array] : results) arrays[nb::cast(name)] = numpy_array_of(array);
  return arrays;
}

// The warnings so far come first, so that one that is an error stops the run in time.
void call_back(const std::function<void()>& call) {
  with_gil([&] {
    issue_warnings();
    call();
  });
}

RunFilesOptions run_options(const std::string& split, const std::string& frames,
                            bool skip_large_results, nb::handle on_progress) {
  return {split, skip_large_results,
          [on_progress](const Progress& progress) {
            call_back([&] {
              call_python(on_progress, nb::cast(progress.fraction), nb::cast(progress.bytes));
            });
          },
          frames};
}

nb::object read_one(const std::filesystem::path& file, const std::optional<std::string>& type,
                    bool normalize) {
  ReadArrayOptions options{.normalize = normalize, .on_warning = hold_warning};
  if (type) {
    options.type = parse_type(*type);
    if (!options.type) fail("there is no type " + quote(*type), type_help(*type));
  }
  return numpy_array_of(unlocked([&] { return read_array(file, options); }));
}

void write_all(const std::filesystem::path& file,
               const std::vector<std::pair<std::string, nb::object>>& arrays) {
  CallStream unused;
  std::vector<Borrowed> held;
  std::vector<NamedView> views;
  for (const auto& [name, array] : arrays) {
    held.push_back(borrow_to_read(name, array, unused));
    views.push_back({name, held.back().view});
  }
  const WriteArrayOptions options{[](std::string_view message) {
    hold_warning(message);
    with_gil(issue_warnings);
  }};
  without_gil([&] { write_columns(file, views, options); });
}

// Runs take a copy, so that other threads and the callbacks may use the pipeline meanwhile.
nb::dict run_one(const PythonPipeline& pipeline, const FilePairs& inputs, const FilePairs& outputs,
                 const std::string& split, const std::string& frames, bool skip_large_results,
                 nb::handle on_progress) {
  const Pipeline copy = *pipeline.turn();
  const RunFilesOptions options = run_options(split, frames, skip_large_results, on_progress);
  return dict_of(unlocked(
      [&] { return run_files(copy, named_files(inputs), named_files(outputs), options); }));
}

void run_many(const PythonPipeline& pipeline, const FilePairs& inputs, const FilePairs& outputs,
              const std::string& split, const std::string& frames, bool skip_large_results,
              nb::handle on_progress, nb::handle on_file) {
  const Pipeline copy = *pipeline.turn();
  const RunFilesOptions options = run_options(split, frames, skip_large_results, on_progress);
  std::function<void(const BatchItem&)> report;
  if (!on_file.is_none()) {
    report = [on_file](const BatchItem& item) {
      call_back([&] {
        const std::string& file = item.file.native();
        call_python(on_file, nb::bytes(file.data(), file.size()), dict_of(item.results),
                    item.error ? python_error_of(*item.error) : nb::none());
      });
    };
  }
  without_gil([&] { run_batch(copy, named_files(inputs), named_files(outputs), report, options); });
  issue_warnings();
}

}  // namespace

void declare_files(nb::module_& module) {
  const nb::arg any;
  module.def("read_array", read_one, any, nb::arg().none(), any)
      .def("write_columns", write_all)
      .def("run_files", run_one)
      .def("run_batch", run_many, any, any, any, any, any, any, any, nb::arg().none());
}

}  // namespace perch::python
