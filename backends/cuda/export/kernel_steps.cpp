#include <algorithm>
#include <map>

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/reduction_code.h"
#include "backends/cuda/codegen/kernel_source.h"
#include "backends/cuda/export/file_writer.h"
#include "backends/cuda/export/unstaged_kernel.h"

namespace perch::cuda {
namespace {

// What a block can have on every GPU from sm_80 on. A file may run on any later one than its own.
constexpr std::int64_t portable_shared_bytes = 99 << 10;

std::int64_t all_shared_bytes(const Kernel& kernel) {
  return kernel.shared_bytes + kernel.static_shared_bytes();
}

// The kernel for a GPU that has less shared memory than was planned, if there can be such a GPU.
std::optional<Kernel> fallback_for(const Plan& plan, const Kernel& kernel) {
  if (all_shared_bytes(kernel) <= portable_shared_bytes) return std::nullopt;
  const std::optional<Kernel> plain = unstaged_kernel(plan, kernel);
  return plain && plain->shared_bytes == 0 ? plain : std::nullopt;
}

// Prints formulas for the host, with a variable for each choice and each quotient of sizes.
class FormulaWriter {
 public:
  explicit FormulaWriter(FileWriter& out) : out_(out) {}

  std::string text(const GridFormula& formula) {
    using enum GridFormula::Kind;
    std::vector<std::string> args;
    for (const GridFormula& arg : formula.args()) args.push_back(text(arg));
    const auto infix = [&](char sign) { return fmt::format("({} {} {})", args[0], sign, args[1]); };
    switch (formula.kind()) {
      case constant: break;
      case size: return out_.size(static_cast<SizeId>(formula.number()));
      case multiprocessors: return "multiprocessors()";
      case add: return infix('+');
      case subtract: return infix('-');
      case multiply: return infix('*');
      case greater: return infix('>');
      case divide:
        if (formula.args()[1].kind() == constant && args[1] != "0") return infix('/');
        return named(fmt::format("perch_aot::v2::quotient({}, {})", args[0], args[1]));
      case min: return named(fmt::format("std::min<i64>({}, {})", args[0], args[1]));
      case max: return named(fmt::format("std::max<i64>({}, {})", args[0], args[1]));
      case select: return named(fmt::format("{} ? {} : {}", args[0], args[1], args[2]));
    }
    return fmt::to_string(formula.number());
  }

 private:
  std::string named(const std::string& value) {
    const auto [known, is_new] = names_.emplace(value, fmt::format("n{}", names_.size()));
    if (is_new) out_.line("const i64 {} = {};", known->second, value);
    return known->second;
  }

  FileWriter& out_;
  std::map<std::string, std::string> names_;
};

// With C++ linkage, so that the kernels of several pipelines can be in one program.
void write_whole_kernel(FileWriter& out, const Kernel& kernel) {
  constexpr std::string_view linkage = R"(extern "C" )";
  std::string code = kernel_code(out.plan, kernel);
  for (std::size_t at = code.find(linkage); at != std::string::npos; at = code.find(linkage, at)) {
    code.erase(at, linkage.size());
  }
  code.pop_back();
  out.line("{}", code);
}

// A user's kernel stages nothing, so it gets element code of its own beside a kernel that does.
void write_device_code(FileWriter& out, const Kernel& kernel) {
  std::optional<Kernel> plain = unstaged_kernel(out.plan, kernel);
  if (!plain) return write_whole_kernel(out, kernel);
  const std::string& k = kernel.name;
  out.line("namespace {}_staged {{\n", k);
  write_whole_kernel(out, kernel);
  out.line("}}  // namespace {}_staged\n", k);
  out.line("// The same work with nothing in shared memory.");
  if (kernel.constant_bytes > 0) {
    out.line("using {0}_staged::{0}_Constants;\nusing {0}_staged::{0}_constants;\n", k);
    plain->constant_bytes = 0;
  }
  if (fallback_for(out.plan, kernel)) return write_whole_kernel(out, *plain);
  const KernelNames names(out.plan, *plain);
  write_element_code(out, names);
  if (!kernel.accumulators.empty()) write_reduction_code(out, names);
}

std::string field_value(FileWriter& out, const Kernel& kernel, const Field& field) {
  if (field.kind == Field::Kind::size) return out.size(SizeId{field.index});
  if (field.kind == Field::Kind::pointer) return out.on_device(kernel.operands[field.index].buffer);
  GridFormula bytes = scratch_bytes(kernel);
  if (const std::optional<Kernel> fallback = fallback_for(out.plan, kernel)) {
    bytes = max(bytes, scratch_bytes(*fallback));
  }
  return fmt::format("scratch({}, {})", &kernel - out.plan.kernels.data(),
                     FormulaWriter(out).text(bytes));
}

void write_arguments(FileWriter& out, const Kernel& kernel) {
  const KernelNames names(out.plan, kernel);
  const std::string& k = kernel.name;
  const auto block = [](Placement space) {
    return space == Placement::args ? "args" : "constants";
  };
  out.open("{0}_Args Pipeline::{0}_arguments()", k);
  for (const Operand& operand : kernel.operands) {
    if (operand.written) out.reserve(operand.buffer);
  }
  out.line("{}_Args args{{}};", k);
  if (kernel.constant_bytes > 0) out.line("{}_Constants constants{{}};", k);
  for (const Field& field : kernel.fields) {
    out.line("{}.{} = {};", block(field.space), names.member(field),
             field_value(out, kernel, field));
  }
  for (std::int32_t index = 0; index < std::ssize(kernel.operands); ++index) {
    const Operand& operand = kernel.operands[index];
    if (!is_packed(operand.placement)) continue;
    out.line("std::memcpy(&{}.{}, {}, {});", block(operand.placement), names.member(index),
             out.on_host(operand.buffer), names.buffer(index).fixed_bytes);
  }
  if (kernel.constant_bytes > 0) out.line("send_constants({}_constants, constants);", k);
  out.line("return args;");
  out.close();
}

void write_launches(FileWriter& out, const Kernel& kernel, std::string_view scope) {
  FormulaWriter formulas(out);
  bool starts_early = kernel.launch.starts_early;
  for (const EntryLaunch& entry : launches_of(kernel).entries) {
    out.line("launch({}{}{}, {{{}, {}, {}, {}}}, &args);", scope, kernel.name, entry.suffix,
             formulas.text(entry.blocks), kernel.launch.threads,
             entry.takes_shared_memory ? kernel.shared_bytes : 0, starts_early);
    starts_early = false;
  }
}

}  // namespace

void write_kernel(FileWriter& out, const Kernel& kernel) {
  write_device_code(out, kernel);
  write_arguments(out, kernel);
}

void write_kernel_step(FileWriter& out, const Kernel& kernel) {
  out.line("{0}_Args args = {0}_arguments();", kernel.name);
  if (const std::optional<Kernel> fallback = fallback_for(out.plan, kernel)) {
    out.open("if (most_shared_bytes() < {})", all_shared_bytes(kernel));
    write_launches(out, *fallback, "");
    out.line("return;");
    out.close();
  }
  write_launches(out, kernel, unstaged_kernel(out.plan, kernel) ? kernel.name + "_staged::" : "");
}

}  // namespace perch::cuda
