#pragma once
#include <array>
#include <optional>
#include <vector>

#include "planner/cost/cost_model.h"
#include "planner/plan/request.h"

namespace perch::planner {

inline constexpr std::array memory_spaces{Placement::args, Placement::constant, Placement::shared,
                                          Placement::global};

// A placed operand of one kernel.
struct Candidate {
  std::size_t operand = 0;
  const Buffer* buffer = nullptr;
  PlacedValue value;
  std::array<Usage, memory_spaces.size()> usages;

  [[nodiscard]] const Usage& usage(Placement placement) const {
    return usages[static_cast<std::size_t>(placement) - static_cast<std::size_t>(Placement::args)];
  }
};

// A place for each candidate, and what they take together.
struct Assignment {
  std::vector<Placement> places;
  std::vector<std::int64_t> histogram_bytes;  // of shared memory, for each; 0 if it has none
  Usage total;
  double microseconds = 0;
};

// Looks for the cheapest places of one kernel's values, which share its memory spaces.
class PlacementSearch {
 public:
  PlacementSearch(const Kernel& kernel, const Plan& plan, const PlanRequest& request);

  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
  [[nodiscard]] const Work& work() const { return work_; }
  [[nodiscard]] const Target& target() const { return target_; }

  // The cheapest assignment that it finds, in near-linear time. Throws for an impossible pin.
  [[nodiscard]] Assignment solve(bool obey_pins) const;

  // The total of `assignment` with one candidate moved.
  [[nodiscard]] Usage moved(const Assignment& assignment, std::size_t index, Placement to) const;

  // Why the candidate cannot be in `placement`, when that makes `total`; empty if it can.
  [[nodiscard]] std::string refusal_reason(const Candidate& candidate, Placement placement,
                                           const Usage& total) const;

 private:
  enum class Start : std::uint8_t { natural, arguments, global };

  [[nodiscard]] const char* illegal_reason(const Candidate& candidate, Placement placement) const;
  [[nodiscard]] std::int64_t free_bytes(Placement space, const Usage& total) const;
  [[nodiscard]] bool fits(const Usage& total) const;
  [[nodiscard]] bool is_pinned(std::size_t index, bool obey_pins) const;
  [[nodiscard]] Assignment first_fit(bool obey_pins) const;
  void place_histograms(Assignment& assignment) const;
  bool try_move(Assignment& assignment, std::size_t index, Placement to) const;
  void start_from(Assignment& assignment, Start start, bool obey_pins) const;
  void descend(Assignment& assignment, bool obey_pins) const;

  const Kernel& kernel_;
  const Target& target_;
  const PlanRequest& request_;
  Work work_;
  Usage fixed_;  // the fields that no choice changes
  std::vector<Candidate> candidates_;
  std::vector<std::size_t> order_;  // those with the most to gain from a byte of room come first
};

}  // namespace perch::planner
