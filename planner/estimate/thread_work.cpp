#include "planner/estimate/thread_work.h"

#include <algorithm>
#include <cmath>

#include "planner/estimate/rounds.h"
#include "planner/estimate/traffic.h"
#include "planner/plan/grid.h"

namespace perch::estimate {
namespace {

constexpr auto lanes = static_cast<double>(warp_threads);
constexpr auto unit_bytes = static_cast<double>(widest_unit);
constexpr double word_bytes = 4;
constexpr Instructions address{.issued = 2, .integer = 1};
// One element from global memory or to it, where a warp seldom stays within one line.
constexpr Instructions single_move{.issued = 3, .integer = 1, .moves = 2};
constexpr double own_registers = 28;  // besides those of the data that a thread holds
// To find its place, test its bounds, and end.
constexpr Instructions thread_start{.issued = 16, .integer = 6};
// To step its pointers and its count, for each round of its loop.
constexpr Instructions round_step{.issued = 8, .integer = 4};

// How widely a value is the same. The compiler computes it no more often than it changes.
enum class Scope : std::uint8_t { run, row, element };

struct BodyWork {
  Instructions row;
  Instructions element;
};

// Moving so many bytes at a time, and taking narrow elements out of their words.
Instructions wide_move(double element_bytes, double elements) {
  const double bytes = element_bytes * elements;
  return Instructions{.issued = std::ceil(bytes / unit_bytes),
                      .moves = std::ceil(bytes / word_bytes)} +
         (element_bytes < word_bytes ? elements : 0) * integer_instruction;
}

class WorkCounter {
 public:
  WorkCounter(const Plan& plan, const Kernel& kernel)
      : plan_(plan),
        kernel_(kernel),
        launch_(kernel.launch),
        count_(size_at(plan, kernel.count)),
        grid_(planned_grid(plan, kernel)),
        threads_(std::max(static_cast<double>(grid_.blocks), 1.0) * launch_.threads) {}

  [[nodiscard]] ThreadWork run() const {
    if (kernel_.window) return window(*kernel_.window);
    if (!kernel_.carried.empty()) return series();
    if (kernel_.form != Kernel::Form::flat) return teams();
    return kernel_.schedule == Schedule::transposing ? transposing() : flat();
  }

 private:
  [[nodiscard]] double planned(GridSize name) const {
    return size_at(plan_, kernel_.grid.at(name));
  }
  [[nodiscard]] double element_bytes(BufferId buffer) const {
    return static_cast<double>(size_of(plan_.buffers[buffer].type));
  }

  // Of what a thread loads before it uses any.
  [[nodiscard]] double held_words() const {
    double bytes = 0;
    for (const WideArray& array : kernel_.wide_arrays) {
      const Operand& operand = kernel_.operands[array.operand];
      if (!operand.written && array.route != WideArray::Route::at_use)
        bytes += element_bytes(operand.buffer);
    }
    return bytes * launch_.elements_per_thread() / word_bytes;
  }

  [[nodiscard]] Scope scope_of(const Access& access) const {
    if (plan_.buffers[kernel_.operands[access.operand].buffer].in_registers &&
        kernel_.schedule == Schedule::march)
      return Scope::element;
    Scope scope = Scope::run;
    for (std::size_t axis = 0; axis < access.strides.size(); ++axis) {
      if (plan_.sample_size(access.strides[axis]) != 0)
        scope = axis < kernel_.kept_axes ? Scope::row : Scope::element;
    }
    return scope;
  }

  // For each element.
  [[nodiscard]] Instructions moving(const Access& access) const {
    const Operand& operand = kernel_.operands[access.operand];
    if (plan_.buffers[operand.buffer].in_registers) return {};
    if (access.wide_array < 0) return operand.placed ? move_instruction + address : single_move;
    const double width = launch_.vector_width;
    return 1 / width * wide_move(element_bytes(operand.buffer), width);
  }

  [[nodiscard]] Instructions lookup(const Instruction& step, bool is_swept) const {
    const Operand& operand = kernel_.operands[step.immediate];
    // An unrolled instruction names a constant operand for nothing, and a vector shares the rest.
    if (is_swept && operand.pattern == Pattern::swept)
      return (is_packed(operand.placement) ? 0.0 : 1.0 / launch_.vector_width) * move_instruction;
    if (!operand.placed) return single_move;
    const Instructions one = operand.placement == Placement::global
                                 ? move_instruction + address
                                 : move_instruction + plain_instruction;
    return 1.0 / std::max(operand.row_width, 1) * one;
  }

