#include "io/pipeline/pipeline_file.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "ops/builtin.h"
#include "tests/support/errors.h"

namespace perch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PipelineFile : public testing::Test {
 protected:
  PipelineFile() {
    std::string name = testing::TempDir() + "pipeline_XXXXXX";
    folder = mkdtemp(name.data());
  }
  ~PipelineFile() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }

  [[nodiscard]] Graph read(const std::string& text, const TableFiles& overrides = {}) const {
    return parse_graph(text + "\n[inputs]\nx = 'f32'\n[pipeline]\noutputs = ['x']", "p.toml",
                       folder, builtin_ops(), overrides);
  }

  [[nodiscard]] std::string fault(const std::string& text) const {
    return test::error_of([&] { return elaborate(read(text), {}); });
  }

  [[nodiscard]] static std::string whole_fault(const std::string& text) {
    return test::error_of([&] { return parse_graph(text, "p.toml", {}, builtin_ops()); });
  }

  std::filesystem::path folder;
};

TEST_F(PipelineFile, ReadsEveryKeyHoweverItWasSaved) {
  write("response.csv", "0.25\n0.75\n");
  write("p.toml",
        "\xEF\xBB\xBF[nodes]\r\n"
        "y = { x = 'raw * gain', table = 'response', hi = 2.0, op = 'lut1d' }\r\n"
        "[tables]\r\n"
        "response = { file = 'response.csv', place = 'Constant' }\r\n"
        "ramp = { expr = 'i * gain', size = 4, type = 'u8' }\r\n"
        "[uniforms]\r\n"
        "gain = { value = 1.5, type = 'Float32', changes = 'RARELY', min = 0, doc = 'Gain.' }\r\n"
        "matrix = [[1, 0], [0, 2.5]]\r\n"
        "[inputs]\r\n"
        "raw = { type = 'U8', shape = ['h', -1, 3], file = 'photo.png' }\r\n"
        "[pipeline]\r\nformat = 1\r\nfast_math = true\r\noutputs = ['y']\r\n");
  const Graph graph = load_graph(folder / "p.toml", builtin_ops());
  EXPECT_EQ(graph.name, "p");
  EXPECT_TRUE(graph.fast_math);
  EXPECT_EQ(graph.inputs[0].file, folder / "photo.png");
  ASSERT_EQ(graph.parameters.size(), 5);
  const auto& values = graph.parameters;
  EXPECT_EQ(values[0].value.type(), Type::f32);
  EXPECT_EQ(values[0].changes, Changes::rarely);
  EXPECT_EQ(values[0].lowest, 0);
  EXPECT_TRUE(values[1].untyped);
  EXPECT_EQ(values[1].value.shape(), (Dims{2, 2}));
  EXPECT_THAT(values[1].value.to_vector<double>(), ElementsAre(1, 0, 0, 2.5));
  EXPECT_THAT(values[2].value.to_vector<double>(), ElementsAre(0.25, 0.75));
  EXPECT_EQ(values[2].pin, Placement::constant);
  EXPECT_EQ(elaborate(graph, {}).parameters[3].expr.type(), Type::u8);
  EXPECT_EQ(values[4].name, "y.hi");
}

TEST_F(PipelineFile, ReadsWhatWindowsEditorsSave) {
  const std::string text = "pipeline.outputs = ['k']\r\nuniforms.k = { value = 1, doc = '\xB0' }";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  for (const std::string& bytes : {text, utf16}) {
    EXPECT_EQ(parse_graph(bytes, "p.toml", {}, builtin_ops()).parameters.at(0).doc, "°");
  }
}

TEST_F(PipelineFile, PointsIntoExpressions) {
  const std::pair<const char*, const char*> cases[] = {
      {"y = \"x + z\"", "2:10"},
      {"y = 'x + z'", "2:10"},
      {R"(y = "x\t+\u0020z")", "2:16"},
      {R"("größe" = "`gr\u00F6ße` + z")", "2:27"},
      {"y = \"\"\"\nx +\n  z\"\"\"", "4:3"},
      {"y = '''\r\nx +\r\n  z'''", "4:3"},
      {"y = \"\"\"x + \\\n\n   z\"\"\"", "4:4"},
      {"y = { op = 'add', x = 'x', y = '1 + z' }", "2:37"}};
  for (const auto& [line, place] : cases) {
    EXPECT_THAT(fault(fmt::format("[nodes]\n{}", line)),
                HasSubstr(fmt::format("p.toml:{}: error: unknown name \"z\"", place)))
        << line;
  }
}

