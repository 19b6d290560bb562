#include <random>

#include "planner/explain/explain.h"
#include "runtime/inspect/inspect.h"
#include "runtime/measure/workbench.h"
#include "tests/planner/placement_support.h"

namespace perch {
namespace {

// A pipeline over the f32 input x and the u8 input b, both of shape (rows, n). Every operation in
// it is exact, so no pass may change a bit of any element.
class RandomPipeline {
 public:
  static constexpr std::int64_t rows = 5;

  explicit RandomPipeline(std::uint64_t seed) : random_(seed) {
    const std::size_t count = 3 + below(seed % 4 == 0 ? 40 : 10);
    while (count_ < count) add_node();
  }

  [[nodiscard]] Graph graph() const {
    const std::string last = fmt::format("n{}", count_ - 1);
    const std::string middle = fmt::format("n{}", count_ / 2);
    Graph graph = test::graph_from_text(fmt::format(
        "[pipeline]\noutputs = ['y', 'top', 'counts']\n[inputs]\nx = 'f32'\nb = "
        "'u8'\n[uniforms]\n{}[tables]\n{}[nodes]\n{}y = '{} + {} + n0'\ntop = 'max({})'\ncounts = "
        "'histogram({}, bins={}, lo=0, hi=2)'\n",
        uniforms_, tables_, nodes_, last, middle, middle, last, count_ % 2 == 0 ? 16 : 9000));
    for (Parameter& parameter : graph.parameters) {
      if (!parameter.is_table) continue;
      const std::int64_t entries = entries_.at(parameter.name);
      parameter.value = measure::random_array(parameter.value.type(), {entries}, 0, entries);
    }
    return graph;
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  template <class T>
  T any_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string declaration(std::string_view value, std::string_view type) {
    return fmt::format(" = {{ {}, type = '{}', changes = '{}' }}\n", value, type,
                       any_of({"often", "often", "rarely", "never"}));
  }

  std::string uniform() {
    const std::string name = fmt::format("u{}", names_++);
    const std::string value = fmt::format("value = {}", 1 + below(3));
    uniforms_ += name + declaration(value, any_of({"f32", "f32", "f64", "u8", "i16"}));
    return name;
  }

  std::string table(std::int64_t entries, std::string_view type) {
    const std::string name = fmt::format("t{}", names_++);
    tables_ += name + declaration("values = [0, 1]", type);
    entries_[name] = entries;
    return name;
  }

  std::string operand() {
    return count_ == 0 || below(5) == 0
               ? "x"
               : fmt::format("n{}", count_ - 1 - below(std::min<std::size_t>(count_, 3)));
  }

  std::string formula() {
    const std::string a = operand();
    const std::string u = uniform();
    const std::int64_t entries = any_of({3, 17, 255, 1000, 4099, 16384, 30000});
    switch (below(10)) {
      case 0: return fmt::format("{} * {} - {}", a, u, operand());
      case 1: return fmt::format("{} / sqrt({} + {} * 0.5)", a, u, uniform());
      case 2: return fmt::format("lut1d({}, {})", a, table(entries, any_of({"f32", "f64"})));
      case 3:
        return fmt::format("{}[i32({} * 99)] / 256", table(entries, any_of({"u8", "i16"})), a);
      case 4: return fmt::format("poly(clip({}, 0, 1), {})", a, table(any_of({2, 7, 70}), "f32"));
      case 5: return fmt::format("maximum({}[:, None], {})", table(rows, "f32"), a);
      case 6:
        return fmt::format("{} + sqrt(sqrt(b / 255 * {}) / (b / 7 + 1)) / (b / 3 + 2) % 0.37", a,
                           u);
      case 7: return fmt::format("{} - min({})", a, a);
      case 8: return fmt::format("{} - min({}, axis=1, keepdims=true) * {}", a, a, u);
      default: return fmt::format("where({} > 0.5, {} * {}, {} * {} + 1)", a, a, u, a, u);
    }
  }

  void add_node() {
    nodes_ += fmt::format("n{} = '{}'\n", count_, formula());
    ++count_;
  }

  std::mt19937_64 random_;
  std::string uniforms_;
  std::string tables_;
  std::string nodes_;
  std::map<std::string, std::int64_t> entries_;
  std::size_t count_ = 0;
  int names_ = 0;
};

constexpr std::uint64_t usual_seeds = 12;

// PERCH_SEEDS runs more than the usual few.
std::uint64_t seed_count() {
  const char* wanted = std::getenv("PERCH_SEEDS");
  if (wanted != nullptr) return std::stoull(wanted);
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  return 3;  // each takes some fifty times as long
#else
  return usual_seeds;
#endif
}

TEST(RandomPipelines, PlanWithinBudgetsAndTheSameEachTime) {
  std::vector<Target> targets;
  for (const std::string& name : profile_names()) targets.push_back(find_target(name));
  std::map<Placement, int> seen;
  int tabulated = 0;
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    const Graph graph = RandomPipeline(seed).graph();
    const Dims shape{RandomPipeline::rows, std::int64_t{1000} << (8 * (seed % 3))};
    const PlanRequest request{.capturable = seed % 7 == 6};
    for (const Target& target : targets) {
      SCOPED_TRACE(fmt::format("seed {} on {}", seed, target.name));
      const Plan plan = test::plan_of(graph, target, request, {shape, shape});
      test::expect_within_budgets(plan);
      const Plan again = test::plan_of(graph, target, request, {shape, shape});
      EXPECT_EQ(plan_json({&plan, 1}), plan_json({&again, 1}));
      for (const Kernel& kernel : plan.kernels) {
        for (const Operand& operand : kernel.operands) {
          seen[operand.placement] += operand.placed;
          tabulated += plan.buffers[operand.buffer].tabulated;
        }
      }
    }
  }
  if (seed_count() < usual_seeds) return;  // too few to reach every choice
  for (const Placement space :
       {Placement::args, Placement::constant, Placement::shared, Placement::global}) {
    EXPECT_GT(seen[space], 0) << name_of(space);
  }
  EXPECT_GT(tabulated, 0);
}

void expect_same_results(const Results& results, const Results& expected) {
  for (const auto& [name, array] : expected) {
    EXPECT_EQ(results[name].type(), array.type()) << name;
    EXPECT_TRUE(results[name].to_vector<double>() == array.to_vector<double>()) << name;
  }
}

TEST(RandomPipelines, GiveTheSameResultsOnEveryProfileAndWithEachPassOff) {
  const std::vector<std::string> passes{"share",    "hoist",     "fuse",
                                        "tabulate", "vectorize", "layout"};
  const Dims shape{RandomPipeline::rows, 67};
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    const Graph graph = RandomPipeline(seed).graph();
    const Array x = measure::random_array(Type::f32, shape, 0, seed);
    const Array b = measure::random_array(Type::u8, shape, 0, seed + 1);
    const auto run = [&](const std::string& arch, const std::vector<std::string>& off) {
      return make_pipeline(graph, {.device = "cpu", .threads = 1, .arch = arch, .passes_off = off})
          .run({{"x", view(x)}, {"b", view(b)}});
    };
    const Results plain = run("cpu", passes);
    for (const std::string& arch : profile_names()) {
      SCOPED_TRACE(fmt::format("seed {} on {}", seed, arch));
      expect_same_results(run(arch, {}), plain);
    }
    for (const std::string& pass : passes) {
      SCOPED_TRACE(fmt::format("seed {} without {}", seed, pass));
      expect_same_results(run(seed % 2 == 0 ? "sm_13" : "sm_90", {pass}), plain);
    }
  }
}

}  // namespace
}  // namespace perch
