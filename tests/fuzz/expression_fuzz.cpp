#include "core/elaborate/elaborate.h"
#include "core/language/parse.h"
#include "io/pipeline/pipeline_file.h"
#include "ops/builtin.h"
#include "tests/fuzz/fuzz_target.h"

// An expression that parses goes on to meet arrays of several types and shapes.
void perch::fuzz::exercise(const std::string& bytes) {
  static const Graph surroundings = parse_graph(R"(
    pipeline.outputs = ["y"]
    inputs = { x = "f32", c = { type = "u8", shape = ["h", "w", 3] }, e = { type = "i64", shape = [0] } }
    uniforms = { g = 1.5, v = [1, 2, 3], n = { value = 4, changes = "never" } }
    tables = { t = [1, 2, 4], m = [[1, 2, 3], [4, 5, 6]] }
    nodes.y = "x"
  )",
                                                "fuzz.toml", {}, builtin_ops());
  const auto file = std::make_shared<const SourceFile>(SourceFile{"fuzz", bytes});
  Graph graph = surroundings;
  graph.nodes[0].formula = parse_expression(PlacedText{bytes, {file, 0, bytes.size()}});
  const std::optional<Dims> shapes[] = {Dims{5}, Dims{2, 5, 3}};
  static_cast<void>(elaborate(graph, shapes));
}
