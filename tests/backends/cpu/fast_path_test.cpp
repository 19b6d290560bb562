// Ops, as users write them, reach the loops that are tuned for them. Results cannot show this, as
// the plain way gives the same.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backends/cpu/kernel_runner.h"
#include "core/base/text.h"
#include "tests/planner/placement_support.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t side = 256;
constexpr std::size_t all_elements = side * side;

Plan plan_for_cpu(Type type, std::string_view formula) {
  const Graph graph = test::graph_from_text(
      fmt::format("pipeline.outputs = ['y']\ninputs.x = '{0}'\nnodes.y = '{1}'\n"
                  "tables.t = {{ expr = 'i * i', type = '{2}', size = 100 }}\n"
                  "tables.entries = {{ expr = 'i', type = 'f32', size = 375 }}\n"
                  "nodes.cube = 'reshape(entries, [5, 5, 5, 3])'",
                  type, formula, float_for(type)));
  return test::plan_of(graph, find_target("cpu"), {}, {Dims{side, side}});
}

// How many elements each reducing loop has been given.
using Counts = std::map<std::string, std::size_t>;
Counts elements_seen;

const LoopSet& fastest() { return *available_loop_sets().back(); }

LoopSet counting_loops() {
  LoopSet loops = fastest();
  loops.summarize = [](Summary& so_far, const void* values, const void* reals, Type type,
                       std::size_t n, Wanted wanted, Lines ahead) {
    elements_seen["summarize"] += n;
    fastest().summarize(so_far, values, reals, type, n, wanted, ahead);
  };
  loops.integer_sum = [](const std::uint64_t* in, std::size_t n) {
    elements_seen["integer_sum"] += n;
    return fastest().integer_sum(in, n);
  };
  loops.add_to_batch = [](LaneBatch&, const void*, Type, std::size_t n, bool, bool, Lines) {
    elements_seen["add_to_batch"] += n;
  };
  loops.add_all_to_batch = [](LaneBatch&, std::span<const void* const> blocks, Type,
                              std::size_t n) {
    elements_seen["add_all_to_batch"] += blocks.size() * n;
  };
  loops.add_to_sums = [](LaneStates&, const double*, const std::uint8_t*, std::size_t n) {
    elements_seen["add_to_sums"] += n;
  };
  loops.add_to_moments = [](LaneStates&, const double*, const std::uint8_t*, std::size_t n) {
    elements_seen["add_to_moments"] += n;
  };
  loops.add_to_extremes = [](LaneStates&, const void*, Type, const std::uint8_t*, std::size_t n,
                             bool, std::int64_t) { elements_seen["add_to_extremes"] += n; };
  return loops;
}

// Runs the first kernel, on zeros.
Counts reducing_loops_of(Type type, std::string_view formula) {
  const auto plan = std::make_shared<const Plan>(plan_for_cpu(type, formula));
  std::vector<std::vector<Word>> memory(plan->buffers.size(), std::vector<Word>(all_elements));
  std::vector<void*> addresses(memory.size());
  std::ranges::transform(memory, addresses.begin(), [](auto& words) { return words.data(); });
  const View x{memory[0].data(), type, {side, side}};
  HostState host(plan);
  EXPECT_TRUE(host.bind_shapes({&x, 1}));
  const LoopSet loops = counting_loops();
  Scheduler scheduler(1);
  elements_seen.clear();
  KernelRunner(plan->kernels.at(0), loops, plan->target).run(host, addresses, scheduler);
  return elements_seen;
}

TEST(CpuFastPaths, StatisticsOfOneValueShareOnePass) {
  for (const Type type : {Type::f32, Type::f64, Type::i16}) {
    for (const char* formula : {"mean(x) + std(x) + ptp(x) + argmax(x)", "nanmean(x) + nanvar(x)",
                                "mean(x, axis=1) / var(x, axis=1)"}) {
      EXPECT_EQ(reducing_loops_of(type, formula), (Counts{{"summarize", all_elements}}))
          << name_of(type) << " " << formula;
    }
  }
}

TEST(CpuFastPaths, IntegersAreSummedInVectors) {
  for (const char* formula : {"sum(x)", "count_nonzero(x)", "sum(x, axis=1)"}) {
    EXPECT_EQ(reducing_loops_of(Type::u8, formula)["integer_sum"], all_elements) << formula;
  }
}

TEST(CpuFastPaths, ColumnsAreReducedInVectors) {
  const std::pair<const char*, const char*> cases[] = {
      {"sum(x, axis=0)", "add_to_batch"},
      {"mean(x, axis=0)", "add_to_batch"},
      {"sum(reshape(x, [32, 2048]), axis=0)", "add_all_to_batch"},
      {"std(x, axis=0)", "add_to_batch"},
      {"nanmean(x, axis=0)", "add_to_sums"},
      {"nanvar(x, axis=0)", "add_to_moments"},
      {"argmin(x, axis=0)", "add_to_extremes"},
      {"max(x, axis=0, where=x < 1)", "add_to_extremes"}};
  for (const Type type : {Type::f32, Type::f64}) {
    for (const auto& [formula, loop] : cases) {
      EXPECT_EQ(reducing_loops_of(type, formula), (Counts{{loop, all_elements}})) << formula;
    }
  }
}

// The idioms that any of its kernels uses.
std::set<const Idiom*> idioms_of(Type type, std::string_view formula) {
  std::set<const Idiom*> used;
  const Plan plan = plan_for_cpu(type, formula);
  for (const Kernel& kernel : plan.kernels) {
    for (const Action& action : make_routine(kernel, fastest(), plan.target).body) {
      for (const Idiom& idiom : fastest().idioms) {
        if (idiom.loop == action.operation.loop) used.insert(&idiom);
      }
    }
  }
  return used;
}

