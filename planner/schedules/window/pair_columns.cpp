#include "planner/schedules/window/pair_columns.h"

#include <algorithm>

namespace perch::planner {
namespace {

using Pair = std::pair<ExprId, ExprId>;

// The recursion is no deeper than a tile may have instructions.
class ColumnPairer {
 public:
  ColumnPairer(ExprPool& pool, const WindowDraft& window)
      : pool_(pool), old_(window), window_(window) {
    window_.delays.clear();
  }

  std::optional<WindowDraft> run() {
    for (WindowDraft::Run& write : window_.writes) {
      const std::size_t half = write.results.size() / 2;
      if (write.results.size() != 2 * half) return std::nullopt;
      for (std::size_t at = 0; at < half; ++at) {
        std::tie(write.results[at], write.results[at + half]) =
            apart({write.results[at], write.results[at + half]});
      }
    }
    if (!are_alike_ || !has_extremes_) return std::nullopt;
    // The taps of the old delay lines are out of use.
    for (std::size_t index = 0; index < old_.taps.size(); ++index) {
      if (old_.taps[index].is_delayed) window_.taps[index] = {};
    }
    return std::move(window_);
  }

 private:
  [[nodiscard]] const WindowWalk::Tap* delay_of(ExprId id) const {
    const WindowWalk::Tap* tap =
        pool_[id].prim == Prim::read ? &old_.taps[pool_[id].immediate] : nullptr;
    return tap != nullptr && tap->is_delayed ? tap : nullptr;
  }

  [[nodiscard]] bool is_leaf(ExprId id) const {
    return pool_[id].is_size_formula() || (pool_[id].args.empty() && delay_of(id) == nullptr);
  }

  // The same work on their operands, which this gives. A delay line's value counts as one.
  std::vector<Pair> operands_of(const Pair& pair) {
    const ExprNode& a = pool_[pair.first];
    const ExprNode& b = pool_[pair.second];
    const WindowWalk::Tap* first = delay_of(pair.first);
    const WindowWalk::Tap* second = delay_of(pair.second);
    if (first != nullptr && second != nullptr && first->at == second->at)
      return {{old_.delays[first->source].value, old_.delays[second->source].value}};
    are_alike_ = are_alike_ && a.prim == b.prim && a.type == b.type && a.immediate == b.immediate;
    std::vector<Pair> operands;
    for (std::size_t at = 0; are_alike_ && at < a.args.size(); ++at)
      operands.emplace_back(a.args[at], b.args[at]);
    return operands;
  }

  // Whether it is a narrow extreme, delayed or not. If `takes_reads`, an element of memory counts
  // too.
  [[nodiscard]] bool is_packable(ExprId id, bool takes_reads = false) const {
    const ExprNode& node = pool_[id];
    if (!is_integer(node.type) || size_of(node.type) > 2 || node.is_size_formula()) return false;
    if (const WindowWalk::Tap* tap = delay_of(id))
      return is_packable(old_.delays[tap->source].value, takes_reads);
    return node.prim == Prim::min || node.prim == Prim::max ||
           (takes_reads && node.prim == Prim::read);
  }

  // The node `like`, on new operands.
  ExprId remade(ExprId like, std::vector<ExprId> args, bool is_packed) {
    ExprNode node = pool_[like];
    if (is_packed) node.type = Type::u32;
    if (is_packed && is_elementwise(node.prim)) {
      node.prim = node.prim == Prim::min ? Prim::min_halves : Prim::max_halves;
      has_extremes_ = true;
    }
    if (const WindowWalk::Tap* tap = delay_of(like)) {
      const auto [line, is_new] = lines_.try_emplace(args[0], window_.delays.size());
      if (is_new) window_.delays.push_back({args[0]});
      window_.delays[line->second].rows = std::max(window_.delays[line->second].rows, tap->at);
      const auto [entry, is_added] =
          taps_.try_emplace({line->second, tap->at}, window_.taps.size());
      if (is_added) window_.taps.push_back({true, line->second, tap->at});
      node.immediate = entry->second;
    } else {
      node.args = std::move(args);
    }
    pool_.set_owner(node.owner);
    return pool_.add(std::move(node));
  }

  ExprId word(Prim prim, ExprId value, Word number) {
    return pool_.scalar(prim, Type::u32, {value, pool_.constant(Type::u32, number)});
  }

  // Signed values are in the order of their bits once their signs are flipped.
  ExprId with_signs_flipped(ExprId halves, Type type) {
    return is_signed_integer(type) ? word(Prim::bit_xor, halves, 0x8000'8000) : halves;
  }

  ExprId packed(const Pair& pair) {
    if (const auto known = packed_.find(pair); known != packed_.end()) return known->second;
    if (is_packable(pair.first, true) && !is_leaf(pair.first)) {
      std::vector<ExprId> args;
      for (const Pair& operand : operands_of(pair)) args.push_back(packed(operand));
      return packed_[pair] = are_alike_ ? remade(pair.first, std::move(args), true) : pair.first;
    }
    const auto [low, high] = apart(pair);
    const auto bits = [&](ExprId id) {
      return pool_.scalar(Prim::cast, Type::u32, {pool_.scalar(Prim::cast, Type::u16, {id})});
    };
    const ExprId halves =
        pool_.scalar(Prim::bit_or, Type::u32, {bits(low), word(Prim::shl, bits(high), 16)});
    return packed_[pair] = with_signs_flipped(halves, pool_[low].type);
  }

  Pair apart(const Pair& pair) {
    if (!are_alike_ || (is_leaf(pair.first) && is_leaf(pair.second))) return pair;
    if (const auto known = apart_.find(pair); known != apart_.end()) return known->second;
    if (is_packable(pair.first)) {
      const Type type = pool_[pair.first].type;
      const ExprId halves = with_signs_flipped(packed(pair), type);
      return apart_[pair] = {pool_.scalar(Prim::cast, type, {halves}),
                             pool_.scalar(Prim::cast, type, {word(Prim::shr, halves, 16)})};
    }
    std::vector<ExprId> firsts;
    std::vector<ExprId> seconds;
    for (const Pair& operand : operands_of(pair)) {
      const auto [first, second] = apart(operand);
      firsts.push_back(first);
      seconds.push_back(second);
    }
    if (!are_alike_) return pair;
    return apart_[pair] = {remade(pair.first, firsts, false), remade(pair.second, seconds, false)};
  }

  ExprPool& pool_;
  const WindowDraft& old_;
  WindowDraft window_;
  bool are_alike_ = true;  // whether the halves of the tile have done the same work so far
  bool has_extremes_ = false;
  std::map<Pair, ExprId> packed_;
  std::map<Pair, Pair> apart_;
  std::unordered_map<ExprId, std::int32_t> lines_;              // by the value that each delays
  std::map<std::pair<std::int32_t, std::int32_t>, Word> taps_;  // by line and age
};

}  // namespace

std::optional<WindowDraft> pair_columns(ExprPool& pool, const WindowDraft& window) {
  return ColumnPairer(pool, window).run();
}

}  // namespace perch::planner