TEST_F(PipelineFile, RefusesWithPlaceAndHelp) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"[node]", "1:2", "did you mean \"nodes\""},
      {"[nodes]\ny = x + 1", "2:5", "go in quotes"},
      {"[nodes]\ny = 'sqtr(x)'", "2:6", "did you mean \"sqrt\""},
      {"[nodes]\ny = 'histogram(x, bisn=3)'", "2:19", "did you mean \"bins\""},
      {"[nodes]\ny = { op = 'lut1d', x = 'x', tabel = 'x' }", "2:30", "did you mean \"table\""},
      {"[nodes]\ny = 'lut1d(x)'", "2:6", "needs its parameter \"table\""},
      {"[nodes]\ny = 'sqrt(x, x)'", "2:14", "too many arguments"},
      {"[nodes]\ny = 'sqrt(x, x=1)'", "2:14", "given twice"},
      {"[nodes]\na = 'b'\nb = 'a + x'", "2:1", R"("a" -> "b" -> "a")"},
      {"[nodes]\nx = '1'", "4:1", "already taken on line 2"},
      {"[nodes]\nout = 'x'", "2:1", "reserved"},
      {"[nodes]\n'a.b' = 'x'", "2:1", "reserved"},
      {"[nodes]\na.b = 'x'", "2:1", "reserved"},
      {"[nodes]\nraw-a = 'x'\ny = 'raw-a'", "3:6", "`raw-a`"},
      {"[uniforms]\nk = { value = 1, type = 'f33' }", "2:25", "\"f32\""},
      {"[uniforms]\nk = { value = 1, type = 'Float' }", "2:25", "64 in NumPy. Write f32 or f64"},
      {"[uniforms]\nk = { value = 1, type = '<u2' }", "2:25", "not bytes. Write u16"},
      {"[nodes]\ny = 'int(x)'", "2:6", "Write i32 or i64"},
      {"[uniforms]\nk = '1.5'", "2:5", "without quotes"},
      {"[uniforms]\nk\u00A0= 1", "2:2", "no-break space"},
      {"[nodes]\ny = \u201Cx\u201D", "2:5", "curly quote"},
      {"```toml", "1:1", "Markdown"},
      {"[uniforms]\nk = { value = 1, place = 'constnat' }", "2:26", "\"constant\""},
      {"[uniforms]\nk = { value = [1, 300], type = 'u8' }", "2:19", "300 does not fit"},
      {"[uniforms]\nk = { value = 3, max = 2 }", "2:15", "at most 2"},
      {"[uniforms]\nk = { value = 3, min = 4, max = 2 }", "2:33", "no number"},
      {"[uniforms]\nk = [[1], [2, 3]]", "2:11", "a list of 1"},
      {"[uniforms]\nk = 2024-01-01", "2:5", "not a date"},
      {"[tables]\nt = { values = [] }", "2:16", "no entries"},
      {"[tables]\nt = { values = [16777217] }", "2:17", "rounded"},
      {"[tables]\nt = { expr = 'i' }", "2:1", "\"size\""},
      {"[tables]\nt = { expr = 'i', size = 99999999999 }", "2:26", "entries"},
      {"[tables]\nt = { expr = 'x', size = 2 }", "2:15", "cannot use \"x\""},
      {"[tables]\nt = { file = 'none.csv' }", "2:14", "none.csv"},
      {"include = 'none.toml'", "1:11", "none.toml"},
      {"[ops.sqrt]\nbody = '1'", "1:6", "already an op"},
      {"[ops.f]\ninputs = ['a']\nbody = 'a + x'", "3:13", "no parameter \"x\""},
      {"[ops.f]\nbody = 'g()'\n[ops.g]\nbody = 'f()'", "2:9", "calls itself"},
      {"[ops.f]\ninputs = ['a']\nbody = 'a & 1'\n[nodes]\ny = 'f(x)'", "5:6",
       "in op \"f\" (p.toml:3:9)"},
      {"[ops.f]\ninputs = {a = 'u8'}\nbody = 'a'\n[nodes]\ny = 'f(x)'", "5:8", "must be u8"},
      {"[ops.f]\nuniforms = {a = 1, b = 2}\nbody = 'a'\n[nodes]\ny = 'f(3)'", "5:8", "by name"},
      {"[ops.f]\nuniforms.a.min = 0\nbody = 'a'\n[nodes]\ny = 'f(-1)'", "5:8", "at least 0"}};
  for (const auto& [text, place, words] : cases) {
    EXPECT_THAT(fault(text),
                testing::AllOf(HasSubstr(fmt::format("p.toml:{}:", place)), HasSubstr(words)))
        << text;
  }
}

TEST_F(PipelineFile, TakesTheUnambiguousTypeNamesOfNumPyAndC) {
  const std::pair<const char*, Type> names[] = {{"double", Type::f64},   {"Single", Type::f32},
                                                {"half", Type::f16},     {"short", Type::i16},
                                                {"ubyte", Type::u8},     {"intc", Type::i32},
                                                {"uint64_t", Type::u64}, {"bool_", Type::boolean}};
  for (const auto& [name, type] : names) {
    const Graph graph = read(fmt::format("uniforms.k = {{ value = 1, type = '{}' }}", name));
    EXPECT_EQ(graph.parameters[0].value.type(), type) << name;
  }
  EXPECT_THAT(fault("uniforms.k = { value = 1, type = '' }"), HasSubstr("is not a type"));
}