  // In the body of a window's tile, reads are registers, and a row is the strip's column.
  [[nodiscard]] BodyWork body_work(const Program& body, bool is_tile) const {
    BodyWork work;
    const std::vector<double> times = usual_executions(body);
    std::vector<Scope> scopes(body.size(), Scope::run);
    for (std::size_t at = 0; at < body.size(); ++at) {
      const Instruction& step = body[at];
      Scope& scope = scopes[at];
      for (const Register arg : step.args) {
        if (arg != no_register) scope = std::max(scope, scopes[arg]);
      }
      Instructions each = instructions_of(body, step);
      if (step.prim == Prim::read && !is_tile) {
        scope = scope_of(kernel_.accesses[step.immediate]);
        each = moving(kernel_.accesses[step.immediate]);
      } else if (step.prim == Prim::load) {
        each = lookup(step, times[at] > 1);
      } else if (step.prim == Prim::coordinate) {
        const bool is_fixed = is_tile ? step.immediate + 2 != kernel_.extents.size()
                                      : step.immediate < kernel_.kept_axes;
        scope = is_fixed ? Scope::row : Scope::element;
      } else if (step.prim == Prim::read || step.prim == Prim::carried ||
                 kind_of(step.prim) == PrimKind::loop) {
        scope = Scope::element;
      } else if (step.prim == Prim::div && kernel_.form != Kernel::Form::flat &&
                 scopes[step.args[1]] < scope) {
        each = 3 * operation(Prim::fma, step.type) + integer_instruction;  // by a reciprocal
      }
      if (scope != Scope::run) (scope == Scope::row ? work.row : work.element) += times[at] * each;
    }
    return work;
  }

  [[nodiscard]] Instructions stores() const {
    Instructions all;
    for (const Store& store : kernel_.stores) {
      if (!store.per_row) all += moving(kernel_.accesses[store.access]);
    }
    return all;
  }

  [[nodiscard]] Instructions adding_terms() const {
    Instructions all;
    for (const Accumulator& each : kernel_.accumulators)
      all += static_cast<double>(each.terms.size()) * adding(each.combiner, each.type);
    for (const Histogram& each : kernel_.histograms) {
      const bool has_two_words = !each.values.empty() && each.combiner == Combiner::sum;
      all += static_cast<double>(each.terms.size()) * (has_two_words ? 3 : 1) *
             (move_instruction + address);
    }
    return all;
  }

  // One thread's part in the merges of a team of so many, which double their reach each time.
  [[nodiscard]] Instructions merging_among(double team) const {
    Instructions all;
    for (const Accumulator& each : kernel_.accumulators) {
      const double words = std::min<double>(4, info_of(each.combiner).partial_bytes / word_bytes);
      all += std::log2(team) * (merging(each.combiner, each.type) + words * move_instruction);
    }
    return all;
  }

  [[nodiscard]] Instructions finishing_results() const {
    Instructions all;
    for (const Accumulator& each : kernel_.accumulators) all += finishing(each.combiner, each.type);
    return all;
  }

  // From a flat index to the coordinates on so many axes.
  [[nodiscard]] Instructions locating(std::size_t axes) const {
    if (!kernel_.uses_coordinates() || axes < 2) return {};
    return static_cast<double>(axes - 1) * operation(Prim::floor_div, kernel_.index_type);
  }

  [[nodiscard]] Instructions plain_element() const {
    const BodyWork body = body_work(kernel_.body, false);
    return body.row + body.element + stores() + adding_terms();
  }

  [[nodiscard]] ThreadWork flat() const {
    const double vectors = count_ * kernel_.parts / launch_.vector_width;
    const double rounds = vectors / launch_.vectors;
    Instructions element = plain_element();
    if (kernel_.part_body) {
      element = kernel_.parts * body_work(kernel_.part_body->body, false).element + stores();
    }
    if (kernel_.uses_coordinates() && kernel_.extents.size() > 1) element += 2 * address;
    return {.main = count_ * element + vectors * locating(kernel_.extents.size()) +
                    rounds * round_step + threads_ * (thread_start + merging_among(lanes)),
            // A persistent block loads a round ahead.
            .waits = launch_.is_persistent() ? 1 + rounds / threads_ / 2 : 1,
            .registers = own_registers + held_words()};
  }

