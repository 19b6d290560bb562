#include "runtime/files/input_files.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/graph/liveness.h"
#include "io/file/file_error.h"
#include "io/file/output_file.h"
#include "runtime/engine/engine.h"
#include "runtime/inspect/inspect.h"

namespace perch::files {
namespace {

void check_input_name(const Graph& graph, const std::string& name) {
  std::vector<std::string> names;
  for (const Input& input : graph.inputs) names.push_back(input.name);
  if (std::count(names.begin(), names.end(), name) > 0) return;
  for (const Parameter& parameter : graph.parameters) {
    if (parameter.name != name) continue;
    fail(fmt::format("{} is a {}, not an input", quote(name),
                     parameter.is_table ? "table" : "uniform"),
         parameter.is_table ? "load it into the pipeline." : "set it on the pipeline.");
  }
  fail(fmt::format("the pipeline has no input {}", quote(name)), suggest(name, names));
}

// That of a raw file, where the declaration settles all but the first extent.
Dims shape_from_declaration(const Input& input, const FileSpec& spec) {
  if (!input.shape) return {-1};
  const bool is_frame = spec.is_stack && !input.shape->empty();
  Dims shape;
  for (const DeclaredAxis& axis : std::span(*input.shape).subspan(is_frame ? 1 : 0)) {
    if (axis.extent < 0 && !shape.empty()) {
      fail_in(spec.path,
              fmt::format("a raw file does not say what shape {} has", quote(input.name)),
              "add a setting such as :shape=-1x1920x3, where -1 is as many as there are.");
    }
    shape.push_back(axis.extent);
  }
  return shape;
}

void refuse_bound_values(detail::Engine& engine) {
  for (const Ports::Binding& binding : engine.ports().bindings()) {
    if (binding.id < engine.shared().graph.inputs.size()) continue;
    fail(engine.ports().label_of_input(binding.id).text() +
             " is bound to an array, which a run on files cannot take",
         "unbind it, and set its value.");
  }
}

// Unset for an input that is not bound.
Array bound_array(const Ports& ports, const std::string& name) {
  for (const Ports::Binding& binding : ports.bindings()) {
    const Label label = ports.label_of_input(binding.id);
    if (label.name != name) continue;
    if (binding.copy) return binding.copy.to_host();
    fail(label.text() + " is bound to device memory, which a run on files cannot take",
         "bind a host array, or give it a file.");
  }
  return {};
}

}  // namespace

std::vector<InputSource> find_inputs(const Pipeline& pipeline, std::span<const NamedFile> given) {
  detail::Engine& engine = detail::Engine::of(pipeline);
  const Graph& graph = engine.shared().graph;
  std::map<std::string, std::string> specs;
  for (const auto& [name, file] : given) {
    check_input_name(graph, name);
    if (file.empty()) fail(fmt::format("the file name for {} is empty", quote(name)));
    if (!specs.emplace(name, file).second) fail(fmt::format("{} is given twice", quote(name)));
  }
  refuse_bound_values(engine);
  std::vector<InputSource> sources;
  for (const Input& input : graph.inputs) {
    if (const auto found = specs.find(input.name); found != specs.end()) {
      sources.push_back({input, found->second, true});
    } else if (needs_input(pipeline, input.name)) {
      const Array bound = bound_array(engine.ports(), input.name);
      sources.push_back({.input = input, .spec = bound ? "" : input.file, .bound = bound});
    }
  }
  return sources;
}

bool reads_a_pipe(std::span<const InputSource> sources) {
  return std::any_of(sources.begin(), sources.end(), [](const InputSource& source) {
    return is_device_or_pipe(parse_file_spec(source.spec).path);
  });
}

std::unique_ptr<ArrayReader> open_input(const InputSource& source, std::int64_t most_text) {
  if (source.bound) return std::make_unique<ArrayReader>(source.bound);
  const Input& input = source.input;
  try {
    FileSpec spec = parse_file_spec(source.spec);
    if (spec.format == FileFormat::raw && !spec.shape)
      spec.shape = shape_from_declaration(input, spec);
    return std::make_unique<ArrayReader>(std::move(spec),
                                         ReadOptions{.type = input.type,
                                                     .normalize = input.normalize,
                                                     .warn = source.warn,
                                                     .is_for_image = source.is_for_image,
                                                     .is_key = source.is_key},
                                         most_text);
  } catch (const Error& error) {
    if (source.is_given || error.place().line > 0) throw;
    // The pipeline names the file, so its line is the one to change.
    throw Error(error.kind(), place_of(input.span),
                fmt::format("{}: {}", error.place().file, error.message()), error.help());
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
