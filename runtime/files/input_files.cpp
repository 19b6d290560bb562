#include "runtime/files/input_files.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/graph/liveness.h"
#include "io/file/file_error.h"
#include "runtime/inspect/inspect.h"

namespace perch::files {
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

// That of a raw file, where the declaration settles all but the first extent.
Dims shape_from_declaration(const Input& input, const std::string& path) {
  if (!input.shape) return {-1};
  Dims shape;
  for (const DeclaredAxis& axis : *input.shape) {
    if (axis.extent < 0 && !shape.empty()) {
      fail_in(path, cat("a raw file does not say what shape ", quote(input.name), " has"),
              "add a setting such as :shape=-1x1920x3, where -1 is as many as there are.");
    }
    shape.push_back(axis.extent);
  }
  return shape;
}

}  // namespace

std::vector<InputSource> find_inputs(const Pipeline& pipeline,
                                     const std::map<std::string, std::string>& given,
                                     bool files_needed) {
  const Graph graph = graph_of(pipeline);
  const auto& on_warning = options_of(pipeline).on_warning;
  for (const auto& [name, spec] : given) {
    check_input_name(graph, name);
    if (spec.empty()) fail(cat("--in gives no file for ", quote(name)));
  }
  std::vector<InputSource> sources;
  for (const Input& input : graph.inputs) {
    if (const auto found = given.find(input.name); found != given.end()) {
      sources.push_back({input, found->second, true, on_warning});
    } else if (needs_input(pipeline, input.name)) {
      if (files_needed && input.file.empty()) {
        fail(input.span, cat("the input ", quote(input.name), " has no file"),
             cat("give it one with --in ", input.name, "=FILE."));
      }
      // Beside the user's own data, a pipeline's sample is easily taken by mistake.
      if (!given.empty() && !input.file.empty()) {
        warn(pipeline,
             cat("no --in gives ", quote(input.name), ", so it is read from ", input.file));
      }
      sources.push_back({input, input.file, false, on_warning});
    }
  }
  return sources;
}

std::unique_ptr<ArrayReader> open_input(const InputSource& source, std::int64_t most_text) {
  const Input& input = source.input;
  try {
    FileSpec spec = parse_file_spec(source.spec);
    if (spec.format == FileFormat::raw && !spec.shape)
      spec.shape = shape_from_declaration(input, spec.path);
    return std::make_unique<ArrayReader>(
        std::move(spec), ReadOptions{input.type, input.normalize, source.warn}, most_text);
  } catch (const Error& error) {
    if (source.is_given || error.place().line > 0) throw;
    // The pipeline names the file, so its line is the one to change.
    throw Error(error.kind(), place_of(input.span), cat(error.place().file, ": ", error.message()),
                error.help());
  }
}

// A CSV file cannot tell one column or row from a matrix with one, so the declared shape does.
Dims declared_shape_of(const ArrayReader& reader, const Input& input) {
  const std::int64_t columns = std::ssize(reader.held().labels);
  if (columns == 0 || !input.shape || input.shape->size() == reader.shape().size())
    return reader.shape();
  const std::int64_t size = View{.shape = reader.shape()}.size();
  if (input.shape->size() == 2) return {size / columns, columns};
  if (input.shape->size() == 1 && columns == 1) return {size};
  return input.shape->empty() && size == 1 ? Dims() : reader.shape();
}

NamedArray read_input(const InputSource& source, ArrayReader& reader) {
  const LabelledArray& read = reader.read_all();
  View view = read.values.view();
  view.shape = declared_shape_of(reader, source.input);
  return {source.input.name, view.shape == read.values.shape() ? read.values : Array::copy_of(view),
          read.labels};
}

NamedArray read_input(const InputSource& source) { return read_input(source, *open_input(source)); }

void warn(const Pipeline& pipeline, std::string_view message) {
  if (const auto& on_warning = options_of(pipeline).on_warning) on_warning(message);
}

Graph needed_graph(const Pipeline& pipeline) {
  Graph graph = graph_of(pipeline);
  const Liveness live = liveness_of(graph);
  const auto keep = [](auto& items, const std::vector<bool>& kept) {
    for (std::size_t at = items.size(); at-- > 0;) {
      if (!kept[at]) items.erase(items.begin() + static_cast<std::ptrdiff_t>(at));
    }
  };
  keep(graph.inputs, live.inputs);
  keep(graph.nodes, live.nodes);
  return graph;
}

std::vector<NamedView> views_of(const std::vector<NamedArray>& arrays) {
  std::vector<NamedView> views;
  views.reserve(arrays.size());
  for (const NamedArray& array : arrays) views.push_back({array.name, array.values.view()});
  return views;
}

}  // namespace perch::files
