#include "backends/cpu/raster/stage.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/compile/operation.h"
#include "backends/cpu/raster/tap_chain.h"

namespace perch::cpu {
namespace {

// The blocks that are needed at once stay in the first-level cache, if that leaves them long enough
// to repay starting each pass.
constexpr std::int64_t cache_bytes = 16 << 10;
constexpr std::int64_t least_block_bytes = 1024;
constexpr std::int64_t longest_block = 4096;

class StageMaker : Stage {
 public:
  StageMaker(const Formula& formula, const RowTerms& row, std::span<const Register> homes,
             const LoopSet& loops)
      : formula_(formula), row_(row), homes_(homes), loops_(loops) {}

  Stage run(std::span<const Register> terms, std::span<const Shifted> results,
            std::span<const Check> checks) {
    std::vector<bool> is_used(row_.terms.size());
    for (const Shifted& result : results) is_used[result.term] = true;
    for (const Register id : std::vector(terms.rbegin(), terms.rend())) {
      for (const Shifted& arg : row_.terms[id].args) {
        if (is_used[id] && arg.term != no_register) is_used[arg.term] = true;
      }
    }
    for (const Register id : terms) {
      if (is_used[id] && row_.terms[id].kind == Term::Kind::pass) add_instruction(id);
    }
    for (const Shifted& result : results) {
      kernel_.stores.push_back({.value = register_for(result, 0)});
      outputs.push_back(sources_[kernel_.stores.back().value]);
    }
    choose_passes();
    for (std::size_t at = checks.size(); at-- > 0;) add_check(checks[at]);
    place_registers();
    return std::move(*this);
  }

 private:
  Register emit(const Instruction& instruction, Register term, std::int32_t skipped) {
    const bool is_scalar = row_.terms[term].kind == Term::Kind::scalar;
    const auto bytes = static_cast<std::int32_t>(is_scalar ? 0 : size_of(instruction.type));
    sources_.push_back({term, skipped * bytes, bytes, homes_[term] != no_register ? bytes : 0});
    kernel_.body.push_back(instruction);
    return known_[{term, skipped}] = Register{next_id<Register>(kernel_.body) - 1};
  }

  // To the matcher, a `size` is any scalar, a `coordinate` any row, and a `window` any shift.
  Register register_for(Shifted value, std::int32_t first_column) {
    const Term& term = row_.terms[value.term];
    const std::int32_t skipped =
        term.kind == Term::Kind::scalar
            ? 0
            : first_column + value.shift -
                  (term.kind == Term::Kind::table ? row_.tables[term.immediate].reach
                                                  : row_.reach[value.term])
                      .low;
    if (const auto known = known_.find({value.term, skipped}); known != known_.end())
      return known->second;
    Instruction instruction{Prim::coordinate, term.type};
    if (term.kind == Term::Kind::scalar) {
      const Instruction& given = formula_[static_cast<Register>(term.immediate)];
      instruction = given.prim == Prim::constant ? given : Instruction{Prim::size, term.type};
    } else if (const auto own = known_.find({value.term, 0}); own != known_.end()) {
      instruction = {Prim::window, term.type, {own->second, no_register, no_register}};
    }
    return emit(instruction, value.term, skipped);
  }

  void add_instruction(Register id) {
    const Term& term = row_.terms[id];
    Instruction instruction{.prim = term.prim, .type = term.type, .immediate = term.immediate};
    for (std::size_t k = 0; k < 3 && term.args[k].term != no_register; ++k) {
      instruction.args[k] = register_for(term.args[k], row_.reach[id].low);
    }
    emit(instruction, id, 0);
  }

  // From the last back, so that what a pass takes in is left out.
  void choose_passes() {
    const Program& body = kernel_.body;
    const Matcher matcher(kernel_);
    is_needed_.resize(body.size());
    for (const Store& store : kernel_.stores) is_needed_[store.value] = true;
    for (Register id = next_id<Register>(body); --id >= 0;) {
      const Prim prim = body[id].prim;
      if (!is_needed_[id]) continue;
      if (prim == Prim::window) is_needed_[body[id].args[0]] = true;
      if (prim == Prim::window || body[id].args[0] == no_register) continue;
      Pass& pass = passes.emplace_back();
      pass.result = sources_[id];
      pass.extra = row_.reach[pass.result.origin].extra();
      if (prim == Prim::load || prim == word_load) {
        use_gather(pass, body[id]);
      } else if (const std::optional<TapChain> chain = find_tap_chain(body, matcher, id, loops_)) {
        use_taps(pass, *chain, body[id].type);
      } else {
        const IdiomMatch found = matcher.find_idiom(loops_.idioms, id).value_or(plain(body[id]));
        pass.operation = found.operation;
        for (std::size_t k = 0; k < 3; ++k) pass.args[k] = need(found.args[k]);
      }
    }
    std::ranges::reverse(passes);
  }

  // It comes as soon as the value is there, and so before all that relies on it.
  void add_check(const Check& check) {
    Source value = outputs.back();
    outputs.pop_back();
    value.offset = 0;
    const auto source = std::ranges::find(passes, value.origin,
                                          [](const Pass& pass) { return pass.result.origin; });
    passes.insert(source == passes.end() ? passes.begin() : source + 1,
                  {.kind = Pass::Kind::check,
                   .extra = row_.reach[value.origin].extra(),
                   .args = {value},
                   .bounds = {check.low, check.high}});
  }

