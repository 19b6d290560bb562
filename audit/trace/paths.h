#pragma once
#include "audit/trace/trace.h"

namespace perch::audit {

// Which lanes reach each block, how often, and what the registers hold there. A pass enters and
// leaves the blocks in their order. What it learns about loops serves the next pass.
class Paths {
 public:
  Paths(const Flow& flow, int threads);

  void start_pass();
  void enter(int block);
  void leave();
  void finish_pass();

  [[nodiscard]] Value read(int reg) const;
  void write(int reg, const Value& value);
  [[nodiscard]] LaneMask mask() const { return visits_[block_].mask; }
  [[nodiscard]] LaneMask lanes_passing(const Op& op) const;

  // Once a pass has finished.
  [[nodiscard]] Frequency frequency(int block, LaneMask mask) const;
  [[nodiscard]] Frequency frequency(int block) const {
    return frequency(block, visits_[block].mask);
  }

 private:
  struct Definition {
    int block = 0;
    Value value;
  };
  struct Visit {
    LaneMask mask = 0;
    double share = 0;
    Traits condition = 0;  // of the branches that lead here
    bool is_taken = false;
  };
  // A register that a loop changes.
  struct Carried {
    int reg = 0;
    int loop = 0;
    bool is_live = false;
    bool is_counter = false;  // each round adds the same to it
    bool is_uneven = false;   // a round changes it differently in each lane
    Traits traits = 0;
    Traits step_traits = 0;
    double step = 0;
    Range start;
    Lanes before{};
    Lanes after{};
  };
  struct Exit {
    int counter = -1;
    bool is_guessed = false;
    double gap = 0;
    Range bound;
  };
  struct Rounds {
    std::vector<int> carried;
    std::vector<Exit> exits;
    Traits exit_traits = 0;
    double count = assumed_rounds;
    bool is_counted = false;
  };

  [[nodiscard]] Value value_here(const Definition& definition) const;
  void start_round(int counter);
  void end_round(int counter);
  void follow(int next, const Value& condition, LaneMask lanes);

  const Flow& flow_;
  LaneMask all_ = 0;
  double warps_ = 1;
  int block_ = 0;
  std::vector<std::vector<Definition>> definitions_;  // by register
  std::vector<Visit> visits_;                         // by block
  std::vector<Rounds> rounds_;                        // by loop
  std::vector<Carried> carried_;
};

}  // namespace perch::audit
