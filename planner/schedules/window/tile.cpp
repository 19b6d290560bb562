#include "planner/schedules/window/tile.h"

#include <bit>
#include <numeric>

#include "core/ir/analysis/linearize.h"

namespace perch::planner {
namespace {

// Instructions to go through for one tile, which bounds the time to plan.
constexpr double most_steps = 150'000;
constexpr std::int64_t most_tile_rows = 4;
// Elements from one column to the next, beyond which wide loads would mostly fetch gaps.
constexpr std::int64_t most_column_step = 8;
// Keeps a neighbour's `read` apart from those that the taps of a window become.
constexpr Word first_neighbour = Word{1} << 32U;

struct TileValue {
  ExprId expr = no_expr;
  bool varies = false;  // within a plane
  MaybeForm form{};     // if it varies
};

class TileWriter {
 public:
  TileWriter(const Problem& problem, const Storage& storage, const Draft& draft, const Linear& body,
             std::int32_t rows, std::int32_t columns)
      : problem_(problem),
        pool_(problem.pool),
        storage_(storage),
        draft_(draft),
        body_(body),
        rank_(draft.domain.size()),
        tile_{
            rows,
            columns,
            rank_ > 1 ? std::optional(rank_ - 2) : std::nullopt,
            {pool_, rank_ > 1 ? draft.domain[rank_ - 2] / rows : 1, draft.domain.back() / columns}},
        values_(body.program.size()),
        wanted_rows_(rows) {}

  std::optional<Tile> run() {
    for (row_ = 0; row_ < tile_.rows; ++row_) {
      for (column_ = 0; column_ < tile_.columns; ++column_) {
        run_body();
        for (const Draft::Write& write : draft_.writes) {
          const std::optional<Tile::Neighbour> place =
              neighbour(write.buffer, value_of(write.address));
          if (!place) return std::nullopt;
          tile_.results.push_back({*place, value_of(write.value).expr});
        }
      }
    }
    return std::move(tile_);
  }

  [[nodiscard]] std::int32_t wanted_rows() const { return wanted_rows_; }

 private:
  [[nodiscard]] const TileValue& value_of(ExprId id) const {
    return values_[body_.registers.at(id)];
  }

  void run_body() {
    const Program& program = body_.program;
    for (Register at{}; at < std::ssize(program); ++at) {
      const Instruction& step = program[at];
      const ExprId source = body_.sources[at];
      pool_.set_owner(pool_[source].owner);
      switch (step.prim) {
        case Prim::loop_state:
        case Prim::loop_result: values_[at] = values_[step.args[0]]; break;
        case Prim::loop_next: values_[at] = values_[step.args[1]]; break;
        case Prim::loop_round: values_[at] = {pool_.constant(Type::i32, 0)}; break;
        case Prim::loop_end: at = end_round(at); break;
        case Prim::any_index: values_[at] = {source}; break;
        case Prim::argument: break;
        case Prim::call: values_[at] = called(step); break;
        case Prim::coordinate: values_[at] = coordinate(step.immediate); break;
        case Prim::load:
          values_[at] = load(static_cast<BufferId>(step.immediate), values_[step.args[0]]);
          break;
        default: values_[at] = pool_[source].is_size_formula() ? TileValue{source} : computed(step);
      }
    }
  }

  // Gives the last instruction that is then done.
  Register end_round(Register end) {
    const Program& program = body_.program;
    for (Register next{end - 1}; program[next].prim == Prim::loop_next; --next) {
      values_[program[next].args[0]] = values_[next];
    }
    const Register round = program[end].args[0];
    const Word done = pool_[values_[round].expr].immediate + 1;
    values_[round] = {pool_.constant(Type::i32, done)};
    return done < program[round].immediate ? round : end;
  }

  TileValue coordinate(std::size_t axis) {
    ExprId position = pool_.scalar(Prim::coordinate, Type::i32, {}, axis);
    if (axis + 2 < rank_) return {pool_.scalar(Prim::cast, Type::i64, {position})};
    const bool is_column = axis + 1 == rank_;
    const std::int32_t step = is_column ? tile_.columns : tile_.rows;
    const std::int32_t own = is_column ? column_ : row_;
    position = pool_.scalar(Prim::mul, Type::i32, {position, pool_.constant(Type::i32, step)});
    position = pool_.scalar(Prim::add, Type::i32, {position, pool_.constant(Type::i32, own)});
    return {pool_.scalar(Prim::cast, Type::i64, {position}), true,
            IndexForm{is_column ? 0 : step, 0, is_column ? step : 0, pool_.integer(0), own}};
  }

