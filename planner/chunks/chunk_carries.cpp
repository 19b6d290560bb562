#include "planner/chunks/chunk_carries.h"

namespace perch {

CarriedResult scan_in_chunk(const Expr& terms, Combiner combiner, const Expr& before,
                            const CarriedRange& range) {
  ExprPool& pool = terms.pool();
  const Type type = before.type();
  Expr wide = cast(terms, type);
  if (range.first_exact) {
    const Expr nothing(pool, pool.constant(type, empty_result(combiner, type)));
    wide = where(range.position >= range.first_exact, wide, nothing);
  }
  std::vector<Expr> indices;
  indices.reserve(before.rank());
  for (std::size_t axis = 0; axis < before.rank(); ++axis) {
    indices.push_back(iota(pool, wide.shape(), axis));
  }
  const Expr earlier = before.rank() > 0 ? remap(before, indices, wide.shape()) : before;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it can scan
  const Expr totals = apply(*info_of(combiner).primitive, {scan_rows(wide, combiner), earlier});
  const Reduction gain{plain_statistic(combiner), static_cast<std::uint8_t>(1U << before.rank())};
  return {cast(totals, terms.type()), {reduce(wide, gain, range.position < range.next_exact)}};
}

CarriedResult recurrence_in_chunk(Recurrence rounds, const std::vector<Expr>& saved,
                                  const CarriedRange& range) {
  // Over its history a chunk rests at zero, and the saved states then come in as an input would.
  // So a linear recurrence stays one.
  std::vector<Expr> starts;
  for (std::size_t at = 0; at < saved.size(); ++at) {
    const Expr zero = cast(number(saved[at].pool(), 0), saved[at].type());
    starts.push_back(
        where(range.start > 0, range.first_exact ? zero : saved[at], rounds.start_of(at)));
    if (!range.first_exact) continue;
    const Expr resting = where(equal(range.position, range.first_exact - 1), saved[at], zero);
    rounds.next[at] = where(range.position < range.first_exact, resting, rounds.next[at]);
  }
  rounds = in_segments(rounds.restarted(starts));

  // Where the chunk goes on past the start of the next, a copy of each state stops there.
  const std::size_t first_kept = range.ends_there ? 0 : saved.size();
  for (std::size_t at = 0; at < first_kept; ++at) {
    const Expr copy = rounds.add_state(rounds.start_of(at));
    rounds.next.push_back(where(range.position < range.next_exact, rounds.next[at], copy));
  }
  CarriedResult result{rounds.result(0), {}};
  for (std::size_t at = 0; at < saved.size(); ++at) {
    result.handed_on.push_back(
        rounds.end_after(first_kept + at, range.next_exact - 1 - range.start));
  }
  return result;
}

}  // namespace perch