  [[nodiscard]] ThreadWork transposing() const {
    const double side = kernel_.transposition.side;
    const double places = planned(GridSize::tasks) * side * side;
    return {.main = places * (plain_element() + 2 * move_instruction + address) +
                    threads_ * (thread_start + locating(kernel_.extents.size())),
            .waits = 2,
            .registers = own_registers + held_words()};
  }

  [[nodiscard]] ThreadWork window(const WindowBody& tile) const {
    const BodyWork body = body_work(tile.body, true);
    Instructions row = body.element + round_step;
    double registers = own_registers;
    for (const WindowBody::Run& run : tile.reads) {
      const double bytes = element_bytes(run.buffer);
      row += wide_move(bytes, run.length) + address;
      registers += run.length * bytes / word_bytes * (tile.loads_ahead ? 2 : 1);
      if (!run.is_aligned) row += (run.length * bytes / word_bytes + 4) * integer_instruction;
    }
    for (const WindowBody::Run& run : tile.writes) {
      const bool is_direct = run.is_direct(plan_.buffers[run.buffer].type);
      row += (is_direct ? 1 : 3) * (wide_move(element_bytes(run.buffer), run.length) + address);
    }
    for (const WindowBody::Delay& delay : tile.delays) {
      registers += delay.rows;
      if (delay.rows > launch_.unrolled) row += delay.rows * plain_instruction;
    }
    const double strip_threads = (planned(GridSize::tasks) - planned(GridSize::cap_tasks)) * lanes;
    const double rows = planned(GridSize::strip_rows) + tile.warm_up;
    double planes = 1;
    for (std::size_t axis = 0; axis + 2 < kernel_.extents.size(); ++axis)
      planes *= size_at(plan_, kernel_.extents[axis]);
    const Instructions start = thread_start + locating(kernel_.extents.size());
    return {.main = strip_threads * (start + body.row + rows * row) +
                    planes * planned(GridSize::plane_edge) * (start + plain_element()),
            .waits = std::max(rows / (1 + tile.prefetch_rows), 1.0),
            .registers = registers};
  }

  [[nodiscard]] ThreadWork series() const {
    const BodyWork body = body_work(kernel_.body, false);
    // What goes through a tile is also stored there and loaded again, from a shuffled address.
    const Instructions tiles =
        static_cast<double>(kernel_.wide_arrays.size()) * (4 * move_instruction + 2 * address);
    const double rounds = planned(GridSize::segment);
    return {
        .main = threads_ * (thread_start + body.row + rounds * (body.element + stores() + tiles)),
        .waits = std::ceil(rounds / launch_.vectors),
        .registers = own_registers + held_words()};
  }

  [[nodiscard]] ThreadWork teams() const {
    const Teams& teams = kernel_.teams;
    const double width = launch_.vector_width;
    const double rows_each = teams.across ? width : 1;
    const double shares = planned(GridSize::tasks) * launch_.threads;  // a thread's, of one task
    const double round_length = teams.threads * launch_.vectors * (teams.across ? 1 : width);
    const double length = planned(teams.hold_rows ? GridSize::length : GridSize::segment);
    const double rounds = std::ceil(length / round_length);
    const double vectors = shares * rounds * launch_.vectors;

    const BodyWork body = body_work(kernel_.body, false);
    const Instructions start = 2 * thread_start + locating(kernel_.kept_axes);
    const Instructions reducing = vectors * (width * (body.element + adding_terms()) + address) +
                                  shares * (start + rounds * round_step +
                                            rows_each * (body.row + merging_among(teams.threads)));
    ThreadWork work{.main = reducing + vectors * width * stores(),
                    .waits = rounds * shares / threads_,
                    .registers = own_registers + held_words()};
    if (kernel_.schedule == Schedule::march) {
      work.other = reducing;
      work.main += vectors * (width * (adding_terms() + finishing_results()) +
                              rows_each * merging_among(std::min<double>(teams.threads, lanes)));
    } else {
      work.main += shares * rows_each * finishing_results();
      work.other = size_at(plan_, kernel_.result_count) * static_cast<double>(grid_.splits) *
                   merging_among(2);
    }
    return work;
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const Launch& launch_;
  double count_;
  Grid grid_;
  double threads_;
};

}  // namespace

ThreadWork thread_work(const Plan& plan, const Kernel& kernel) {
  return WorkCounter(plan, kernel).run();
}

}  // namespace perch::estimate