  std::optional<Tile::Neighbour> neighbour(BufferId buffer, const TileValue& address) {
    if (!address.form || storage_[buffer].on_host()) return std::nullopt;
    IndexForm form = *address.form;
    const std::int64_t stride = form.column_factor.sample();
    if (stride < 1 || stride > most_column_step * tile_.columns ||
        !problem_.may_specialize(form.column_factor)) {
      return std::nullopt;
    }
    form.column_factor = fix(form.column_factor);
    return Tile::Neighbour{buffer, form};
  }

  TileValue load(BufferId buffer, const TileValue& address) {
    const std::optional<Tile::Neighbour> near = neighbour(buffer, address);
    if (!near) return {storage_.load(buffer, address.expr), address.varies};
    const IndexForm& form = near->address;
    const auto key = std::tuple(buffer, form.row_factor.id(pool_), form.row_shift,
                                form.column_factor.sample(), form.base, form.constant);
    const Word number = numbers_.try_emplace(key, numbers_.size()).first->second;
    const ExprId read = pool_.add({.prim = Prim::read,
                                   .type = storage_[buffer].type,
                                   .immediate = first_neighbour + number,
                                   .variation = Variation::element});
    tile_.neighbours.emplace(read, *near);
    return {read, true};
  }

  TileValue called(const Instruction& call) {
    std::vector<ExprId> args;
    bool varies = false;
    for (const Register arg : arguments_of(body_.program, call)) {
      args.push_back(values_[arg].expr);
      varies = varies || values_[arg].varies;
    }
    return {pool_.scalar(call.prim, call.type, std::move(args), call.immediate), varies};
  }

  TileValue computed(const Instruction& step) {
    const TileValue& first = values_[step.args[0]];
    if (step.prim == Prim::select && pool_[first.expr].prim == Prim::constant) {
      return values_[step.args[pool_[first.expr].immediate != 0 ? 1 : 2]];
    }
    std::vector<ExprId> args;
    bool varies = false;
    bool has_form = false;
    for (const Register arg : step.args) {
      if (arg == no_register) continue;
      args.push_back(values_[arg].expr);
      varies = varies || values_[arg].varies;
      has_form = has_form || values_[arg].form;
    }
    MaybeForm form;
    if (has_form && step.prim != Prim::select) {
      const TileValue& last = values_[step.args[args.size() - 1]];
      const MaybeForm a = form_of(first);
      const MaybeForm b = form_of(last);
      if (a && b &&
          (keeps_low_bits(step, last) || !(may_have_wrapped(first) || may_have_wrapped(last)))) {
        if (const std::optional<TileValue> known = settled(step, first, *a, last, *b))
          return *known;
        form = fitted(result_form(step, *a, *b, first, last), step.type);
      }
    }
    return {pool_.scalar(step.prim, step.type, std::move(args), step.immediate), varies, form};
  }

  // The form of an i32 that follows both axes is right only in its low 32 bits.
  [[nodiscard]] bool may_have_wrapped(const TileValue& value) const {
    return pool_[value.expr].type == Type::i32 && value.form && value.form->follows_both();
  }

  // Whether the result follows from those bits of the operands.
  [[nodiscard]] bool keeps_low_bits(const Instruction& step, const TileValue& last) const {
    const ExprNode& by = pool_[last.expr];
    return step.prim == Prim::add || step.prim == Prim::sub || step.prim == Prim::neg ||
           step.prim == Prim::mul || step.prim == Prim::bit_and ||
           (step.prim == Prim::mod && by.prim == Prim::constant &&
            std::has_single_bit(by.immediate));
  }

  MaybeForm form_of(const TileValue& value) {
    const Type type = pool_[value.expr].type;
    if (value.varies || (type != Type::i64 && type != Type::i32)) return value.form;
    return sum(pool_, zero(), {.base = pool_.scalar(Prim::cast, Type::i64, {value.expr})});
  }

  IndexForm zero() { return {.base = pool_.integer(0)}; }

  // Whether a + gap <= b throughout the interior, which is narrowed for that.
  bool assume_below(const IndexForm& a, const IndexForm& b, std::int64_t gap = 0) {
    return tile_.interior.assume_nonnegative(difference(pool_, b, a, -gap));
  }

  // The result of a comparison, a clamp or a wrap, if it is the same throughout the interior.
  std::optional<TileValue> settled(const Instruction& step, const TileValue& left,
                                   const IndexForm& a, const TileValue& right, const IndexForm& b) {
    const auto known = [&](Word bits) { return TileValue{pool_.constant(step.type, bits)}; };
    switch (step.prim) {
      case Prim::min:
      case Prim::max:
        if (assume_below(a, b)) return step.prim == Prim::min ? left : right;
        if (assume_below(b, a)) return step.prim == Prim::min ? right : left;
        break;
      case Prim::lt:
      case Prim::le:
        if (assume_below(a, b, step.prim == Prim::lt ? 1 : 0)) return known(1);
        if (assume_below(b, a, step.prim == Prim::lt ? 0 : 1)) return known(0);
        break;
      case Prim::eq:
      case Prim::ne:
        if (assume_below(a, b, 1) || assume_below(b, a, 1))
          return known(step.prim == Prim::ne ? 1 : 0);
        break;
      case Prim::abs:
        if (assume_below(zero(), a)) return left;
        break;
      case Prim::mod:
      case Prim::bit_and:
        if (const std::optional<Division> parts = division(step.prim, a, right))
          return known(parts->remainder);
        if (step.prim == Prim::mod && assume_below(a, b, 1) && assume_below(zero(), a)) return left;
        break;
      default: break;
    }
    return std::nullopt;
  }

