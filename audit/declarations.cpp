#include "audit/declarations.h"

#include "audit/names.h"
#include "core/base/text.h"

namespace perch::audit {
namespace {

// Empty where the PTX gives only a size.
std::string cuda_type(ptx::Scalar type) {
  if (type.kind == 'f') return type.bits == 64 ? "double" : type.bits == 32 ? "float" : "__half";
  if (type.kind != 'u' && type.kind != 's') return {};
  return fmt::format("{}int{}_t", type.kind == 'u' && type.bits < 32 ? "u" : "", type.bits);
}

}  // namespace

std::string identifier(std::string_view name, std::string_view stand_in) {
  const std::string_view bare = bare_name(name);
  return std::string(bare.empty() || name.find(' ') != std::string_view::npos ? stand_in : bare);
}

std::vector<std::string> shared_copy(std::string_view table, std::string_view source,
                                     std::string_view entries, BlockShape shape) {
  const bool is_flat = shape[1] * shape[2] == 1;
  std::vector<std::string> lines;
  if (!is_flat) {
    lines = {
        "const int first = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;",
        "const int threads = blockDim.x * blockDim.y * blockDim.z;"};
  }
  lines.push_back(fmt::format("for (int k = {}; k < {}; k += {}) {}[k] = {}[k];",
                              is_flat ? "threadIdx.x" : "first", entries,
                              is_flat ? "blockDim.x" : "threads", table, source));
  lines.emplace_back("__syncthreads();  // before any thread returns");
  return lines;
}

std::vector<std::string> table_declaration(const Table& table, const Touch& load,
                                           std::int64_t bytes, Placement place, BlockShape shape) {
  const std::string name = identifier(table.name, "table");
  if (place == Placement::args) {
    return {fmt::format("const __grid_constant__ T {}  // the argument, of its own type T", name)};
  }
  std::vector<std::string> lines;
  const int element_bytes = std::max(load.type.bits / 8, 1);
  std::string type = cuda_type(load.type);
  if (type.empty()) {
    type = "T";
    lines.push_back(fmt::format("// T is its type of {} bytes.", element_bytes));
  }
  const std::string entries = fmt::to_string((bytes + element_bytes - 1) / element_bytes);
  if (place == Placement::constant) {
    lines.push_back(
        fmt::format("__constant__ {} {}[{}];  // initialised, or set by "
                    "cudaMemcpyToSymbolAsync",
                    type, name, entries));
    return lines;
  }
  if (table.space != ptx::Space::global) {
    lines.push_back(
        fmt::format("__device__ {} {}[{}];  // outside the kernel", type, name, entries));
  }
  if (place == Placement::shared) {
    lines.push_back(fmt::format("__shared__ {} {}_staged[{}];", type, name, entries));
    for (const std::string& line : shared_copy(name + "_staged", name, entries, shape)) {
      lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace perch::audit
