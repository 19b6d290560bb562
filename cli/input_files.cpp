#include "cli/input_files.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/flag_values.h"
#include "core/text.h"
#include "runtime/inspect.h"

namespace perch::cli {
namespace {

void check_input_name(const Graph& graph, const std::string& name) {
  std::vector<std::string> names;
  for (const Input& input : graph.inputs) names.push_back(input.name);
  if (std::count(names.begin(), names.end(), name) > 0) return;
  for (const Parameter& parameter : graph.parameters) {
    if (parameter.name != name) continue;
    fail(cat(quote(name), " is a ", parameter.is_table ? "table" : "uniform", ", not an input"),
         parameter.is_table ? "give it with --table." : "give it with --set.");
  }
  fail(cat("the pipeline has no input ", quote(name)), suggest(name, names));
}

// A CSV file cannot tell one column or row from a matrix with one, so the declared shape does.
Array with_declared_rank(const LabelledArray& read, const Input& input) {
  View view = read.values.view();
  const std::int64_t columns = std::ssize(read.labels);
  if (columns == 0 || !input.shape || input.shape->size() == view.shape.size()) return read.values;
  if (input.shape->size() == 2) view.shape = {view.size() / columns, columns};
  if (input.shape->size() == 1 && columns == 1) view.shape = {view.size()};
  if (input.shape->empty() && view.size() == 1) view.shape = {};
  return Array::copy_of(view);
}

}  // namespace

std::vector<InputSource> find_inputs(const Pipeline& pipeline, std::span<const std::string> flags,
                                     bool files_needed) {
  const Graph graph = graph_of(pipeline);
  const std::map<std::string, std::string> given = parse_assignments("--in", flags);
  for (const auto& [name, spec] : given) {
    check_input_name(graph, name);
    if (spec.empty()) fail(cat("--in gives no file for ", quote(name)));
  }
  std::vector<InputSource> sources;
  for (const Input& input : graph.inputs) {
    if (const auto found = given.find(input.name); found != given.end()) {
      sources.push_back({input, found->second, true});
    } else if (needs_input(pipeline, input.name)) {
      if (files_needed && input.file.empty()) {
        fail(input.span, cat("the input ", quote(input.name), " has no file"),
             cat("give it one with --in ", input.name, "=FILE."));
      }
      // Beside the user's own data, a pipeline's sample is easily taken by mistake.
      if (!given.empty() && !input.file.empty()) {
        print_warning(
            cat("no --in gives ", quote(input.name), ", so it is read from ", input.file));
      }
      sources.push_back({input, input.file});
    }
  }
  return sources;
}

NamedArray read_input(const InputSource& source) {
  const Input& input = source.input;
  try {
    const LabelledArray read =
        read_labelled(source.spec, {input.type, input.normalize, print_warning});
    return {input.name, with_declared_rank(read, input), read.labels};
  } catch (const Error& error) {
    if (source.from_flag || error.place().line > 0) throw;
    // The pipeline names the file, so its line is the one to change.
    throw Error(error.kind(), place_of(input.span), cat(error.place().file, ": ", error.message()),
                error.help());
  }
}

std::vector<NamedView> views_of(const std::vector<NamedArray>& arrays) {
  std::vector<NamedView> views;
  views.reserve(arrays.size());
  for (const NamedArray& array : arrays) views.push_back({array.name, array.values.view()});
  return views;
}

}  // namespace perch::cli