  Source need(Register id) {
    if (id == no_register) return {};
    is_needed_[id] = true;
    return sources_[id];
  }

  void use_gather(Pass& pass, const Instruction& load) {
    const Program& body = kernel_.body;
    const auto [index, offset] = gather_address(body, load.args[0]);
    pass.kind = Pass::Kind::gather;
    pass.table = load.immediate;
    pass.operation = find_operation(loops_, Prim::load, load.type, body[index].type);
    pass.operation.offset = offset;
    pass.args.fill(need(index));
    if (load.prim == word_load) {
      pass.operation.loop =
          loops_.find_word_gather(from_word<std::int64_t>(body[load.args[1]].immediate));
    }
  }

  void use_taps(Pass& pass, const TapChain& chain, Type type) {
    pass.kind = Pass::Kind::taps;
    pass.operation.type = type;
    pass.add_taps = chain.loop;
    pass.skips_zeros = chain.skips_zeros;
    pass.args[0] = need(chain.start);
    for (const auto& [samples, weight, is_negated] : chain.links) {
      pass.taps.push_back({need(samples), need(weight), is_negated});
    }
  }

  [[nodiscard]] IdiomMatch plain(const Instruction& instruction) const {
    const Program& body = kernel_.body;
    const auto [prim, type, args, immediate] = instruction;
    const std::array<Register, 3> operands = three_operands(instruction);
    if (prim != Prim::bitcast)
      return {find_operation(loops_, prim, type, body[operands[2]].type), operands};
    const Type bits = visit_width(size_of(type), []<class T>(T) { return type_of<T>(); });
    return {find_operation(loops_, Prim::cast, bits, bits), operands};
  }

  template <class Visitor>
  static void for_each_operand(Pass& pass, const Visitor& visit) {
    for (Source& arg : pass.args) visit(arg);
    for (Pass::Tap& tap : pass.taps) {
      visit(tap.samples);
      visit(tap.weight);
    }
  }

  // Until now, each source's origin is its term. Places count in bytes for each column.
  void place_registers() {
    std::map<Register, std::size_t> last_use;
    for (std::size_t at = 0; at < passes.size(); ++at) {
      for_each_operand(passes[at], [&](const Source& arg) { last_use[arg.origin] = at; });
    }
    for (const Source& output : outputs) last_use[output.origin] = passes.size();
    std::vector<std::vector<Source>> expiring(passes.size() + 1);
    std::array<std::vector<std::int64_t>, sizeof(Word) + 1> free;
    std::map<Register, std::int64_t> places;
    std::int64_t end = 0;
    for (std::size_t at = 0; at < passes.size(); ++at) {
      const Source& result = passes[at].result;
      if (result.origin != no_register && result.advance == 0) {
        if (free[result.bytes].empty())
          free[result.bytes].push_back(std::exchange(end, end + result.bytes));
        places[result.origin] = free[result.bytes].back();
        free[result.bytes].pop_back();
        expiring[last_use.at(result.origin)].push_back(result);
      }
      for (const Source& expired : expiring[at])
        free[expired.bytes].push_back(places[expired.origin]);
    }
    const std::int64_t pitch = choose_block(end);
    register_bytes = end * pitch;
    const auto settle = [&](Source& source) {
      if (source.advance != 0) {
        source.origin = homes_[source.origin];
      } else if (source.bytes != 0) {
        source.offset += static_cast<std::int32_t>(places[source.origin] * pitch);
        source.origin = origin_of_registers(row_);
      }
    };
    std::ranges::for_each(outputs, settle);
    for (Pass& pass : passes) {
      for_each_operand(pass, settle);
      settle(pass.result);
    }
  }

  // Says how many columns a register has room for.
  std::int64_t choose_block(std::int64_t bytes_a_column) {
    std::int32_t extra = 0;
    std::int32_t widest = 1;
    for (const Pass& pass : passes) {
      extra = std::max(extra, pass.extra);
      widest = std::max(widest, pass.result.bytes);
    }
    const std::int64_t columns = formula_.grid.columns;
    const std::int64_t longest =
        std::min(longest_block, std::max({cache_bytes / std::max<std::int64_t>(bytes_a_column, 1),
                                          least_block_bytes / widest, std::int64_t{8} * extra}));
    constexpr std::int64_t line = cache_line;
    block = divide_up(divide_up(columns, divide_up(columns, longest)), line) * line;
    // An odd number of lines keeps the blocks off each other's sets of the cache.
    return (divide_up(block + extra, line) | 1) * line;
  }

  const Formula& formula_;
  const RowTerms& row_;
  std::span<const Register> homes_;
  const LoopSet& loops_;
  Kernel kernel_;                // the passes, as the matcher takes them
  std::vector<Source> sources_;  // of each of its registers
  std::vector<bool> is_needed_;
  std::map<Shifted, Register> known_;  // by the columns that are skipped
};

}  // namespace

Stage make_stage(const Formula& formula, const RowTerms& row, std::span<const Register> terms,
                 std::span<const Shifted> outputs, std::span<const Check> checks,
                 std::span<const Register> homes, const LoopSet& loops) {
  return StageMaker(formula, row, homes, loops).run(terms, outputs, checks);
}

}  // namespace perch::cpu
