#pragma once
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "audit/ptx/module.h"
#include "core/base/placement.h"
#include "planner/plan/target.h"

// Says where the values of other people's kernels live, and where they would be better off.
namespace perch::audit {

struct Request {
  std::string kernel;                       // empty for all
  std::optional<std::array<int, 3>> block;  // otherwise the usual shapes are tried
};

struct Line {
  std::string file;
  int number = 0;  // 0 without line information
};

struct ValueReport {
  std::string name;
  std::string_view space;
  bool is_argument = false;
  std::int64_t bytes = 0;  // 0 if they are not known
  std::string_view pattern;
  bool is_read = false;
  bool is_written = false;
};

struct Finding {
  std::string_view kind;
  std::string value;
  Line line;
  Placement better = Placement::global;
  double factor = 1;  // the kernel's time over that with this one mended
  std::string problem;
  std::string advice;
  std::vector<std::string> declaration;  // lines of CUDA
};

// What is not certain, or not worth a change.
struct Note {
  std::string value;
  Line line;
  std::string text;
};

struct KernelReport {
  std::string name;
  std::string symbol;
  Line line;
  std::string block;  // "16x16"
  std::vector<ValueReport> values;
  std::vector<Finding> findings;
  std::vector<Note> notes;
  double factor = 1;  // with all of them mended
};

struct Report {
  Target target;
  std::vector<KernelReport> kernels;
};

// Reads names from the source files that the module's line information points to. Throws if there
// is no such kernel, or if one is beyond the limits.
[[nodiscard]] Report audit(const ptx::Module& module, const Target& target, const Request& request);

[[nodiscard]] std::string report_text(std::span<const Report> reports);
// An object, or an array of them for several architectures.
[[nodiscard]] std::string report_json(std::span<const Report> reports);

}  // namespace perch::audit
