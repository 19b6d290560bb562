#include "runtime/measure/probe.h"

#include <algorithm>

#include "core/base/text.h"
#include "io/pipeline/pipeline_file.h"
#include "ops/builtin.h"
#include "planner/explain/wording.h"
#include "runtime/measure/workbench.h"

namespace perch::measure {
namespace {

std::string probe_read(Pattern pattern, const std::string& x, const std::string& value) {
  switch (pattern) {
    case Pattern::uniform: return fmt::format("{} * {}", x, value);
    case Pattern::swept: return fmt::format("poly({}, {})", x, value);
    case Pattern::warp_uniform: return fmt::format("maximum({}[:, None], {})", value, x);
    case Pattern::sequential: return fmt::format("maximum({}, {})", value, x);
    case Pattern::divergent: break;
  }
  return fmt::format("lut1d({}, {})", x, value);
}

}  // namespace

Graph probe_graph(const Probe& probe) {
  const bool scalars = probe.pattern == Pattern::uniform;
  const auto count = scalars ? static_cast<std::size_t>(probe.entries[0]) : probe.entries.size();
  std::string values;
  std::string nodes;
  std::string last = probe.source;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string name = fmt::format("t{}", index);
    values += fmt::format("{}{}, type = \"f32\", changes = \"{}\" }}\n", name,
                          scalars ? " = { value = 0.999" : " = { values = [0.0, 1.0]",
                          name_of(probe.changes));
    for (int repeat = 0; repeat < probe.repeats; ++repeat)
      last = probe_read(probe.pattern, last, name);
    nodes += fmt::format("n{} = \"{}\"\n", index, last);
    last = fmt::format("n{}", index);
  }
  Graph graph = parse_graph(
      fmt::format(
          "[pipeline]\noutputs = [\"y\"]\n[inputs]\nx = \"f32\"\n{}{}[nodes]\n{}y = \"f32({})\"\n",
          scalars ? "[uniforms]\n" : "[tables]\n", values, nodes, last),
      "probe", {}, builtin_ops());
  for (std::size_t index = 0; !scalars && index < count; ++index) {
    graph.parameters[index].value = random_array(Type::f32, {probe.entries[index]}, 0, index + 1);
  }
  return graph;
}

Dims probe_shape(const Probe& probe) {
  if (probe.pattern != Pattern::warp_uniform && probe.pattern != Pattern::sequential) {
    return {probe.length};
  }
  constexpr std::int64_t shortest_row = 32;
  const std::int64_t entries = probe.entries[0];
  const std::int64_t other = probe.length / entries;
  if (probe.pattern == Pattern::warp_uniform) return {entries, std::max(other, shortest_row)};
  return {std::max<std::int64_t>(other, 2), entries};
}

std::string probe_label(const Probe& probe) {
  std::vector<std::string> entries;
  entries.reserve(probe.entries.size());
  for (const std::int64_t count : probe.entries) entries.push_back(fmt::to_string(count));
  return fmt::format("{} {}{}{}, n={}, {}", name_of(probe.pattern), join(entries, "+"),
                     probe.repeats > 1 ? fmt::format(" x{}", probe.repeats) : "",
                     probe.source == "x" ? "" : fmt::format(" of {}", probe.source), probe.length,
                     name_of(probe.changes));
}

}  // namespace perch::measure
