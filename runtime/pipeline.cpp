#include "perch/pipeline.hpp"

#include "core/base/text.h"
#include "core/elaborate/rounded_tables.h"
#include "core/graph/literal_check.h"
#include "core/graph/parameter_value.h"
#include "io/arrays/array_file.h"
#include "io/pipeline/pipeline_file.h"
#include "ops/builtin.h"
#include "runtime/engine/engine.h"

namespace perch {
namespace {

using detail::Engine;

std::shared_ptr<const Registry> registry_in(const Options& options) {
  return options.ops ? options.ops : builtin_ops();
}

void require_unbound(Engine& engine, std::size_t slot) {
  if (!engine.ports().is_bound(engine.shared().graph.inputs.size() + slot)) return;
  fail(fmt::format("{} is bound to an array, so it cannot be set",
                   quote(engine.parameters()[slot].name)),
       "unbind it first.");
}

}  // namespace

const Array& Results::operator[](std::string_view name) const& {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return entry.array;
  }
  return entries_[choose("output", name, names_of(entries_))].array;
}

Pipeline Pipeline::load(const std::filesystem::path& path, Options options) {
  Graph graph = load_graph(path, registry_in(options), options.tables, options.on_warning);
  check_literals(graph, options.on_warning);
  return make_pipeline(std::move(graph), std::move(options));
}

Pipeline Pipeline::parse(std::string text, Options options, const std::filesystem::path& folder) {
  Graph graph = parse_graph(std::move(text), "<pipeline>", folder, registry_in(options),
                            options.tables, options.on_warning);
  check_literals(graph, options.on_warning);
  return make_pipeline(std::move(graph), std::move(options));
}

Pipeline::Pipeline(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
Pipeline::Pipeline(const Pipeline& other) : engine_(std::make_unique<Engine>(Engine::of(other))) {}
Pipeline::Pipeline(Pipeline&& other) noexcept = default;
Pipeline::~Pipeline() = default;

Pipeline& Pipeline::operator=(Pipeline other) noexcept {
  engine_.swap(other.engine_);
  return *this;
}

std::vector<Description> Pipeline::outputs(NamedViews inputs) {
  const std::vector<std::string> names = output_names();
  std::vector<Description> descriptions;
  for (const View& output : Engine::of(*this).prepare(inputs).outputs()) {
    descriptions.push_back({names[descriptions.size()], output.type, output.shape});
  }
  return descriptions;
}

std::vector<std::string> Pipeline::output_names() const {
  return names_of(Engine::of(*this).shared().graph.outputs);
}

std::string Pipeline::device() const { return Engine::of(*this).shared().device.name(); }

Pipeline::Handle Pipeline::handle(std::string_view name) const {
  const Engine& engine = Engine::of(*this);
  Handle result;
  result.owner_ = engine.shared().id;
  result.index_ = engine.slot_named(name);
  return result;
}

void Pipeline::set(Handle handle, const View& value) {
  Engine& engine = Engine::of(*this);
  ParameterSet& parameters = engine.parameters();
  const std::size_t slot = handle.index_;
  if (handle.owner_ != engine.shared().id || slot >= parameters.size() ||
      !parameters.present(slot)) {
    fail("the handle stands for no uniform or table of this pipeline");
  }
  require_unbound(engine, slot);
  check_value(parameters[slot].name, value);
  parameters.set(slot, value);
}

void Pipeline::load_table(std::string_view name, const std::filesystem::path& path) {
  Engine& engine = Engine::of(*this);
  const std::size_t slot = engine.slot_named(name);
  const Parameter& table = engine.parameters()[slot];
  if (!table.is_table) fail(fmt::format("{} is a uniform, not a table", quote(name)));
  require_unbound(engine, slot);
  const ReadOptions options{
      .type = stored_type(table),
      .warn = [&](const std::string& message) { engine.shared().warn(message); },
      .is_f32_by_default = table.is_f32_by_default};
  const TableData data = read_table(path.string(), options);
  if (const auto warning = rounding_warning(table, data.rounding, engine.shared().graph.inputs))
    options.warn(*warning);
  engine.parameters().set_table(slot, data);
}

Array Pipeline::get(std::string_view name) const {
  Engine& engine = Engine::of(*this);
  const Parameter& parameter = engine.parameters()[engine.slot_named(name)];
  if (parameter.formula) {
    fail(fmt::format("table {} is computed from a formula, so it holds no values", quote(name)),
         "make it an output to see them.");
  }
  return Array::copy_of(parameter.value.view());
}

void Pipeline::bind(std::string_view name, const View& array) {
  Engine::of(*this).ports().bind(name, array);
}

void Pipeline::unbind(std::string_view name) { Engine::of(*this).ports().unbind(name); }

Results Pipeline::run(NamedViews inputs, Stream stream) {
  Engine& engine = Engine::of(*this);
  engine.prepare(inputs);
  return engine.finish(stream);
}

void Pipeline::run_into(NamedViews inputs, NamedViews outputs, Stream stream) {
  Engine& engine = Engine::of(*this);
  engine.prepare(inputs);
  engine.finish_into(outputs, stream);
}

Dims Pipeline::last_shape(std::string_view output) const {
  Engine& engine = Engine::of(*this);
  return engine.last_shape(engine.ports().output_named(output));
}

void Pipeline::update(Stream stream) { Engine::of(*this).update(stream); }

void Pipeline::reset(Stream stream) { Engine::of(*this).state().reset(stream); }

}  // namespace perch
