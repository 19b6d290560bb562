#pragma once
#include "audit/trace/trace.h"
#include "planner/cost/cost_model.h"

// The planner's costs, applied to a trace.
namespace perch::audit {

// How one instruction's addresses lie in a warp.
struct Spread {
  double addresses = 1;
  double lines = 1;  // of a cache
  double turns = 1;  // that the busiest bank takes
  bool is_sequential = false;
};

struct Touch : Access {
  Spread spread;
  bool fills_copy = false;         // it is part of copying a table to shared or local memory
  std::vector<int> feeding_loads;  // of a store that all threads make alike, if it is no plain copy

  [[nodiscard]] std::optional<Pattern> pattern() const;
};

// An object, and all that the kernel does with it.
struct Table : Object {
  std::string name;
  std::vector<const Touch*> loads;
  std::vector<const Touch*> stores;
};

[[nodiscard]] double times_of(std::span<const Touch* const> touches);

class Prices {
 public:
  Prices(const Trace& trace, const Target& target);
  Prices(const Prices&) = delete;
  Prices& operator=(const Prices&) = delete;

  std::vector<Touch> touches;  // as the trace's accesses
  std::vector<Table> tables;   // as its objects

  // On this architecture, where the arguments may be in shared memory.
  [[nodiscard]] ptx::Space space_of(ptx::Space declared) const;
  // The bytes from its start to the last that these can reach; 0 if nothing bounds them.
  [[nodiscard]] static std::int64_t end_of(const Object& object,
                                           std::span<const Touch* const> some);
  // Likewise, from the first that they can reach.
  [[nodiscard]] static std::int64_t reach_of(const Object& object,
                                             std::span<const Touch* const> some);

  [[nodiscard]] planner::Usage usage_of(const Touch& touch, ptx::Space space) const;
  [[nodiscard]] planner::Usage usage_of(const Arithmetic& step) const;
  // What changes if these loads go to a table of `bytes` in another place.
  [[nodiscard]] planner::Usage moved(std::span<const Touch* const> loads, std::int64_t bytes,
                                     Placement place) const;
  // The kernel's microseconds on a long array, after a change.
  [[nodiscard]] double time_with(const planner::Usage& change) const;

 private:
  [[nodiscard]] planner::Usage usage_of(std::span<const Touch* const> loads, std::int64_t bytes,
                                        ptx::Space space) const;
  [[nodiscard]] double streamed_bytes(const Table& table) const;

  const Target& target_;
  planner::Work work_;
  planner::Usage usage_;
};

}  // namespace perch::audit
