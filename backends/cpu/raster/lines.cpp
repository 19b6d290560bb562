#include "backends/cpu/raster/lines.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/cpu/formula/tabulator.h"

namespace perch::cpu {
namespace {

class LineFinder {
 public:
  LineFinder(const Formula& formula, RowTerms& row, const LoopSet& loops)
      : formula_(formula),
        row_(row),
        loops_(loops),
        starts_(row.terms.size(), no_register),
        patterns_(row.terms.size(), no_register),
        leaders_(row.terms.size()) {
    std::iota(leaders_.begin(), leaders_.end(), Register{});
  }

  std::vector<LineWork> run() {
    for (Register id{}; id < std::ssize(row_.terms); ++id) {
      if (!row_.reach[id].empty()) find_pattern(id);
    }
    leave_casts_to_taps();
    std::map<std::vector<std::pair<Register, Reach>>, LineWork> alike;
    for (auto& [leader, terms] : connected_terms()) {
      std::ranges::sort(terms, {}, [&](Register id) { return patterns_[id]; });
      const bool widens = std::ranges::all_of(terms, [&](Register id) { return may_widen(id); });
      std::vector<std::pair<Register, Reach>> signature;
      for (const Register id : terms) {
        if (widens) row_.reach[id] = instances_[patterns_[id]].reach;
        signature.emplace_back(patterns_[id], row_.reach[id]);
      }
      alike[signature].uses.push_back({starts_[leader], std::move(terms)});
    }
    std::vector<LineWork> all;
    for (auto& [signature, work] : alike) all.push_back(std::move(work));
    return all;
  }

 private:
  struct Instances {
    std::int32_t count = 0;
    Reach reach;
  };

  // A term has a pattern if it changes with the row only through one start. That is the first term
  // that is the same but for its start.
  void find_pattern(Register id) {
    Term term = row_.terms[id];
    // A gather may have to wait for a check.
    if ((term.prim == Prim::load || term.prim == word_load) && !formula_.variants[0].checks.empty())
      return;
    Register start = no_register;
    if (term.kind == Term::Kind::fetch) start = std::exchange(term.args[0].term, no_register);
    for (Shifted& arg : term.args) {
      if (arg.term == no_register || is_same_in_all_rows(row_.terms[arg.term])) continue;
      if (starts_[arg.term] == no_register || (start != no_register && start != starts_[arg.term]))
        return;
      start = starts_[arg.term];
      arg.term = patterns_[arg.term];
    }
    if (start == no_register) return;
    if (!repeats_.contains(start)) repeats_[start] = repeats(start);
    starts_[id] = start;
    patterns_[id] = known_.try_emplace(term, id).first->second;
    ++instances_[patterns_[id]].count;
    instances_[patterns_[id]].reach.include(row_.reach[id]);
  }

  // Taps down a column convert narrow samples quicker than they read wide ones from further away.
  void leave_casts_to_taps() {
    std::vector<std::int32_t> taps(row_.terms.size());
    std::vector<std::int32_t> uses(row_.terms.size());
    for (const std::vector<Shifted>& roots : row_.roots) {
      for (const Shifted& root : roots) ++uses[root.term];
    }
    for (Register id{}; id < std::ssize(row_.terms); ++id) {
      const auto& [kind, prim, type, args, immediate] = row_.terms[id];
      if (row_.reach[id].empty() || kind != Term::Kind::pass) continue;
      for (const Shifted& arg : args) {
        if (arg.term != no_register) ++uses[arg.term];
      }
      const bool is_tap = (prim == Prim::fma || prim == Prim::mul) && type == Type::f32 &&
                          row_.terms[args[1].term].kind == Term::Kind::scalar;
      if (is_tap && !is_line(id)) ++taps[args[0].term];
    }
    std::map<Register, std::int32_t> tapped;  // how many instances of each pattern
    for (Register id{}; id < std::ssize(row_.terms); ++id) {
      const Term& term = row_.terms[id];
      if (taps[id] != 1 || uses[id] != 1 || term.prim != Prim::cast || !is_line(id)) continue;
      const Term& given = row_.terms[term.args[0].term];
      if (given.type == Type::u8 || given.type == Type::u16) ++tapped[patterns_[id]];
    }
    for (Register& pattern : patterns_) {
      const auto found = tapped.find(pattern);
      if (found != tapped.end() && found->second == instances_[pattern].count)
        pattern = no_register;
    }
  }

  // Whether neighbouring rows often have the same, as in an enlargement.
  [[nodiscard]] bool repeats(Register start) const {
    constexpr std::int64_t rows = 3;
    const auto source = static_cast<Register>(row_.terms[start].immediate);
    if (formula_.varies(source).by_run) return false;
    Tabulator tabulator(formula_, std::array{source}, loops_);
    tabulator.compute(formula_.grid.rows / 3, rows, {});
    const std::span starts(static_cast<const std::int64_t*>(tabulator.result(0).data), rows);
    return std::ranges::adjacent_find(starts) != starts.end();
  }

  [[nodiscard]] bool is_same_in_all_rows(const Term& term) const {
    return term.kind == Term::Kind::table ||
           (term.kind == Term::Kind::scalar &&
            !formula_.varies(static_cast<Register>(term.immediate)).by_row);
  }

  [[nodiscard]] bool is_line(Register id) const {
    return id != no_register && patterns_[id] != no_register &&
           (row_.terms[id].kind == Term::Kind::fetch || instances_.at(patterns_[id]).count > 1 ||
            repeats_.at(starts_[id]));
  }

  Register leader_of(Register id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }

  std::map<Register, std::vector<Register>> connected_terms() {
    for (Register id{}; id < std::ssize(row_.terms); ++id) {
      for (const Shifted& arg : row_.terms[id].args) {
        if (is_line(id) && is_line(arg.term)) leaders_[leader_of(arg.term)] = id;
      }
    }
    std::map<Register, std::vector<Register>> groups;
    for (Register id{}; id < std::ssize(row_.terms); ++id) {
      if (is_line(id)) groups[leader_of(id)].push_back(id);
    }
    return groups;
  }

  // The extra columns of a fetch must lie between those that it reads anyway, as a border's do.
  [[nodiscard]] bool may_widen(Register id) const {
    const Reach widest = instances_.at(patterns_[id]).reach;
    if (row_.terms[id].kind != Term::Kind::fetch || row_.reach[id] == widest) return true;
    const ColumnTable& table = row_.tables[row_.terms[row_.terms[id].args[1].term].immediate];
    const auto bounds = [&](Reach reach) {
      const auto [least, most] = std::ranges::minmax(std::span(
          reinterpret_cast<const std::int64_t*>(table.entries.data()) + reach.low - table.reach.low,
          formula_.grid.columns + reach.extra()));
      return std::pair{least, most};
    };
    return bounds(widest) == bounds(row_.reach[id]);
  }

  const Formula& formula_;
  RowTerms& row_;
  const LoopSet& loops_;
  std::vector<Register> starts_;  // of each term
  std::vector<Register> patterns_;
  std::vector<Register> leaders_;     // for finding which are connected
  std::map<Register, bool> repeats_;  // for each start
  std::map<Term, Register> known_;
  std::map<Register, Instances> instances_;  // of each pattern
};

}  // namespace

std::vector<LineWork> find_line_work(const Formula& formula, RowTerms& row, const LoopSet& loops) {
  return LineFinder(formula, row, loops).run();
}

}  // namespace perch::cpu
