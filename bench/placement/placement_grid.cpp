// How close the planner's choice is to the fastest forced placement, over a grid of cases.
// Usage: perch_placement_grid [PROFILE [RESULTS.json]]
#include <cmath>
#include <cstdio>
#include <fstream>

#include "core/base/json.h"
#include "runtime/measure/calibration.h"

namespace {

using namespace perch;
using measure::Probe;

constexpr std::int64_t two_to(int power) { return std::int64_t{1} << power; }

// Cases that the costs were not fitted to: other lengths, sizes and mixtures.
std::vector<Probe> held_out_probes() {
  constexpr Changes often = Changes::often;
  constexpr Changes never = Changes::never;
  constexpr Pattern divergent = Pattern::divergent;
  constexpr Pattern swept = Pattern::swept;
  constexpr Pattern warp_uniform = Pattern::warp_uniform;
  return {
      {divergent, {16}, 4096, never},
      {divergent, {32}, 4096, often},
      {divergent, {2048}, 4096, often},
      {divergent, {8192}, 4096, never},
      {divergent, {512}, two_to(17), never},
      {divergent, {40000}, two_to(17), never},
      {divergent, {128}, two_to(19), often},
      {divergent, {8192}, two_to(20), never},
      {divergent, {2048}, two_to(22), often, 2},
      {divergent, {64}, two_to(24), never},
      {divergent, {8192}, two_to(24), often},
      {divergent, {32}, two_to(27), often},
      {divergent, {2048}, two_to(27), never},
      {divergent, {24576}, two_to(27), never},
      {divergent, {57000}, two_to(27), never},
      {divergent, {two_to(20)}, two_to(27), never},
      {divergent, {256, 4096}, two_to(20), often},
      {divergent, {1024, 8192, 16384}, two_to(25), never},
      {divergent, {32768, 40000}, two_to(25), never},
      {divergent, {64, 2048, two_to(20)}, two_to(27), never},
      {swept, {32}, 4096, often},
      {swept, {512}, 4096, never},
      {swept, {2048}, two_to(17), often},
      {swept, {16384}, two_to(17), never},
      {swept, {1536}, two_to(20), never},
      {swept, {100, 3000}, two_to(20), often},
      {swept, {512}, two_to(24), often},
      {swept, {24}, two_to(27), often},
      {swept, {64}, two_to(27), never},
      {warp_uniform, {16}, 4096, often},
      {warp_uniform, {64}, two_to(17), never},
      {warp_uniform, {1000}, two_to(20), often},
      {warp_uniform, {1000}, two_to(24), never},
      {warp_uniform, {512, 512}, two_to(24), often},
      {warp_uniform, {16000}, two_to(27), never},
      {warp_uniform, {two_to(17)}, two_to(27), never},
      {Pattern::sequential, {1024}, two_to(24), never},
      {Pattern::uniform, {4}, 4096, often},
      {Pattern::uniform, {1}, two_to(27), often},
  };
}

struct Score {
  int cases = 0;
  int misses = 0;  // over both 10% and 1 us behind the best
  double log_sum = 0;
  double worst = 1;

  void add(double planned, double best) {
    ++cases;
    log_sum += std::log(planned / best);
    if (planned - best > 1) worst = std::max(worst, planned / best);
    if (planned - best > 1 && planned > 1.1 * best) ++misses;
  }
  [[nodiscard]] double mean() const { return std::exp(log_sum / cases); }
  void print(const char* name) const {
    std::printf("%-8s %2d cases: geometric mean %.4f, worst beyond 1 us %.3f, %d over 10%%\n", name,
                cases, mean(), worst, misses);
  }
};

// Prints one line for the case, and returns all its trials for the results file.
Json report(const Probe& probe, const measure::Experiment& experiment, bool held_out) {
  const measure::Trial& planned = experiment.trials[0];
  const measure::Trial& best = experiment.fastest();
  const std::string label = measure::probe_label(probe);
  std::printf("%c %-52.52s %-13s %8.1f us", held_out ? '*' : ' ', label.c_str(),
              measure::places_text(*planned.plan).c_str(), planned.microseconds);
  if (&best != &planned) {
    std::printf("  %.3f x %s", planned.microseconds / best.microseconds,
                measure::places_text(*best.plan).c_str());
  }
  std::printf("\n");

  return Json::object()
      .set("case", label)
      .set("held_out", held_out)
      .set("trials", measure::trials_json(experiment));
}

int run_grid(const std::string& profile, const char* results_path) {
  std::vector<Probe> probes = measure::calibration_probes();
  const std::size_t fitted = probes.size();
  for (const Probe& probe : held_out_probes()) probes.push_back(probe);
  const measure::TimedProbes timed(probes, {.device = "cuda", .arch = profile});

  Score all;
  Score held_out;
  Json cases = Json::array();
  for (std::size_t index = 0; index < probes.size(); ++index) {
    const measure::Experiment& experiment = timed.experiments[index];
    cases.push(report(probes[index], experiment, index >= fitted));
    const double planned = experiment.trials[0].microseconds;
    all.add(planned, experiment.fastest().microseconds);
    if (index >= fitted) held_out.add(planned, experiment.fastest().microseconds);
  }
  std::printf("\nOn %s, the plan against the best forced placement (* is held out):\n",
              timed.card.c_str());
  all.print("all");
  held_out.print("held out");
  if (results_path != nullptr) {
    std::ofstream file(results_path);
    file << Json::object().set("format", 1).set("card", timed.card).set("cases", cases).text(1);
    if (!file.flush()) fail_machine(std::string("cannot write ") + results_path);
  }
  return all.mean() <= 1.03 && all.misses == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run_grid(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : nullptr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