  // Shifts and masks count as divisions by a power of two.
  std::optional<Division> division(Prim prim, const IndexForm& form, const TileValue& by) {
    constexpr Word largest = 30;
    const Word number = pool_[by.expr].immediate;
    if (pool_[by.expr].prim != Prim::constant ||
        number > (prim == Prim::shr ? largest : Word{1} << largest) ||
        (prim == Prim::bit_and && !std::has_single_bit(number + 1))) {
      return std::nullopt;
    }
    const auto divisor = static_cast<std::int64_t>(prim == Prim::shr       ? Word{1} << number
                                                   : prim == Prim::bit_and ? number + 1
                                                                           : number);
    std::optional<Division> parts = divided(pool_, form, divisor);
    if (!parts && form.column_factor.is(0) && divisor > 1 &&
        std::lcm(divisor, wanted_rows_) <= most_tile_rows) {
      wanted_rows_ = static_cast<std::int32_t>(std::lcm(divisor, wanted_rows_));
    }
    return parts;
  }

  MaybeForm result_form(const Instruction& step, const IndexForm& a, const IndexForm& b,
                        const TileValue& left, const TileValue& right) {
    switch (step.prim) {
      case Prim::cast: return a;
      case Prim::add: return sum(pool_, a, b);
      case Prim::sub: return difference(pool_, a, b);
      case Prim::neg: return scaled(pool_, a, -1);
      case Prim::mul: {
        const ExprId factor = (left.varies ? right : left).expr;
        if (!pool_[factor].is_size_formula()) return std::nullopt;
        return scaled(pool_, left.varies ? a : b,
                      {pool_, pool_.scalar(Prim::cast, Type::i64, {factor})});
      }
      case Prim::floor_div:
      case Prim::shr: {
        const std::optional<Division> parts = division(step.prim, a, right);
        return parts ? MaybeForm(parts->quotient) : std::nullopt;
      }
      default: return std::nullopt;
    }
  }

  // The form, where a value of that type has it.
  MaybeForm fitted(const MaybeForm& form, Type type) {
    if (!form || type == Type::i64) return form;
    if (type != Type::i32) return std::nullopt;
    const auto limit = [&](std::int64_t number) {
      return IndexForm{.base = pool_.integer(0), .constant = number};
    };
    const bool fits = form->follows_both() || (assume_below(limit(lowest_of(type)), *form) &&
                                               assume_below(*form, limit(highest_of(type))));
    return fits ? form : std::nullopt;
  }

  const Problem& problem_;
  ExprPool& pool_;
  const Storage& storage_;
  const Draft& draft_;
  const Linear& body_;
  std::size_t rank_;
  Tile tile_;
  std::vector<TileValue> values_;  // of the body's registers, for the current element
  std::int32_t row_ = 0;
  std::int32_t column_ = 0;
  std::int32_t wanted_rows_;
  std::map<std::tuple<BufferId, ExprId, std::int64_t, std::int64_t, ExprId, std::int64_t>, Word>
      numbers_;  // of the neighbours
};

bool can_unroll(const Program& program) {
  return std::ranges::none_of(program, [&](const Instruction& step) {
    return step.prim == Prim::loop_exit ||
           (step.prim == Prim::loop_round &&
            (program[step.args[0]].prim != Prim::constant || step.immediate == 0));
  });
}

}  // namespace

std::optional<Tile> write_out_tile(const Problem& problem, const Storage& storage,
                                   const Draft& draft, std::int32_t columns) {
  std::vector<ExprId> roots = draft.values();
  for (const Draft::Write& write : draft.writes) roots.push_back(write.address);
  const Linear body = linearize(
      problem.pool, roots, [](ExprId) { return false; }, [](ExprId, Instruction&, Program&) {});
  if (!can_unroll(body.program)) return std::nullopt;
  const std::vector<double> times = executions(body.program);
  const double steps = std::accumulate(times.begin(), times.end(), 0.0) * columns;
  for (std::int32_t rows = 1; steps * rows <= most_steps;) {
    TileWriter writer(problem, storage, draft, body, rows, columns);
    std::optional<Tile> tile = writer.run();
    if (!tile || writer.wanted_rows() == rows) return tile;
    rows = writer.wanted_rows();
  }
  return std::nullopt;
}

}  // namespace perch::planner
