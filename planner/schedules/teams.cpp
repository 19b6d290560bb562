#include "planner/schedules/teams.h"

#include <algorithm>
#include <bit>

#include "core/ir/walk.h"
#include "planner/cost/arithmetic.h"
#include "planner/kernels/affine.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

constexpr std::int64_t least_piece_bytes = 32;
constexpr std::int64_t register_bytes = 4;
constexpr std::int64_t few_vectors = 4;
// Each row that a vector lies across has its own accumulators.
constexpr std::int64_t most_rows_across = 4;
constexpr std::int64_t light_partials_bytes = 24;
// What is held may be widened to a register an element.
constexpr std::int64_t most_held_elements = 32;
// With fewer elements, a thread spends most of its time merging. Narrow ones are under a register.
constexpr std::int64_t least_thread_elements = 6;
constexpr std::int64_t least_narrow_elements = 8;
// A thread loads a row of up to so many vectors by itself, and leaves the rest to the cache.
constexpr std::int64_t most_strided_vectors = 12;
constexpr double additions_an_instruction = 4;
// Under the march schedule, each thread merges the totals of up to this many earlier splits.
constexpr std::int64_t most_carried_splits = 16;

std::int64_t power_of_two_from(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

std::int64_t groups_in(std::int64_t items, std::int64_t size) {
  return groups_of(size, items).sample();
}

// Chooses by the planned shapes. Only `apply` narrows the plan to shapes like them.
class TeamChooser {
 public:
  TeamChooser(const Problem& problem, const Storage& storage, const Draft& draft)
      : problem_(problem),
        costs_(*problem.target.costs),
        draft_(draft),
        results_(
            element_count({draft.domain.begin(),
                           draft.domain.begin() + static_cast<std::ptrdiff_t>(draft.kept_axes)})),
        length_(element_count({draft.domain.begin() + static_cast<std::ptrdiff_t>(draft.kept_axes),
                               draft.domain.end()})),
        block_(std::min(static_cast<std::int64_t>(costs_.axis_threads),
                        problem.target.limits.threads_per_block)) {
    for (DataAccess& access : data_accesses(problem, storage, draft)) {
      // The kernel has its own totals in registers, even those that it also stores.
      const bool is_total =
          std::ranges::count(draft.totals, access.buffer, &Draft::Total::buffer) > 0;
      if (access.affine && !is_total && !storage.is_steady(access.buffer))
        accesses_.push_back(std::move(access));
    }
    teams_.across = runs_across();
    teams_.vector_axis = last_axis_before(teams_.across ? draft.kept_axes : draft.domain.size());
    teams_.most_thread_merges = static_cast<std::int64_t>(costs_.axis_thread_merges);
    width_ = widest_vector();
    // A short kernel serves all lengths, unless holding its rows saves others.
    is_tuned_ =
        problem.may_specialize(length_) && (is_fused() || problem.size_class != SizeClass::small);
    if (!is_tuned_) width_ = 1;
    teams_.hold_rows = is_tuned_ && length_.sample() > 0 && (hold_alone() || hold());
    if (!teams_.hold_rows) stream();
    teams_.are_full = teams_.hold_rows && length_.sample() == round_length();
    const std::int64_t most_of_round = round_length() * 3 / 4;
    if (teams_.hold_rows && length_.sample() > round_length() / 2)
      teams_.least_length =
          (length_.sample() > most_of_round ? most_of_round : round_length() / 2) + 1;
  }

  [[nodiscard]] bool holds_rows() const { return teams_.hold_rows; }

  void apply(Draft& draft) const {
    draft.teams = teams_;
    const std::int64_t spanned = std::int64_t{teams_.threads} * teams_.side_by_side;
    draft.launch = {
        .threads = static_cast<std::int32_t>(teams_.span_warps() ? spanned : block_),
        .vector_width = static_cast<std::int32_t>(width_),
        .vectors = static_cast<std::int32_t>(vectors_),
        .exchange_bytes = teams_.span_warps()
                              ? spanned / warp_threads * teams_.side_by_side * partials_bytes()
                              : 0};
    draft.launch.unrolled = draft.launch.vectors;
    if (teams_.exchange_rows) {
      for (const DataAccess& access : accesses_) {
        if (!access.written || !is_streamed(access)) continue;
        static_cast<void>(advances_by(1, affine_of(access), draft.domain));
        draft.launch.exchange_bytes = std::max(
            draft.launch.exchange_bytes, exchange_bytes_for(round_length() * access.bytes, block_));
      }
    }
    if (prefetches()) {
      draft.launch.prefetch_elements =
          static_cast<std::int64_t>(costs_.prefetch_bytes) / loaded_bytes();
    }
    add_wide_arrays(draft);
    add_grid(draft);
    if (!is_tuned_) return;
    require_multiple(draft.domain[teams_.vector_axis]);
    if (teams_.are_full) fix(length_);
    if (teams_.hold_rows) static_cast<void>(less(round_length(), length_));
    if (length_.sample() > round_length() / 2)
      static_cast<void>(less(std::max(round_length() / 2, teams_.least_length - 1), length_));
  }

 private:
  [[nodiscard]] bool is_fused() const {
    return draft_.schedule == Schedule::rows &&
           (!draft_.writes.empty() || std::ranges::any_of(draft_.totals, &Draft::Total::phase));
  }

  // Little is in flight if a thread loads little, or while a team merges and stores. But a small
  // team with many vectors would prefetch in scattered pieces, which costs more than it saves.
  [[nodiscard]] bool prefetches() const {
    if (!teams_.hold_rows || teams_.across || problem_.size_class != SizeClass::large) return false;
    if (vectors_ * width_ * loaded_bytes() <= widest_unit) return true;
    return !draft_.writes.empty() && (teams_.threads >= warp_threads || vectors_ <= few_vectors);
  }

  // Of the axes whose extent is not 1.
  [[nodiscard]] std::size_t last_axis_before(std::size_t end) const {
    const std::size_t first = end > draft_.kept_axes ? draft_.kept_axes : 0;
    std::size_t axis = end - 1;
    while (axis > first && draft_.domain[axis].is(1)) --axis;
    return axis;
  }

  // Whether it visits another element for each of the kernel's.
  [[nodiscard]] bool is_streamed(const DataAccess& access) const {
    for (std::size_t axis = 0; axis < draft_.domain.size(); ++axis) {
      if (!draft_.domain[axis].is(1) && strides_of(access)[axis].is(0)) return false;
    }
    return true;
  }

  static const Affine& affine_of(const DataAccess& access) {
    return *access.affine;  // NOLINT(bugprone-unchecked-optional-access)
  }
  static const Shape& strides_of(const DataAccess& access) { return affine_of(access).strides; }

  [[nodiscard]] const DataAccess* first_streamed() const {
    const auto first =
        std::ranges::find_if(accesses_, [&](const DataAccess& one) { return is_streamed(one); });
    return first != accesses_.end() ? &*first : nullptr;
  }

  // How many elements along the axes [first, end) are neighbours in memory.
  [[nodiscard]] std::int64_t run_of(const DataAccess& access, std::size_t first,
                                    std::size_t end) const {
    std::int64_t run = 1;
    for (std::size_t axis = end; axis-- > first;) {
      if (std::abs(strides_of(access)[axis].sample()) == run) run *= draft_.domain[axis].sample();
    }
    return run;
  }

  [[nodiscard]] bool runs_across() const {
    if (draft_.kept_axes == 0) return false;
    if (draft_.kept_axes == draft_.domain.size()) return true;
    const DataAccess* first = first_streamed();
    if (first == nullptr) return draft_.form == Kernel::Form::columns;
    const Dims strides = sample_of(strides_of(*first));
    const std::int64_t run = run_of(*first, draft_.kept_axes, strides.size());
    const std::int64_t to_next_row = std::abs(strides[last_axis_before(draft_.kept_axes)]);
    const std::int64_t along_row = std::abs(strides[last_axis_before(strides.size())]);
    if (run >= warp_threads || run == length_.sample() || to_next_row == 0) return false;
    return run > 1 || to_next_row < along_row;
  }

  [[nodiscard]] bool runs_along_vectors(const DataAccess& access) const {
    return strides_of(access)[teams_.vector_axis].is(1);
  }

  // The sizes that must be multiples of a vector for all of an access's vectors to be aligned.
  [[nodiscard]] Shape steps_of(const DataAccess& access) const {
    Shape steps = strides_of(access);
    steps[teams_.vector_axis] = affine_of(access).offset;
    return steps;
  }

  [[nodiscard]] bool are_multiples(const Shape& sizes, std::int64_t width) const {
    return width == 1 || std::ranges::all_of(sizes, [&](const Size& size) {
             return size.sample() % width == 0 && problem_.may_specialize(size);
           });
  }

  void require_multiple(const Size& size) const {
    if (width_ > 1) static_cast<void>(same(size / width_ * width_, size));
  }

  [[nodiscard]] std::int64_t widest_vector() const {
    Shape steps{draft_.domain[teams_.vector_axis]};
    std::int64_t widest = 0;
    for (const DataAccess& access : accesses_) {
      if (!is_streamed(access) || !runs_along_vectors(access)) continue;
      widest = std::max<std::int64_t>(widest, access.bytes);
      std::ranges::copy(steps_of(access), std::back_inserter(steps));
    }
    if (widest == 0 || !problem_.request.passes.vectorize) return 1;
    std::int64_t width = widest_unit / widest;
    if (teams_.across)
      width = std::min(
          width, partials_bytes() > light_partials_bytes ? most_rows_across / 2 : most_rows_across);
    while (!are_multiples(steps, width)) width /= 2;
    return width;
  }

  // For each element, of all that is loaded ahead.
  [[nodiscard]] std::int64_t loaded_bytes() const {
    std::int64_t bytes = 0;
    for (const DataAccess& access : accesses_)
      bytes += is_streamed(access) && !access.written ? access.bytes : 0;
    return std::max<std::int64_t>(bytes, 1);
  }

  // Of the phase that has the most.
  [[nodiscard]] std::int64_t partials_bytes() const {
    std::map<std::int32_t, std::int64_t> bytes;
    std::int64_t most = 0;
    for (const Draft::Total& total : draft_.totals) {
      const Combiner combiner = combiner_of(problem_.pool[total.reduction]);
      most = std::max(
          most, bytes[total.phase] += static_cast<std::int64_t>(info_of(combiner).partial_bytes));
    }
    return most;
  }

  // The elements of a row that one vector has, and that a team takes at a time.
  [[nodiscard]] std::int64_t run_length() const { return teams_.across ? 1 : width_; }
  [[nodiscard]] std::int64_t round_length() const {
    return teams_.threads * vectors_ * run_length();
  }
  [[nodiscard]] std::int64_t row_groups() const {
    return results_.sample() / (teams_.across ? width_ : 1);
  }
  // Of the rows that are neighbours in memory, up to a warp's worth.
  [[nodiscard]] std::int64_t most_side_by_side() const {
    const DataAccess* first = first_streamed();
    const std::int64_t neighbours = first != nullptr ? run_of(*first, 0, draft_.kept_axes) : 1;
    return std::min<std::int64_t>(
        warp_threads, power_of_two_from(neighbours > 1 ? neighbours / width_ : row_groups()));
  }
  [[nodiscard]] double busy_threads() const {
    return costs_.multiprocessors * static_cast<double>(problem_.target.limits.threads_per_sm) / 2;
  }

  [[nodiscard]] std::int64_t most_vectors(std::int64_t most_elements) const {
    const auto elements = static_cast<std::int64_t>(costs_.row_thread_bytes) / loaded_bytes();
    return std::max<std::int64_t>(std::min(elements, most_elements) / width_, 1);
  }

  // A long body is written out fewer times.
  [[nodiscard]] std::int64_t unrolled_elements() const {
    double instructions = 0;
    for (const ExprId id : reachable(problem_.pool, draft_.values())) {
      const ExprNode& node = problem_.pool[id];
      instructions += std::max(
          instruction_cost(node.prim, node.type, problem_.target) / additions_an_instruction, 1.0);
    }
    const double shares = costs_.axis_unrolled_instructions / instructions;
    return static_cast<std::int64_t>(std::max(costs_.axis_unrolled * std::min(shares, 2.0), 1.0));
  }

  [[nodiscard]] bool has_few_rows(std::int64_t threads) const {
    return draft_.typical_count / static_cast<double>(length_.sample()) *
               static_cast<double>(threads) <
           busy_threads();
  }

  // More threads along a row move longer pieces of memory, and share few rows among the whole GPU.
  [[nodiscard]] bool wants_more_than(std::int64_t threads) const {
    const std::int64_t vector = width_ * loaded_bytes();
    const bool stores_in_pieces =
        !draft_.writes.empty() && length_.sample() * loaded_bytes() > widest_unit;
    const std::int64_t least_piece = vector >= widest_unit ? least_piece_bytes
                                     : stores_in_pieces    ? widest_unit
                                                           : 0;
    // Each vector in flight takes a register or more, and fewer threads then fit.
    const std::int64_t held_bytes =
        groups_in(length_.sample() / width_, threads) * std::max(vector, register_bytes);
    const bool is_crowded = !draft_.writes.empty() && threads <= warp_threads &&
                            static_cast<double>(2 * held_bytes) > costs_.row_thread_bytes;
    // Rows that are stored an element at a time start anywhere in a sector.
    const bool has_short_pieces = static_cast<double>(threads * vector) < costs_.row_team_bytes ||
                                  (stores_in_pieces && width_ == 1 && threads < warp_threads);
    const std::int64_t least =
        loaded_bytes() < register_bytes ? least_narrow_elements : least_thread_elements;
    return has_few_rows(threads) || threads * vector < least_piece ||
           ((is_crowded || has_short_pieces) && length_.sample() >= 2 * threads * least);
  }

  // Sharing a short row that has no wide vectors would cost more in merges than the row has work.
  bool hold_alone() {
    const std::int64_t vectors = length_.sample() / width_;
    const Dims dense = sample_of(dense_strides(draft_.domain));
    bool stores_pieces = false;
    for (const DataAccess& access : accesses_) {
      if (!access.written || !is_streamed(access)) continue;
      const std::int64_t bytes = length_.sample() * access.bytes;
      if (sample_of(strides_of(access)) != dense ||
          exchange_bytes_for(bytes, block_) > most_exchange_bytes / 2)
        return false;
      stores_pieces = stores_pieces || (bytes > widest_unit && width_ * access.bytes < widest_unit);
    }
    if (!stores_pieces || !is_fused() || teams_.across || vectors > most_strided_vectors ||
        has_few_rows(1))
      return false;
    teams_.exchange_rows = true;
    vectors_ = vectors;
    return true;
  }

  bool hold() {
    if (hold_with(is_fused() ? problem_.target.limits.threads_per_block : warp_threads))
      return true;
    if (!is_fused() || !teams_.across) return false;
    width_ = 1;
    return hold_with(problem_.target.limits.threads_per_block);
  }

  bool hold_with(std::int64_t most_threads) {
    const std::int64_t vectors = length_.sample() / run_length();
    const std::int64_t most = most_vectors(is_fused() ? most_held_elements : unrolled_elements());
    // A few more vectors are better than twice the threads, half of them idle.
    const std::int64_t fewer = power_of_two_from(groups_in(vectors, most + most / 4));
    std::int64_t threads =
        !teams_.across && fewer <= block_ ? fewer : power_of_two_from(groups_in(vectors, most));
    std::int64_t side_by_side = 1;
    if (teams_.across) {
      // Fewer rows side by side leave more threads for each, down to a sector.
      side_by_side = most_side_by_side();
      while (threads * side_by_side > most_threads &&
             side_by_side * width_ * loaded_bytes() > least_piece_bytes && is_fused())
        side_by_side /= 2;
    } else {
      while (threads * 2 <= std::min({vectors, most_threads, block_}) && wants_more_than(threads))
        threads *= 2;
    }
    const std::int64_t exchanged =
        threads * side_by_side / warp_threads * side_by_side * partials_bytes();
    if (threads * side_by_side > most_threads || exchanged > most_exchange_bytes) return false;
    teams_.threads = static_cast<std::int32_t>(threads);
    teams_.side_by_side = static_cast<std::int32_t>(side_by_side);
    vectors_ = groups_in(vectors, threads);
    return true;
  }

  void stream() {
    const std::int64_t vectors = length_.sample() / run_length();
    const auto rows = static_cast<double>(row_groups());
    // Narrow elements need more loads in flight.
    vectors_ = most_vectors(unrolled_elements() * (width_ * loaded_bytes() < 4 ? 2 : 1));
    std::int64_t threads = 1;
    if (teams_.across) {
      teams_.side_by_side = static_cast<std::int32_t>(most_side_by_side());
      if (rows < costs_.axis_single_threads) threads = block_ / teams_.side_by_side;
    } else {
      threads = rows * warp_threads < busy_threads() && (is_tuned_ || draft_.kept_axes == 0)
                    ? block_
                    : warp_threads;
    }
    // A team is no larger than its row needs, but along a row it keeps a warp for any length.
    const auto is_too_large = [&] {
      return (is_tuned_ || length_.is_fixed()) &&
             threads * (has_few_rows(threads) ? 1 : vectors_) >= 2 * vectors;
    };
    while (threads > (teams_.across ? 1 : warp_threads) && is_too_large()) threads /= 2;
    while (threads > 1 &&
           threads * teams_.side_by_side * teams_.side_by_side / warp_threads * partials_bytes() >
               most_exchange_bytes)
      threads /= 2;
    if (is_tuned_ || length_.is_fixed() || is_late(length_))
      vectors_ = std::clamp<std::int64_t>(groups_in(vectors, threads), 1, vectors_);
    teams_.threads = static_cast<std::int32_t>(threads);
  }

  void add_wide_arrays(Draft& draft) const {
    for (const DataAccess& access : accesses_) {
      const bool is_wide =
          width_ == 1 ? is_streamed(access)
                      : runs_along_vectors(access) && are_multiples(steps_of(access), width_);
      if (!is_wide || (access.written && !is_streamed(access)) ||
          static_cast<double>(draft.wide_arrays.size()) >= costs_.wide_arrays)
        continue;
      for (const Size& step : steps_of(access)) require_multiple(step);
      draft.wide_arrays[{access.buffer, access.address}] =
          is_streamed(access) ? WideArray::Route::ahead : WideArray::Route::at_use;
    }
  }

  [[nodiscard]] Size wanted_splits(const Size& row_blocks, std::int64_t block_threads) const {
    const Size threads = row_blocks * block_threads;
    const auto wanted = static_cast<std::int64_t>(teams_.across ? costs_.axis_single_threads
                                                                : costs_.axis_warps * warp_threads);
    const auto least_elements = static_cast<std::int64_t>(costs_.axis_thread_elements);
    Size splits = minimum(wanted / threads, length_ / (teams_.threads * least_elements));
    if (draft_.schedule != Schedule::march) return maximum(splits, 1);
    // A march that is split reads its rows twice, which pays only if the GPU would be mostly idle.
    const Size is_idle = minimum(static_cast<std::int64_t>(busy_threads() / 4) / threads, 1);
    return maximum(minimum(splits, most_carried_splits * teams_.threads) * is_idle, 1);
  }

  void add_grid(Draft& draft) const {
    const std::int64_t block_threads = draft.launch.threads;
    const Size row_blocks =
        groups_of(block_threads / teams_.threads * (teams_.across ? width_ : 1), results_);
    Size splits = 1;
    Size segment = round_length();
    if (!teams_.hold_rows) {
      const Size rounds = maximum(groups_of(round_length(), length_), 1);
      const Size rounds_each = groups_of(wanted_splits(row_blocks, block_threads), rounds);
      splits = groups_of(rounds_each, rounds);
      segment = rounds_each * round_length();
    }
    draft.grid = {{GridSize::tasks, row_blocks * splits},
                  {GridSize::length, teams_.are_full ? round_length() : length_},
                  {GridSize::row_blocks, row_blocks},
                  {GridSize::splits, splits},
                  {GridSize::segment, segment}};
  }

  const Problem& problem_;
  const Costs& costs_;
  const Draft& draft_;
  Size results_;
  Size length_;
  std::int64_t block_;                // the usual threads of a block
  std::vector<DataAccess> accesses_;  // those that are affine, but for tables
  Teams teams_;
  bool is_tuned_ = false;
  std::int64_t width_ = 1;
  std::int64_t vectors_ = 1;
};

}  // namespace

bool can_hold_rows(const Problem& problem, const Storage& storage, const Draft& draft) {
  return TeamChooser(problem, storage, draft).holds_rows();
}

void choose_teams(const Problem& problem, const Storage& storage, Draft& draft) {
  TeamChooser(problem, storage, draft).apply(draft);
}

}  // namespace perch::planner