TEST_F(PipelineFile, RefusesALaterFormatBeforeItsUnknownKeys) {
  EXPECT_THAT(whole_fault("[future]\n[pipeline]\nformat = 2\nnovel = 1"),
              HasSubstr("later version"));
  EXPECT_THAT(whole_fault(""), HasSubstr("no outputs"));
}

TEST_F(PipelineFile, SurvivesWhatTripsTheTomlLibrary) {
  for (const char* text : {"[", "[[=", "[\n", "a = {,", "a = [}", "é = 1", "a = é", "a = 1e",
                           "a = '\xFF'", "a = \"\"\"\\ é\"\"\"", "a = 1979-05-27T:", "\xFF\xFE"}) {
    EXPECT_THAT(whole_fault(text), HasSubstr("p.toml")) << text;
  }
}

TEST_F(PipelineFile, StopsAtItsLimits) {
  std::string dotted;
  for (int depth = 0; depth < 100'000; ++depth) dotted += "a.";
  EXPECT_THAT(whole_fault(dotted + "a = 1"), HasSubstr("nested more than"));
  EXPECT_THAT(whole_fault("a = " + std::string(100'000, '[')), HasSubstr("nested more than"));
  EXPECT_THAT(whole_fault(std::string(limits::pipeline_bytes + 1, ' ')), HasSubstr("larger than"));

  EXPECT_THAT(whole_fault("a = [" + std::string(limits::toml_entries + 1, ',')),
              HasSubstr("items"));
  EXPECT_THAT(fault(fmt::format("nodes.y = '{}'", std::string(limits::expression_bytes + 1, ' '))),
              HasSubstr("longer than"));

  EXPECT_THAT(whole_fault(std::string(limits::toml_entries + 1, '=')), HasSubstr("keys and items"));

  // The files of a pipeline share its limits.
  const std::string symbols = fmt::format("'{}'", std::string(limits::toml_terms / 3 + 1, '+'));
  write("more.toml",
        fmt::format("pipeline.name = {}\npipeline.description = {}", symbols, symbols));
  EXPECT_EQ(read("include = 'more.toml'").inputs.size(), 1);
  EXPECT_THAT(fault(fmt::format("include = 'more.toml'\nnodes.y = {}", symbols)),
              HasSubstr("and symbols"));

  std::string ops = "[ops.f0]\nbody = '1'\n";
  for (int level = 1; level < 16; ++level) {
    const std::string call = fmt::format("f{}()", level - 1);
    ops += fmt::format("[ops.f{}]\nbody = '{}+{}+{}'\n", level, call, call, call);
  }
  EXPECT_THAT(fault(ops), HasSubstr("calls of ops"));
}

TEST_F(PipelineFile, AnOverrideStandsInForAMissingFile) {
  write("other.csv", "1\n2\n");
  const std::string text = "[tables]\ncurve = { file = 'none.csv', type = 'u8' }";
  const std::string other = folder / "other.csv";
  const Array values = read(text, {{"curve", other}}).parameters[0].value;
  EXPECT_EQ(values.type(), Type::u8);
  EXPECT_THAT(values.to_vector<int>(), ElementsAre(1, 2));
  EXPECT_THAT(test::error_of([&] {
                return read("tables.curve = [1]", {{"curv", other}});
              }),
              HasSubstr("did you mean \"curve\""));
}

TEST_F(PipelineFile, IncludesEachFileOnceAndRelativeToItsIncluder) {
  write("lib/curve.csv", "1\n2\n");
  write("lib/base.toml",
        "[ops.look]\ninputs = ['a']\ntables.t.file = 'curve.csv'\nbody = 'lut1d(a, t)'");
  write("lib/more.toml",
        "include = 'base.toml'\n[ops.twice]\ninputs = ['a']\nbody = 'look(look(a))'");
  const Graph graph = read("include = ['lib/more.toml', 'lib/base.toml']\n[nodes]\ny = 'twice(x)'");
  EXPECT_EQ(elaborate(graph, {}).nodes[0].expr.type(), Type::f32);
  EXPECT_EQ(graph.parameters.at(0).name, "ops.look.t");
  EXPECT_EQ(builtin_ops()->find("twice"), nullptr);

  write("loop.toml", "include = 'loop.toml'");
  EXPECT_THAT(fault("include = 'loop.toml'"),
              HasSubstr("loop.toml:1:11: error: \"loop.toml\" includes itself"));
  write("nodes.toml", "[nodes]");
  EXPECT_THAT(fault("include = 'nodes.toml'"), HasSubstr("cannot have [nodes]"));
}

}  // namespace
}  // namespace perch
