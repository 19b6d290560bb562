#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "backends/common/stamp.h"
#include "planner/plan/plan.h"

namespace perch {

// The current contents of a uniform or table. The version differs whenever they may.
struct ParameterValue {
  const void* data = nullptr;
  std::uint64_t version = 0;
};

// The host's side of running one plan: sizes, hoisted values and packed blocks. After
// construction, nothing here allocates unless it throws.
class HostState {
 public:
  explicit HostState(std::shared_ptr<const Plan> plan);

  [[nodiscard]] const Plan& plan() const { return *plan_; }

  // Works out every size from the ports' shapes and strides. False if the plan does not hold for
  // them. Ranks and density are the caller's to match. Dense outputs may be left out.
  [[nodiscard]] bool bind_shapes(std::span<const View> ports);
  [[nodiscard]] const View& port(std::size_t index) const { return ports_[index]; }
  // Reports how many elements a compress step kept. Throws if later steps do not fit that length.
  void set_length(BufferId buffer, std::int64_t length);
  [[nodiscard]] std::int64_t size(SizeId id) const { return from_word<std::int64_t>(sizes_[id]); }
  // Differs whenever a size may have changed.
  [[nodiscard]] std::uint64_t sizes_version() const { return sizes_version_; }

  // Does the host tasks whose inputs changed, and throws if a check fails. Call before each run,
  // with one value for each parameter of the graph.
  void refresh(std::span<const ParameterValue> parameters);
  // For buffers on the host. A version starts at 1 and rises whenever the contents may differ.
  [[nodiscard]] const void* data(BufferId id) const { return values_[id].data; }
  [[nodiscard]] std::uint64_t version(BufferId id) const { return values_[id].version; }

  // Fills a kernel's argument or constant block. `addresses` has one entry for each buffer.
  void pack(const Kernel& kernel, Placement space, std::span<void* const> addresses, void* scratch,
            std::byte* block) const;

 private:
  void evaluate_sizes();
  [[nodiscard]] bool guards_hold() const;
  void forget_lengths();
  void run_task(const HostTask& task);
  void run_stale_tasks();

  std::shared_ptr<const Plan> plan_;
  std::vector<View> ports_;
  std::vector<Word> sizes_;
  std::vector<std::int64_t> lengths_;
  std::vector<std::vector<BufferId>> awaited_by_;  // the lengths of each guard, by its register
  std::uint64_t sizes_version_ = 0;
  std::vector<ParameterValue> values_;
  std::vector<std::vector<Word>> storage_;
  std::vector<Stamp> task_stamps_;
  std::vector<Word> registers_;
  std::vector<std::uint64_t> parameter_versions_;
  std::uint64_t sizes_seen_ = 0;
  bool tasks_current_ = false;
  bool has_lengths_ = false;
};

}  // namespace perch
