#pragma once
#include <vector>

#include "backends/cpu/compile/routine.h"
#include "backends/cpu/run/binding.h"
#include "backends/cpu/run/panels.h"
#include "backends/cpu/run/ramp.h"
#include "perch/native.hpp"

namespace perch::cpu {

// One thread's registers for one kernel, and the loop that fills them a block at a time.
class Interpreter {
 public:
  Interpreter(const Kernel& kernel, const Routine& routine, const Binding& binding,
              const LoopSet& loops);

  // Call once a run, before its first block, and only if there are elements. Unless
  // `operands_are_whole`, it reads nothing that its blocks' own elements do not need.
  void begin_run(std::size_t reducers, bool operands_are_whole);
  // Once these are filled, blocks must lie within their tile.
  [[nodiscard]] Panels& panels() { return panels_; }
  // Computes the `n` elements from `first`, at most a block of them, and fetches the inputs of the
  // block that starts `ahead` elements on. It says how many it computed: without accumulators, a
  // block may end early, where a row ends or a position leaves its ramp.
  std::size_t compute(std::int64_t first, std::size_t n, std::int64_t ahead);
  // That block's elements in one of the kernel's registers. `spare` may be used to hold them.
  [[nodiscard]] const void* elements(Register id, Block& spare) const;
  // Call before each histogram takes the block.
  void fetch_ahead() { prefetcher_.fetch_share(); }
  // What each reducer should fetch as it goes.
  [[nodiscard]] Lines lines_to_fetch() { return prefetcher_.take_shares(shares_a_reducer); }
  // Writes that block's stores. They may overwrite what `elements` gave.
  void store();

 private:
  static constexpr std::size_t shares_a_reducer = 14;  // it takes far longer than an action

  // What is known of a register that follows from coordinates.
  struct Position {
    Ramp ramp;
    bool is_ramp = false;
    const Action* unwritten = nullptr;  // its action, until its `Value` holds the ramp's elements
  };

  void perform(const std::vector<Action>& actions);
  void apply(const Action& action) {
    const Value& a = values_[action.args[0]];
    const Value& b = values_[action.args[1]];
    const Value& c = values_[action.args[2]];
    const std::size_t step = a.step | b.step | c.step;
    const std::size_t padded = whole_groups(n_);
    std::byte* out = registers_.data() + action.place;
    if (action.store >= 0 && padded == n_ && binding_.direct[action.store] != nullptr) {
      out = binding_.direct[action.store] + first_ * action.bytes;
    }
    action.operation.loop(out, a, b, c, step != 0 ? padded : group_length, action.operation);
    values_[action.result] = {out, step};
  }
  void splat(const Action& action, Word word);
  void read(const Action& action);
  // `goes_on` says that the run lasts to the end of the block's last group.
  void read_run(const Action& action, const std::byte* in, std::int64_t stride, bool goes_on);
  void call_twin(const Action& action);
  void assign_state(const Action& action, Register state, Register source);
  [[nodiscard]] std::int32_t first_i32(Register id) const;
  [[nodiscard]] bool is_all_true(Register id) const;
  void pad(std::byte* elements, std::size_t bytes) const;
  void store_group(const StoreGroup& group);
  void write(std::byte* destination, const void* source, std::size_t bytes) const;

  // In positions.cpp.
  [[nodiscard]] bool is_ramp(Register id) const;
  [[nodiscard]] Ramp ramp_in(Register id, Type type) const;
  void set_ramp(const Action& action, Ramp ramp);
  void write_out(Register id);
  void compute_each(const Action& action);
  void end_block_at(std::size_t length);
  void count_along(const Action& action);
  void compute_position(const Action& action);
  void choose(const Action& action);
  void look_up(const Action& action);
  void apply_filter(const Action& action);

  const Kernel& kernel_;
  const Routine& routine_;
  const Binding& binding_;
  const LoopSet& loops_;
  bool may_end_early_;
  bool operands_are_whole_ = true;
  std::int64_t row_length_ = 0;  // if not 0, blocks end with each row
  Memory registers_;
  Memory staging_;
  std::vector<Value> values_;
  std::vector<Position> positions_;
  std::vector<detail::Column> columns_;  // of the twin that is being called
  Panels panels_;
  Prefetcher prefetcher_;
  std::size_t share_bytes_ = 0;
  std::int64_t first_ = 0;
  std::size_t n_ = 0;
};

}  // namespace perch::cpu
