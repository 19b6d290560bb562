#include "backends/cpu/raster/terms.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/formula/tabulator.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t longest_shift = 384;
constexpr std::size_t most_tables_tried = 16;
constexpr int deepest_mask = 6;

// Shifts are found in the tables' entries and not in their formulas, so every border mode and every
// spelling of it gives one padded row.
class TermFinder : RowTerms {
 public:
  TermFinder(const Formula& formula, const LoopSet& loops)
      : formula_(formula),
        loops_(loops),
        columns_(formula.grid.columns),
        found_(formula.code().size()),
        is_fetched_(formula.code().size()) {}

  RowTerms run() {
    for (const Variant& variant : formula_.variants) {
      for (const Register id : formula_.ancestors(variant.roots())) {
        if (!formula_.varies(id).by_element() || found_[id].term != no_register) continue;
        found_[id] = formula_[id].prim == row_load ? fetch(id) : pass(id);
      }
      roots.emplace_back();
      for (const Register id : variant.roots()) roots.back().push_back(term_of(id));
      conditions.push_back(variant.when == no_register ? no_register : term_of(variant.when).term);
    }
    find_reaches();
    return std::move(*this);
  }

 private:
  Register add(const Term& term) {
    const auto [known, is_new] = known_.try_emplace(term, next_id<Register>(terms));
    if (is_new) terms.push_back(term);
    return known->second;
  }

  Register add_table(std::size_t table) {
    return add({.kind = Term::Kind::table, .type = tables[table].type, .immediate = table});
  }

  Shifted term_of(Register id) {
    if (found_[id].term != no_register) return found_[id];
    const Type type = formula_[id].type;
    if (!formula_.varies(id).by_column) {
      return found_[id] = {add({Term::Kind::scalar, Prim::constant, type, {}, to_word(+id)})};
    }
    tables.push_back({.type = type, .source = id});
    return found_[id] = {add_table(tables.size() - 1)};
  }

  Shifted fetch(Register id) {
    const auto& [prim, type, args, operand] = formula_[id];
    is_fetched_[id] = true;
    const Shifted places = formula_.varies(args[1]).by_run ? term_of(args[1]) : places_of(args[1]);
    return {add({Term::Kind::fetch, prim, type, {term_of(args[0]), {places.term}}, operand}),
            places.shift};
  }

  // It takes the shift of its first operand that comes from a fetch.
  Shifted pass(Register id) {
    std::int32_t shift = 0;
    int fetched = 0;
    for (const Register arg : formula_[id].args) {
      if (arg != no_register && is_fetched_[arg] && fetched++ == 0) shift = found_[arg].shift;
    }
    is_fetched_[id] = fetched > 0;
    // A constant border is a choice between a sample and a scalar. Its test moves with the sample.
    const bool is_border = formula_[id].prim == Prim::select && fetched == 1;
    return pass_at(id, shift, is_border ? deepest_mask : 0);
  }

  Shifted pass_at(Register id, std::int32_t shift, int depth) {
    const auto& [prim, type, args, immediate] = formula_[id];
    Term term{Term::Kind::pass, prim, type, {}, immediate};
    for (std::size_t k = 0; k < 3 && args[k] != no_register; ++k) {
      const Varies varies = formula_.varies(args[k]);
      Shifted& arg = term.args[k];
      if (depth == 0 || varies.by_run || !varies.by_column) {
        arg = term_of(args[k]);
      } else {
        arg = varies.by_row ? pass_at(args[k], shift, depth - 1) : mask_at(args[k], shift);
      }
      if (varies.by_column) arg.shift -= shift;
    }
    return {add(term), shift};
  }

  [[nodiscard]] ColumnTable tabulate(Register id) const {
    ColumnTable table{.type = formula_[id].type};
    table.entries.resize(columns_ * size_of(table.type));
    Tabulator(formula_, std::array{id}, loops_).fill(std::array{table.entries.data()}, {});
    return table;
  }

  // If `own` agrees with `table` from `shift` on, that grows to hold all of it.
  bool absorb(ColumnTable& table, const ColumnTable& own, std::int32_t shift) const {
    const std::int64_t bytes = size_of(own.type);
    const std::int64_t before = std::max(table.reach.low - shift, 0) * bytes;
    const std::int64_t after = std::max(shift - table.reach.high, 0) * bytes;
    const auto shared = std::span(own.entries).subspan(before, columns_ * bytes - before - after);
    const std::byte* known = table.entries.data() + std::max(shift - table.reach.low, 0) * bytes;
    if (table.type != own.type || std::memcmp(known, shared.data(), shared.size()) != 0)
      return false;
    table.entries.insert(table.entries.begin(), own.entries.begin(), own.entries.begin() + before);
    table.entries.insert(table.entries.end(), own.entries.end() - after, own.entries.end());
    table.reach.include({shift, shift});
    return true;
  }

  // Finds `id` in one of `family` at a shift within `shifts`, or else adds it at the middle one.
  Shifted find_table(Register id, Reach shifts, std::vector<std::size_t>& family) {
    const auto [known, is_new] = tabulated_.try_emplace({id, shifts});
    if (!is_new) return known->second;
    ColumnTable own = tabulate(id);
    const std::int32_t middle = (shifts.low + shifts.high) / 2;
    for (const std::size_t table :
         std::span(family).last(std::min(family.size(), most_tables_tried))) {
      for (std::int32_t turn = 1; turn <= shifts.extra() + 1; ++turn) {
        const std::int32_t shift = middle + (turn % 2 == 0 ? turn / 2 : -turn / 2);
        if (absorb(tables[table], own, shift)) return known->second = {add_table(table), shift};
      }
    }
    own.reach = {middle, middle};
    family.push_back(tables.size());
    tables.push_back(std::move(own));
    return known->second = {add_table(family.back()), middle};
  }

  // No two shifts are a row apart, so there is no gap between them that the kernel does not read.
  Shifted places_of(Register id) {
    const auto most = static_cast<std::int32_t>(std::min(columns_ / 2 - 1, longest_shift));
    return find_table(id, {-most, most}, places_);
  }

  Shifted mask_at(Register id, std::int32_t shift) {
    return find_table(id, {shift, shift}, masks_);
  }

  void find_reaches() {
    reach.resize(terms.size());
    for (const std::vector<Shifted>& own : roots) {
      for (const auto& [term, shift] : own) reach[term].include({shift, shift});
    }
    for (const Register term : conditions) {
      if (term != no_register) reach[term] = {0, 0};
    }
    for (std::size_t id = terms.size(); id-- > 0;) {
      if (reach[id].empty()) continue;
      for (const auto& [term, shift] : terms[id].args) {
        if (term != no_register) reach[term].include(reach[id], shift);
      }
    }
  }

  const Formula& formula_;
  const LoopSet& loops_;
  std::int64_t columns_;
  std::vector<Shifted> found_;    // for each of the formula's registers
  std::vector<bool> is_fetched_;  // whether it follows from a fetch
  std::map<Term, Register> known_;
  std::map<std::pair<Register, Reach>, Shifted> tabulated_;
  std::vector<std::size_t> places_;  // the tables of each kind
  std::vector<std::size_t> masks_;
};

}  // namespace

RowTerms find_terms(const Formula& formula, const LoopSet& loops) {
  return TermFinder(formula, loops).run();
}

}  // namespace perch::cpu
