#include "io/arrays/csv/advice.h"

#include "core/base/text.h"

namespace perch::csv {
namespace {

// With a `depth` of 2, one piece of advice may lead to an error that another gets past.
std::vector<Advice> working_advice(const Refusal& refusal, const FileSpec& spec,
                                   const std::function<bool(const FileSpec&)>& read, int depth) {
  std::vector<Advice> working;
  for (const Advice& advice : refusal.advice) {
    const FileSpec advised = with_settings(spec, advice.settings);
    if (advised.csv == spec.csv) continue;
    try {
      if (read(advised)) working.push_back(advice);
    } catch (const Refusal& next) {
      if (depth == 1) continue;
      for (const Advice& more : working_advice(next, advised, read, depth - 1)) {
        // The same advice again replaces its first setting.
        working.push_back(more.condition == advice.condition
                              ? more
                              : Advice{fmt::format("{}, and {}", advice.condition, more.condition),
                                       advice.settings + more.settings});
      }
    } catch (const Error&) {
      continue;
    }
  }
  return working;
}

}  // namespace

std::vector<Advice> decimal_advice() {
  return {{"for decimal points", ":decimal=point"}, {"for decimal commas", ":decimal=comma"}};
}

void fail_with_advice(const Refusal& refusal, const FileSpec& spec,
                      const std::function<bool(const FileSpec&)>& read) {
  std::vector<std::string> help;
  std::vector<Advice> working = working_advice(refusal, spec, read, 1);
  if (working.empty()) working = working_advice(refusal, spec, read, 2);
  help.reserve(working.size());
  for (const Advice& advice : working) {
    help.push_back(fmt::format("{}, add {}{}", advice.condition, advice.settings,
                               help.empty() ? " to the file's name" : ""));
  }
  if (!refusal.help().empty()) help.push_back(refusal.help());
  if (!help.empty() && !help.back().ends_with('?')) help.back() += '.';
  throw Error(refusal.kind(), refusal.place(), refusal.message(), join(help, "; "));
}

}  // namespace perch::csv
