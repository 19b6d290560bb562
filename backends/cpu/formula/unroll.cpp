#include "backends/cpu/formula/unroll.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t most_steps = 1 << 17;
constexpr int deepest_address = 8;

class Unroller {
 public:
  Unroller(const Kernel& kernel, const Binding& binding, const Grid& grid)
      : kernel_(kernel),
        body_(kernel.body),
        binding_(binding),
        formula_(grid),
        holders_(body_.size(), no_register) {}

  std::optional<Formula> run() {
    if (!write_out(Register{}, next_id<Register>(body_))) return {};
    for (const StoreGroup& group : binding_.store_groups) {
      std::vector<Register>& channels = formula_.variants[0].results.emplace_back();
      for (const std::size_t store : std::span(group.stores).first(group.width)) {
        channels.push_back(holders_[kernel_.stores[store].value]);
      }
    }
    // The interpreter's ramps are quicker than a position for each element.
    const auto is_position = [&](Register id) {
      return formula_.varies(id).by_element() && !formula_.varies(id).by_run;
    };
    if (formula_.grid.folded != 0 &&
        std::ranges::any_of(formula_.ancestors(formula_.variants[0].roots()), is_position))
      return {};
    return std::move(formula_);
  }

 private:
  // An address, as the sum of a part for the row and a part for the column.
  struct Parts {
    Register start;
    Register place;
  };

  bool write_out(Register first, Register end) {
    for (Register id = first; id < end; ++id) {
      if (++steps_ > most_steps) return false;
      if (body_[id].prim == Prim::loop_round) {
        if (!write_out_loop(id)) return false;
        id = end_of_loop(body_, id);
      } else if (holders_[id] = value_of(body_[id]); holders_[id] == no_register) {
        return false;
      }
    }
    return true;
  }

  bool write_out_loop(Register round) {
    const std::optional<std::int64_t> count = formula_.integer_in(holders_[body_[round].args[0]]);
    const Register end = end_of_loop(body_, round);
    if (!count || *count > most_steps / (end - round)) return false;
    Register body_end = end;
    while (body_[body_end - 1].prim == Prim::loop_next) --body_end;
    const std::span updates = std::span(body_).subspan(body_end, end - body_end);
    for (std::int64_t turn = 0; turn < *count; ++turn) {
      holders_[round] = formula_.integer(turn, Type::i32);
      if (!write_out(Register{round + 1}, body_end)) return false;
      std::vector<Register> next;
      for (const Instruction& update : updates) next.push_back(holders_[update.args[1]]);
      for (std::size_t at = 0; at < next.size(); ++at) holders_[updates[at].args[0]] = next[at];
    }
    return true;
  }

  Register value_of(Instruction instruction) {
    const auto [prim, type, args, immediate] = instruction;
    switch (prim) {
      case Prim::constant: return formula_.add(instruction);
      case Prim::coordinate: return formula_.cast(position(immediate), type);
      case Prim::size: return formula_.integer(binding_.size(static_cast<SizeId>(immediate)), type);
      case Prim::read: {
        const Access& access = kernel_.accesses[immediate];
        return load(access.operand, type, parts_of(access));
      }
      case Prim::load: {
        const Register address = holders_[args[0]];
        const std::optional<Parts> parts =
            formula_.varies(address).by_element() ? parts_of(address, 0) : std::nullopt;
        return parts ? load(immediate, type, *parts)
                     : from_memory({prim, type, {address, no_register, no_register}, immediate});
      }
      case Prim::loop_state:
      case Prim::loop_result: return holders_[args[0]];
      default: break;
    }
    if (!is_elementwise(prim)) return no_register;
    for (Register& arg : instruction.args) arg = arg == no_register ? arg : holders_[arg];
    return prim == Prim::bitcast ? from_memory(instruction) : formula_.add(instruction);
  }

