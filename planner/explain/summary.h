#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/estimate/estimate.h"
#include "planner/explain/explain.h"

// What the renderings say of a plan, gathered once. It points into the plan.
namespace perch::explain {

// A value as one kernel reads it, or one that reaches no kernel as data.
struct Value {
  std::string name;
  std::string op;
  Placement placement = Placement::host;
  std::int64_t bytes = 0;
  std::string reason;
  std::string kernel;                  // empty for a value that stays on the host
  std::optional<std::int64_t> offset;  // in the arguments, the constant block or shared memory
  std::string from;  // the work that it stands for, if it was hoisted or tabulated
  std::string type;  // these three are empty for a folded value
  const Buffer* buffer = nullptr;
  const Operand* operand = nullptr;
  std::vector<Rejection> rejected;  // with their times for the shapes that were planned

  [[nodiscard]] std::string place_text() const;  // "args +24"
};

// A run of bytes in one of a kernel's spaces.
struct Segment {
  std::string name;
  std::string_view kind;  // "value", "pointer", "size", "scratch" or "counters"
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct Space {
  Placement placement = Placement::args;
  std::int64_t used = 0;
  std::int64_t limit = 0;
  std::vector<Segment> segments;  // by offset

  [[nodiscard]] std::string budget_text() const;  // "72 B of 32 KB"
};

struct KernelSummary {
  const Kernel* kernel = nullptr;
  bool setup = false;
  std::int64_t elements = 0;  // these three for the shapes that were planned
  std::int64_t bytes_moved = 0;
  double microseconds = 0;
  std::vector<Space> spaces;  // args, constant, shared
  std::vector<Value> values;  // in the order of the kernel's ops
  const KernelResources* resources = nullptr;
};

struct Summary {
  std::vector<Value> host_values;
  std::vector<KernelSummary> kernels;  // as in Plan::kernels
  std::vector<std::string> notes;      // the target's and the plan's
  std::vector<std::string> warnings;
  estimate::RunCost cost;

  [[nodiscard]] std::vector<const Value*> values() const;
};

[[nodiscard]] Summary summarize(const Plan& plan, std::span<const KernelResources> resources = {});

}  // namespace perch::explain
