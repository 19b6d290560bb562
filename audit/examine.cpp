#include "audit/examine.h"

#include <algorithm>
#include <set>

#include "audit/suspects.h"
#include "core/base/text.h"
#include "planner/plan/names.h"

namespace perch::audit {
namespace {

// A gain up to this is within the error of the costs.
constexpr double least_gain = 1.1;

// The tables of CUDA's own functions, and the strings of printf.
bool is_internal(const Table& table) {
  return table.variable->name.starts_with("__cudart") || table.variable->name.starts_with("$str");
}

// PTX has no names for local arrays. A copy of an argument takes that one's, and any other the
// name that is indexed where it is read.
void name_local(Table& table, const Prices& prices, Sources& sources,
                std::set<std::string>& taken) {
  std::map<int, double> copied;  // bytes, by the object that they come from
  for (const Touch* store : table.stores) {
    for (const int load : store->copied_loads) {
      const Touch& touch = prices.touches[load];
      if (touch.object < 0) continue;
      copied[touch.object] += store->type.bits / 8.0 * store->frequency.times;
    }
  }
  for (const auto& [object, bytes] : copied) {
    const Table& source = prices.tables[object];
    if (source.space != ptx::Space::param || 2 * bytes < static_cast<double>(table.bytes)) continue;
    table.name = source.name;
    table.parameter = source.parameter;
    return;
  }
  table.name = "a local array";
  for (const Touch* touch : {table.stores.empty() ? nullptr : table.stores[0], table.loads[0]}) {
    for (const std::string& name : sources.arrays_at(touch != nullptr ? touch->location : -1)) {
      if (!taken.insert(name).second) continue;
      table.name = name;
      return;
    }
  }
}

void name_tables(Prices& prices, const ptx::Function& kernel, Sources& sources) {
  const std::vector<std::string> parameters = sources.parameter_names(kernel);
  std::set<std::string> taken;
  for (Table& table : prices.tables) {
    if (table.space == ptx::Space::local) continue;
    table.name =
        table.parameter >= 0 ? parameters[table.parameter] : source_name(table.variable->name);
    taken.insert(table.name);
    if (table.is_behind_pointer && table.variable->bytes > 8) {
      table.name = fmt::format("({} + {} B)", table.name, table.offset);
    }
  }
  for (Table& table : prices.tables) {
    if (table.space == ptx::Space::local && !table.loads.empty()) {
      name_local(table, prices, sources, taken);
    }
  }
}

// That of the costliest read. A loop that the compiler wrote out leaves many reads at one place.
std::optional<Pattern> pattern_of(const Table& table) {
  Pattern costliest = Pattern::uniform;
  bool is_known = true;
  std::map<int, std::set<std::uint64_t>> offsets;  // by location
  for (const Touch* touch : table.loads.empty() ? table.stores : table.loads) {
    is_known &= touch->pattern().has_value();
    costliest = std::max(costliest, touch->pattern().value_or(Pattern::uniform));
    std::set<std::uint64_t>& here = offsets[touch->location];
    here.insert(touch->offsets[0]);
    if (here.size() >= 8) costliest = std::max(costliest, Pattern::swept);
  }
  return is_known || costliest == Pattern::divergent ? std::optional(costliest) : std::nullopt;
}

void list_value(const Table& table, const Subject& subject, KernelReport& report) {
  const bool is_argument = table.space == ptx::Space::param && table.parameter >= 0;
  const bool is_used = table.space == ptx::Space::local
                           ? times_of(table.loads) > 0
                           : !table.loads.empty() || !table.stores.empty();
  if (!is_argument && !is_used) return;
  constexpr std::string_view spaces[] = {"global", "args", "constant", "shared", "global", "local"};
  const ptx::Space space = subject.prices.space_of(table.space);
  const std::optional<Pattern> pattern = pattern_of(table);
  report.values.push_back({(table.is_behind_pointer ? "*" : "") + table.name,
                           spaces[static_cast<int>(space)], is_argument, table.bytes,
                           pattern ? name_of(*pattern) : "unknown", !table.loads.empty(),
                           !table.stores.empty()});
  const auto unclear =
      std::ranges::find_if(table.loads, [](const Touch* load) { return !load->pattern(); });
  if (space != ptx::Space::constant || pattern || unclear == table.loads.end()) return;
  report.notes.push_back(
      {table.name, subject.sources.line_at((*unclear)->location),
       fmt::format(
           "Whether a warp reads {} at one address {}. If it does, constant memory suits it.",
           table.name,
           ((*unclear)->traits & untraced) != 0 ? "depends on values that the audit cannot follow"
                                                : "depends on the arguments")});
}

// One fault may hide another, so each is also priced with all the others mended.
void judge(std::vector<Suspect>& suspects, const Prices& prices, KernelReport& report) {
  planner::Usage assembled, all, advised;
  for (Suspect& suspect : suspects) {
    assembled.add(suspect.assembled);
    suspect.change.add(suspect.assembled, -1);
    all.add(suspect.change, suspect.is_only_note ? 0 : 1);
  }
  const auto time_with = [&](planner::Usage change) {
    change.add(assembled);
    return prices.time_with(change);
  };
  const auto gain_of = [&](const planner::Usage& change) {
    return std::max(std::round(10 * time_with({}) / time_with(change)) / 10, 1.0);
  };
  for (Suspect& suspect : suspects) {
    suspect.factor = gain_of(suspect.change);
    planner::Usage others = all;
    others.add(suspect.change, suspect.is_only_note ? 0 : -1);
    const double last = time_with(others) / time_with(all);
    const bool matters = suspect.factor > least_gain || (last > 1.25 * suspect.factor);
    if (!matters) {
      suspect.advice = "That makes no difference here, as the rest of the kernel takes longer." +
                       (suspect.is_always_told ? " The remedy: " + suspect.advice : "");
    } else if (last > 1.25 * suspect.factor) {
      suspect.advice += fmt::format(" With the others mended, it gives {}.", factor_text(last));
    }
    if (matters && suspect.is_assumed) {
      suspect.advice +=
          fmt::format(" A loop's count is not known, and is taken as up to {}.", assumed_rounds);
    }
    if (!suspect.is_only_note && (matters || suspect.is_always_told)) {
      advised.add(suspect.change);
      report.findings.push_back(suspect);
    } else if (matters || !suspect.is_only_note) {
      report.notes.push_back({suspect.value, suspect.line, suspect.problem + " " + suspect.advice});
    }
  }
  report.factor = gain_of(advised);
  std::ranges::stable_sort(report.findings, std::greater(), &Finding::factor);
}

}  // namespace

std::string factor_text(double factor) { return fmt::format("{:.1f}x", factor); }

KernelReport examine(const ptx::Function& kernel, const Trace& trace, const Target& target,
                     Sources& sources) {
  KernelReport report{source_name(kernel.name), std::string(kernel.name),
                      sources.line_at(kernel.location), fmt::to_string(trace.shape[0])};
  if (trace.shape[1] * trace.shape[2] > 1) report.block += fmt::format("x{}", trace.shape[1]);
  if (trace.shape[2] > 1) report.block += fmt::format("x{}", trace.shape[2]);
  Prices prices(trace, target);
  if (prices.tables.size() > most_objects) fail("it has more than 10,000 variables and pointers");
  name_tables(prices, kernel, sources);
  const Subject subject{trace, prices, target, sources};
  std::vector<Suspect> suspects;
  for (const Table& table : prices.tables) {
    if (is_internal(table)) continue;
    list_value(table, subject, report);
    suspect_divergent_constant(subject, table, suspects);
    suspect_local_copy(subject, table, suspects);
    suspect_repeated_staging(subject, table, suspects);
    suspect_unstaged_table(subject, table, suspects);
  }
  suspect_uniform_work(subject, suspects);
  // A kernel that never asks which thread it is runs in one, and repeats nothing.
  const auto is_own = [](const Access& access) {
    return ((access.traits | access.stored_traits) & (on_thread | on_block)) != 0;
  };
  if (std::ranges::any_of(trace.accesses, is_own)) judge(suspects, prices, report);
  return report;
}

}  // namespace perch::audit
