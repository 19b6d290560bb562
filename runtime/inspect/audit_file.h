#pragma once
#include <string>
#include <vector>

namespace perch {

// The flags of `perch audit`, as they were written.
struct AuditQuery {
  std::string path;
  std::vector<std::string> archs;
  std::string kernel;
  std::string block;
  std::vector<std::string> nvcc_flags;
  bool json = false;
};

struct AuditResult {
  std::string text;
  double largest_factor = 0;  // of a finding
};

// Audits a file of PTX, or of CUDA source, which nvcc turns into that.
[[nodiscard]] AuditResult audit_file(const AuditQuery& query);

}  // namespace perch
