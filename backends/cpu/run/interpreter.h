#pragma once
#include <vector>

#include "backends/cpu/compile/routine.h"
#include "backends/cpu/run/binding.h"

namespace perch::cpu {

// One thread's registers for one kernel, and the loop that fills them a block at a time.
class Interpreter {
 public:
  Interpreter(const Kernel& kernel, const Routine& routine, const Binding& binding,
              const LoopSet& loops);

  // Call once a run, before its first block, and only if there are elements.
  void begin_run(std::size_t reducers);
  // Computes the `n` elements from `first`, at most a block of them. The next blocks are likely
  // to start `pace` elements apart.
  void compute(std::int64_t first, std::size_t n, std::int64_t pace);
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

  void perform(const std::vector<Action>& actions);
  void splat(const Action& action, Word word);
  void read(const Action& action);
  void count_along(const Action& action);
  void apply_filter(const Action& action);
  void assign_state(const Action& action, Register state, Register source);
  [[nodiscard]] std::int32_t first_i32(Register id) const;
  [[nodiscard]] bool is_all_true(Register id) const;
  void pad(std::byte* elements, std::size_t bytes) const;
  void store_group(const StoreGroup& group);
  void write(std::byte* destination, const void* source, std::size_t bytes) const;

  const Kernel& kernel_;
  const Routine& routine_;
  const Binding& binding_;
  const LoopSet& loops_;
  Memory registers_;
  Memory staging_;
  std::vector<Value> values_;
  Prefetcher prefetcher_;
  std::size_t share_bytes_ = 0;
  std::int64_t first_ = 0;
  std::size_t n_ = 0;
};

}  // namespace perch::cpu
