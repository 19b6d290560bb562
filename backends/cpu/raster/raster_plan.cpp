#include "backends/cpu/raster/raster_plan.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/formula/channels.h"
#include "backends/cpu/formula/extremes.h"
#include "backends/cpu/formula/gathers.h"
#include "backends/cpu/formula/unroll.h"
#include "backends/cpu/formula/variants.h"
#include "backends/cpu/raster/tap_chain.h"

namespace perch::cpu {
namespace {

// Tables and lines take memory in proportion to this.
constexpr std::int64_t most_values_in_a_row = std::int64_t{1} << 27;
// Smaller inputs are likely to be in the caches.
constexpr std::int64_t least_bytes_ahead = 1 << 20;
// In the time that each pass takes to start twice more.
constexpr std::int64_t bytes_copied_in_two_blocks = 900;

}  // namespace

std::unique_ptr<RasterPlan> RasterPlan::make(const Kernel& kernel, const Binding& binding,
                                             const LoopSet& loops) {
  const Grid grid = find_grid(kernel, binding);
  std::optional<Formula> formula =
      grid.rows > 0 && !binding.overwrites ? unroll(kernel, binding, grid) : std::nullopt;
  if (!formula || std::ssize(formula->code()) * grid.columns > most_values_in_a_row) return nullptr;
  merge_channels(*formula);
  regroup_extremes(*formula, formula->variants[0]);
  add_variants(*formula, kernel, loops);
  for (Variant& variant : formula->variants) {
    simplify_gathers(*formula, variant, binding);
    find_optional_taps(*formula, variant);
  }
  return std::make_unique<RasterPlan>(kernel, binding, loops, std::move(*formula));
}

RasterPlan::RasterPlan(const Kernel& kernel, const Binding& own_binding, const LoopSet& own_loops,
                       Formula own_formula)
    : binding(own_binding),
      loops(own_loops),
      formula(std::move(own_formula)),
      row(find_terms(formula, loops)) {
  for (std::size_t at = 0; at < binding.store_groups.size(); ++at) {
    const std::int32_t access = kernel.stores[binding.store_groups[at].stores[0]].access;
    const std::int32_t operand = kernel.accesses[access].operand;
    const Type type = binding.type(operand);
    destinations.push_back({type, static_cast<std::int64_t>(size_of(type)),
                            formula.variants[0].results[at].size(), operand,
                            &binding.accesses[access]});
  }
  std::vector<LineWork> line_work = find_line_work(formula, row, loops);
  std::vector<bool> is_line(row.terms.size());
  for (const LineWork& work : line_work) {
    for (const LineWork::Use& use : work.uses) {
      for (const Register id : use.terms) is_line[id] = true;
    }
  }

  std::vector<bool> is_kept(row.terms.size());
  for (const std::vector<Shifted>& roots : row.roots) {
    for (const Shifted& root : roots) is_kept[root.term] = true;
  }
  std::vector<Register> homes(row.terms.size(), no_register);
  std::vector<Register> rest;
  std::vector<Register> sources;
  for (Register id{}; id < std::ssize(row.terms); ++id) {
    const Term& term = row.terms[id];
    if (row.reach[id].empty() || is_line[id]) continue;
    if (term.kind == Term::Kind::table) homes[id] = id;
    if (term.kind == Term::Kind::table && row.tables[term.immediate].source != no_register) {
      run_tables_.push_back(term.immediate);
      sources.push_back(row.tables[term.immediate].source);
      const std::size_t bytes = grid().columns * size_of(term.type);
      row.tables[term.immediate].entries.resize(bytes);
      fresh_places_.push_back(fresh_entries_.emplace_back().reserve(bytes));
    }
    rest.push_back(id);
    for (const Shifted& arg : term.args) {
      if (arg.term != no_register) is_kept[arg.term] = true;
    }
  }
  tabulator_.emplace(formula, sources, loops);

  for (LineWork& work : line_work) add_line_stage(std::move(work), is_kept, homes);
  for (std::size_t variant = 0; variant < row.roots.size(); ++variant)
    add_last_stage(variant, rest, homes);
  cost = static_cast<double>(grid().columns * std::ssize(row.terms));
}

void RasterPlan::add_line_stage(LineWork work, const std::vector<bool>& is_kept,
                                std::vector<Register>& homes) {
  LineStage& own = line_stages.emplace_back(LineStage{std::move(work.uses)});
  const std::vector<Register>& terms = own.uses.front().terms;
  std::vector<Shifted> outputs;
  for (std::size_t index = 0; index < terms.size(); ++index) {
    const Register id = terms[index];
    const bool keeps = std::ranges::any_of(
        own.uses, [&](const LineWork::Use& use) { return is_kept[use.terms[index]]; });
    if (!keeps && row.terms[id].kind != Term::Kind::fetch) continue;
    for (const LineWork::Use& use : own.uses) homes[use.terms[index]] = use.terms[index];
    if (keeps) outputs.push_back({id, row.reach[id].low});
    const Term& term = row.terms[id];
    own.lines.push_back({index, own.slot_bytes, keeps,
                         static_cast<std::int64_t>(size_of(term.type)), term.immediate});
    const std::size_t bytes = (grid().columns + row.reach[id].extra()) * size_of(term.type);
    own.slot_bytes += divide_up(bytes + RowFetch::overrun, cache_line) * cache_line;
  }
  own.slot_bytes |= cache_line;  // which keeps the slots off each other's sets of the cache
  own.stage = make_stage(formula, row, terms, outputs, {}, homes, loops);
}

// Where it can, a pass writes straight to the output.
void RasterPlan::add_last_stage(std::size_t variant, std::span<const Register> terms,
                                std::vector<Register> homes) {
  const Variant& own = formula.variants[variant];
  std::size_t root = 0;
  for (std::size_t group = 0; group < own.results.size(); root += own.results[group++].size()) {
    const Register id = row.roots[variant][root].term;
    if (own.results[group].size() == 1 && !binding.bypasses_cache && homes[id] == no_register &&
        row.terms[id].kind == Term::Kind::pass && row.reach[id].extra() == 0) {
      homes[id] = origin_of_stores(row, group);
    }
  }
  last_stages.push_back(
      make_stage(formula, row, terms, row.roots[variant], own.checks, homes, loops));
}

void RasterPlan::begin_run() {
  tabulator_->fill(fresh_places_, binding.operands);
  bool has_changed = !has_fetches_;
  for (std::size_t at = 0; at < run_tables_.size(); ++at) {
    ColumnTable& table = row.tables[run_tables_[at]];
    has_changed = has_changed ||
                  (table.type == Type::i64 &&
                   std::memcmp(table.entries.data(), fresh_places_[at], table.entries.size()) != 0);
    std::memcpy(table.entries.data(), fresh_places_[at], table.entries.size());
  }
  if (!has_changed) return;
  has_fetches_ = false;  // until they are whole
  make_fetches();
  find_middle();
  find_spans_ahead();
  has_fetches_ = true;
}

void RasterPlan::make_fetches() {
  for (LineStage& own : line_stages) {
    for (LineStage::Line& line : own.lines) {
      const Register id = own.uses.front().terms[line.index];
      const Term& term = row.terms[id];
      if (term.kind != Term::Kind::fetch) continue;
      const ColumnTable& table = row.tables[row.terms[term.args[1].term].immediate];
      const auto* entries = reinterpret_cast<const std::int64_t*>(table.entries.data());
      line.places = {entries + row.reach[id].low - table.reach.low,
                     static_cast<std::size_t>(grid().columns + row.reach[id].extra())};
      line.fetch.emplace(line.places, line.bytes, loops);
      line.ends.clear();
    }
  }
}

// Most of a padded row is as it is in memory. Reading that there saves a copy, but takes two more
// blocks.
void RasterPlan::find_middle() {
  constexpr std::int64_t grain = cache_line;
  const std::int64_t columns = grid().columns;
  middle_begin = 0;
  middle_end = columns;
  std::int64_t begin = grain;
  std::int64_t end = (columns - std::int64_t{group_length}) / grain * grain;
  std::vector<LineStage::Line*> padded;
  std::int64_t bytes = 0;
  for (LineStage& own : line_stages) {
    LineStage::Line& line = own.lines.front();
    if (!own.stage.passes.empty() || !line.fetch || line.fetch->is_dense()) continue;
    const auto [first, last] = line.fetch->longest_run();
    if (4 * (last - first) < 3 * std::ssize(line.places)) continue;
    begin = std::max(begin, divide_up(first, grain) * grain);
    end = std::min(end, (last - (std::ssize(line.places) - columns)) / grain * grain);
    padded.push_back(&line);
    bytes += line.bytes;
  }
  const std::int64_t passes = std::ssize(last_stages.front().passes);
  if ((end - begin) * bytes < bytes_copied_in_two_blocks * std::max<std::int64_t>(passes, 1))
    return;
  for (LineStage::Line* line : padded) {
    const std::int64_t extra = std::ssize(line->places) - columns;
    line->ends.emplace_back(0, RowFetch(line->places.first(begin + extra), line->bytes, loops));
    line->ends.emplace_back(end, RowFetch(line->places.subspan(end), line->bytes, loops));
  }
  middle_begin = begin;
  middle_end = end;
}

// Of the stages that read the same columns of an operand, the one with the most rows serves.
void RasterPlan::find_spans_ahead() {
  std::vector<LineStage*> stages;
  for (LineStage& own : line_stages) stages.push_back(&own);
  std::ranges::stable_sort(stages, std::greater{},
                           [](const LineStage* own) { return own->uses.size(); });
  std::vector<LineStage::Span> served;
  for (LineStage* own : stages) {
    own->ahead.clear();
    for (const LineStage::Line& line : own->lines) {
      if (!line.fetch) continue;
      const std::int64_t begin = line.fetch->lowest() * line.bytes;
      const LineStage::Span span{line.operand, line.bytes, begin, begin + line.fetch->span_bytes()};
      const auto overlaps = [&](const LineStage::Span& other) {
        return other.operand == span.operand && other.begin < span.end && span.begin < other.end;
      };
      if (!binding.is_input(static_cast<std::int32_t>(line.operand)) ||
          line.fetch->span_bytes() * grid().rows < least_bytes_ahead ||
          line.fetch->span_bytes() > grid().columns * std::int64_t{cache_line} ||
          std::ranges::any_of(served, overlaps)) {
        continue;
      }
      served.push_back(span);
      own->ahead.push_back(span);
    }
  }
}

}  // namespace perch::cpu
