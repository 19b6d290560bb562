#include "audit/declarations.h"

#include "core/base/text.h"

namespace perch::audit {
namespace {

// `name` if CUDA could spell it, and otherwise the stand-in.
std::string identifier(std::string_view name, std::string_view stand_in) {
  const std::string_view bare = bare_name(name);
  return std::string(bare.empty() || name.find(' ') != std::string_view::npos ? stand_in : bare);
}

std::string cuda_type(ptx::Scalar type) {
  if (type.kind == 'f') return type.bits == 64 ? "double" : type.bits == 32 ? "float" : "__half";
  const bool is_signed = type.kind == 's' || (type.kind == 'u' && type.bits >= 32);
  return fmt::format("{}int{}_t", is_signed ? "" : "u", std::max(type.bits, 8));
}

std::string entries_in(std::int64_t bytes, std::int64_t entry_bytes) {
  return fmt::to_string(planner::round_up(bytes, entry_bytes) / entry_bytes);
}

// An array as its source declares it, or else as a row of what `touch` moves.
class ArrayText {
 public:
  ArrayText(const Table& table, const Touch& touch, Sources& sources)
      : name(identifier(table.name, "table")), bytes_(table.bytes) {
    std::optional<ArrayType> declared;
    if (table.parameter < 0) declared = sources.array_type(name, touch.location);
    is_declared = declared.has_value();
    const std::string entries = entries_in(bytes_, std::max(touch.type.bits / 8, 1));
    type = declared.value_or(ArrayType{cuda_type(touch.type), {entries}});
  }

  // Keeps only the entries in the first `bytes`, if the extents tell which those are.
  void cut(std::int64_t bytes) {
    const auto rows = static_cast<std::int64_t>(ptx::number_in(type.extents[0]).value_or(0));
    if (rows <= 0 || rows > bytes_) return;
    type.extents[0] = entries_in(bytes, bytes_ / rows);
  }

  [[nodiscard]] std::string declaration() const {
    return fmt::format("{} {}[{}]", type.element, name, join(type.extents, "]["));
  }

  [[nodiscard]] std::string entries() const {
    std::vector<std::string> factors;
    for (const std::string& extent : type.extents) {
      factors.push_back(extent == bare_name(extent) ? extent : "(" + extent + ")");
    }
    return join(factors, " * ");
  }

  // Number k, in the order of memory.
  [[nodiscard]] std::string entry() const {
    if (type.extents.size() == 1) return name + "[k]";
    return fmt::format("(({}*){})[k]", type.element, name);
  }

  std::string name;
  ArrayType type;
  bool is_declared = false;

 private:
  std::int64_t bytes_;
};

void add_shared_loop(std::vector<std::string>& lines, std::string_view entry,
                     std::string_view value, std::string_view entries, BlockShape shape) {
  const bool is_flat = shape[1] * shape[2] == 1;
  if (!is_flat) {
    lines.emplace_back(
        "const int first = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;");
    lines.emplace_back("const int threads = blockDim.x * blockDim.y * blockDim.z;");
  }
  lines.push_back(fmt::format("for (int k = {}; k < {}; k += {}) {} = {};",
                              is_flat ? "threadIdx.x" : "first", entries,
                              is_flat ? "blockDim.x" : "threads", entry, value));
  lines.emplace_back("__syncthreads();  // before any thread returns");
}

}  // namespace

std::vector<std::string> table_declaration(const Table& table, const Touch& load,
                                           std::int64_t bytes, Placement place, BlockShape shape,
                                           Sources& sources) {
  const ArrayText array(table, load, sources);
  if (place == Placement::args) {
    return {fmt::format("const __grid_constant__ T {}  // the argument, of its own type T",
                        array.name)};
  }
  std::vector<std::string> lines;
  if (!array.is_declared) {
    lines.emplace_back(
        "// The type is guessed from a read. If yours differs, keep it, and its size.");
  }
  if (place == Placement::constant) {
    lines.push_back(
        fmt::format("__constant__ {};  // initialised, or set by cudaMemcpyToSymbolAsync",
                    array.declaration()));
    return lines;
  }
  if (table.space != ptx::Space::global) {
    lines.push_back(fmt::format("__device__ {};  // outside the kernel", array.declaration()));
  }
  if (place == Placement::shared) {
    ArrayText staged = array;
    staged.name += "_staged";
    staged.cut(bytes);
    lines.push_back(fmt::format("__shared__ {};", staged.declaration()));
    add_shared_loop(lines, staged.entry(), array.entry(), staged.entries(), shape);
  }
  return lines;
}

std::vector<std::string> shared_fill(const Table& table, const Touch& store, std::int64_t bytes,
                                     const Table* source, BlockShape shape, Sources& sources) {
  Table sized = table;
  sized.bytes = std::max(table.bytes, bytes);  // an extern array has no size
  ArrayText array(sized, store, sources);
  array.cut(bytes);
  const bool is_plain = source != nullptr && array.type.extents.size() == 1;
  std::vector<std::string> lines;
  add_shared_loop(lines, array.entry(),
                  is_plain ? identifier(source->name, "source") + "[k]" : "/* as in your loop */",
                  bytes > 0 ? array.entries() : "/* your count */", shape);
  return lines;
}

}  // namespace perch::audit