  Register coordinate(Word axis) {
    return formula_.add({.prim = Prim::coordinate, .immediate = axis});
  }

  [[nodiscard]] bool is_folded(Word axis) const {
    return formula_.grid.folded != 0 && axis + 1 == formula_.grid.row_axes;
  }

  // Along one of the kernel's axes.
  Register position(Word axis) {
    if (!is_folded(axis)) return coordinate(axis);
    const Register start =
        formula_.binary(Prim::mul, coordinate(axis), formula_.integer(formula_.grid.columns));
    return formula_.binary(Prim::add, formula_.binary(Prim::add, start, coordinate(axis + 1)),
                           formula_.integer(Grid::margin));
  }

  // A bool from there may be any byte.
  Register from_memory(Instruction instruction) {
    const Type type = instruction.type;
    if (type == Type::boolean) instruction.type = Type::u8;
    return formula_.cast(formula_.add(instruction), type);
  }

  Register load(Word operand, Type type, Parts parts) {
    if (formula_.varies(parts.start).by_row && formula_.varies(parts.place).by_column) {
      return from_memory({row_load, type, {parts.start, parts.place, no_register}, operand});
    }
    const Register address = formula_.binary(Prim::add, parts.start, parts.place);
    return from_memory({Prim::load, type, {address, no_register, no_register}, operand});
  }

  // Whole rows of its offset go to the start, so that slices of one array share their places.
  Parts parts_of(const Access& access) {
    const Grid& grid = formula_.grid;
    Parts parts{formula_.integer(0), formula_.integer(0)};
    std::int64_t offset = binding_.size(access.offset);
    std::vector<std::int64_t> strides;
    for (std::size_t axis = 0; axis < access.strides.size(); ++axis) {
      const std::int64_t stride = binding_.size(access.strides[axis]);
      if (is_folded(axis)) {
        offset += Grid::margin * stride;
        strides.push_back(grid.columns * stride);
      }
      strides.push_back(stride);
    }
    std::int64_t rest = offset;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      const std::int64_t stride = strides[axis];
      if (axis < grid.row_axes && stride != 0 && grid.extents[axis] > 1) rest = offset % stride;
      Register& part = axis < grid.row_axes ? parts.start : parts.place;
      part = formula_.binary(
          Prim::add, part, formula_.binary(Prim::mul, coordinate(axis), formula_.integer(stride)));
    }
    return {formula_.binary(Prim::add, parts.start, formula_.integer(offset - rest)),
            formula_.binary(Prim::add, parts.place, formula_.integer(rest))};
  }

  std::optional<Parts> parts_of(Register address, int depth) {
    if (const Varies varies = formula_.varies(address); !varies.by_element()) {
      const Register whole = formula_.cast(address, Type::i64);
      const Register zero = formula_.integer(0);
      return varies.by_row ? Parts{whole, zero} : Parts{zero, whole};
    }
    const Instruction sum = formula_[address];
    const bool scales = sum.prim == Prim::mul && formula_.integer_in(sum.args[1]);
    if (depth == deepest_address || (sum.prim != Prim::add && sum.prim != Prim::sub && !scales))
      return {};
    const std::optional<Parts> a = parts_of(sum.args[0], depth + 1);
    const std::optional<Parts> b = parts_of(sum.args[1], depth + 1);
    if (!a || !b) return {};
    return Parts{formula_.binary(sum.prim, a->start, scales ? b->place : b->start),
                 formula_.binary(sum.prim, a->place, b->place)};
  }

  const Kernel& kernel_;
  const Program& body_;
  const Binding& binding_;
  Formula formula_;
  std::vector<Register> holders_;  // for each of the kernel's registers, the formula's
  std::int64_t steps_ = 0;
};

}  // namespace

std::optional<Formula> unroll(const Kernel& kernel, const Binding& binding, const Grid& grid) {
  return Unroller(kernel, binding, grid).run();
}

}  // namespace perch::cpu
