#include <algorithm>

#include "audit/suspects.h"
#include "core/base/text.h"

namespace perch::audit {
namespace {

// The work on one line of source that the host could do.
struct LineWork {
  Line line;
  planner::Usage usage;
  const Arithmetic* costly = nullptr;
  bool has_function = false;
  bool has_doubles = false;
};

bool is_function(const Arithmetic& step) {
  for (const char* name : {"sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"}) {
    if (step.instruction->name() == name) return true;
  }
  // CUDA's other functions are written out as polynomials.
  return step.instruction->name() == "fma" && step.depth >= 5;
}

}  // namespace

void suspect_uniform_work(const Subject& subject, std::vector<Suspect>& suspects) {
  std::map<std::pair<std::string, int>, LineWork> lines;
  for (const Arithmetic& step : subject.trace.arithmetic) {
    const auto [type, source] = step.instruction->types();
    const bool is_float = type.kind == 'f' || source.kind == 'f';
    if ((step.traits & beyond_host) != 0 || step.argument < 0 || !step.frequency.in_all_warps ||
        (!is_float && (step.traits & on_loop) != 0)) {
      continue;
    }
    const Line line = subject.sources.line_at(step.location);
    LineWork& work = lines[{line.file, line.number}];
    work.line = line;
    work.usage.add(subject.prices.usage_of(step));
    work.has_doubles |= is_float && type.bits == 64;
    const std::string_view name = step.instruction->name();
    if (!work.has_function && (is_function(step) || name == "div" || name == "rcp")) {
      work.costly = &step;
      work.has_function = is_function(step);
    }
  }
  std::erase_if(lines, [](const auto& each) { return each.second.costly == nullptr; });
  if (lines.empty()) return;

  const LineWork& worst = std::ranges::max_element(lines, {}, [](const auto& each) {
                            return each.second.usage.issue_cycles;
                          })->second;
  const Arithmetic& step = *worst.costly;
  Suspect suspect{
      {"uniform-work", subject.prices.tables[step.argument].name, worst.line, Placement::host}};
  suspect.is_assumed = step.frequency.is_assumed;
  std::vector<std::string> others;
  for (const auto& [key, work] : lines) {
    suspect.change.add(work.usage, -1);
    suspect.is_always_told |= work.has_function;
    if (&work != &worst && others.size() < 8) {
      others.push_back(work.line.file == worst.line.file
                           ? fmt::to_string(work.line.number)
                           : fmt::format("{}:{}", work.line.file, work.line.number));
    }
  }
  const bool is_in_loop = (step.traits & on_loop) != 0;
  suspect.problem =
      fmt::format("Every thread computes the same {} from what the host knows, such as {}{}{}.",
                  worst.has_function ? "function" : "quotient", suspect.value,
                  is_in_loop ? " and a loop's counter" : "",
                  others.empty() ? ""
                                 : fmt::format("; there is more such work on line{} {}",
                                               others.size() > 1 ? "s" : "", join(others, ", ")));
  suspect.advice = "Compute it once on the host, and pass the result, or a table of results.";
  const bool is_integer = step.instruction->types()[0].kind != 'f';
  const char* type = is_integer ? "int" : worst.has_doubles ? "double" : "float";
  suspect.declaration = {
      is_in_loop ? fmt::format("__constant__ {} precomputed[ROUNDS];  // one for each round", type)
                 : fmt::format("{} precomputed  // one more argument of the kernel for each result",
                               type)};
  suspects.push_back(std::move(suspect));
}

}  // namespace perch::audit