TEST(CpuFastPaths, OpsReachTheirIdiomsAndEveryIdiomIsReached) {
  const std::pair<const char*, std::vector<std::string_view>> cases[] = {
      {"lut1d(x, t)",
       {"min max mul a b K L", "i32 ceil small a", "i32 small a",
        "fma add a a select lt abs c inf fma b K neg mul c K 0 c"}},
      {"lut1d(x * 3, t)", {"min max mul mul a b c K L"}},
      {"lut1d(x, t, lo=2, hi=5)", {"min max mul sub a b c K L"}},
      {"lut3d(stack([x, -x, x + 1], axis=-1), cube)",
       {"fma a sub b c c", "mul add a b K", "add mul a K b"}},
      {"histogram(x, bins=256, lo=0, hi=1)",
       {"i32 fmin mul a b K", "select bit_and le K a le a L b -1"}},
      {"histogram(x, bins=10, lo=0.1, hi=0.8)", {"min max i32 a K L", "select le a b c add c -1"}},
      {"t[i32(x)]", {"min max i32 a K L"}},
      {"t[i32(x) + 1]", {"min max a K L"}},
      {"clip(x, 0, 1)", {"min max a K L"}},
      {"maximum(x, 0)", {"max a K"}},
      {"minimum(x, 1)", {"min a K"}},
      {"fmin(x, 1)", {"fmin a K"}},
      {"x * x", {"mul a a"}},
      {"x - (abs(x) - 2)", {"sub a sub b c"}},
      {"where(x < 1, x, -x)", {"select lt a K b c"}},
      {"where(x <= 1, x, -x)", {"select le a K b c"}},
      {"where(x > 1, x, -x)", {"select lt K a b c"}},
      {"where(x >= 1, x, -x)", {"select le K a b c"}},
      {"x * 3 + 2", {"add mul a b c"}},
      {"x * 3 - 2", {"sub mul a b c"}},
      {"2 - x * 3", {"sub c mul a b"}},
      {"(x + 2) * 3", {"mul add a b c"}},
      {"(x - 2) * 3", {"mul sub a b c"}},
      {"3 * x * x", {"mul mul a b c"}},
      {"random_bits(size(x), 1)", {"bit_xor bit_xor u32 shr mul u64 a K L b c"}},
      {"x + abs(x) + 3", {"add add a b c"}}};
  std::set<const Idiom*> reached;
  const auto expect_forms = [&](Type type, std::string_view formula,
                                const std::vector<std::string_view>& forms) {
    std::vector<std::string_view> used;
    for (const Idiom* idiom : idioms_of(type, formula)) {
      reached.insert(idiom);
      used.push_back(idiom->form);
    }
    EXPECT_THAT(used, testing::IsSupersetOf(forms)) << formula << " of " << name_of(type);
  };
  for (const auto& [formula, forms] : cases) {
    for (const Type type : {Type::f32, Type::f64}) expect_forms(type, formula, forms);
  }
  expect_forms(Type::f32, "u8(rint(x)) + u8(rint(x * 3)) + u8(rint(3 / x))",
               {"u8 rint a", "u8 rint mul a b", "u8 rint div a b"});
  expect_forms(Type::f32, "u16(rint(x)) + u16(rint(3 / x))", {"u16 rint a", "u16 rint div a b"});
  expect_forms(Type::f32, "rgb_to_nv12(stack([x, -x, x + 1], axis=-1)).y", {"u8 rint fma a b c"});
  expect_forms(Type::f32, "remap(x, x, -x)",
               {"fmin fmax a K L", "sub a again floor a", "i32 again floor small a"});
  expect_forms(Type::f32, "warp_affine(x, [[1, 2, 3], [6, 5, 4]], [99, 99], \"nearest\")",
               {"fmin fmax fma a b c K L", "i32 rint small a"});
  expect_forms(Type::u32, "f32(u8(x >> 8)) * f32(u16(x >> 16))",
               {"f32 u8 shr a K", "f32 u16 shr a K"});
  for (const Type type : {Type::u8, Type::u16, Type::f32}) {
    for (const char* outer : {"min", "max"}) {
      const char* inner = outer == std::string_view("min") ? "max" : "min";
      const auto expect_form = [&](std::string_view formula, std::string_view form) {
        expect_forms(type,
                     fmt::format(fmt::runtime(formula), outer, inner, "x[2:]", "x[1:-1]", "x[:-2]"),
                     {fmt::format(fmt::runtime(form), outer, inner)});
      };
      expect_form("{0}imum({0}imum({2}, {3}), {4})", "{0} again {0} a b c");
      expect_form("{0}imum({1}imum({2}, {3}), {4})", "{0} {1} a b c");
      expect_form("{0}imum({1}imum({2}, {3}), {1}imum({0}imum({2}, {3}), {4}))",
                  "{0} again {1} a b again {1} again {0} a b c");
      expect_form("{0}imum({0}imum({2}, {3}), {0}imum({1}imum({2}, {3}), {4}))",
                  "{0} again {0} a b again {0} again {1} a b c");
    }
  }
  for (const Idiom& idiom : fastest().idioms) {
    EXPECT_TRUE(reached.contains(&idiom)) << idiom.form << " of " << name_of(idiom.operands[0]);
  }
}

}  // namespace
}  // namespace perch::cpu
