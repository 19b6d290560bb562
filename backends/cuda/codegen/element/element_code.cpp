#include "backends/cuda/codegen/element/element_code.h"

#include <algorithm>
#include <map>

#include "backends/cuda/codegen/element/device_functions.h"
#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/element/stores.h"

namespace perch::cuda {
namespace {

struct BlockMember {
  std::string declaration;
  std::int64_t bytes = 0;
};

BlockMember field_member(const KernelNames& names, const Field& field) {
  std::string type = field.kind == Field::Kind::size ? "i64" : "u8*";
  if (field.kind == Field::Kind::pointer) {
    type = fmt::format("{}{}*", names.kernel.operands[field.index].written ? "" : "const ",
                       stored_type(names.buffer(field.index).type));
  }
  return {fmt::format("{} {}", type, names.member(field)), field_bytes};
}

BlockMember value_member(const KernelNames& names, std::int32_t operand) {
  const Buffer& buffer = names.buffer(operand);
  const std::string extent =
      buffer.shape.empty() ? "" : fmt::format("[{}]", buffer.fixed_bytes / size_of(buffer.type));
  return {fmt::format("{} {}{}", stored_type(buffer.type), names.member(operand), extent),
          buffer.fixed_bytes};
}

void write_block_struct(Writer& out, const KernelNames& names, Placement space,
                        std::string_view suffix) {
  const Kernel& kernel = names.kernel;
  std::multimap<std::int64_t, BlockMember> members;
  for (const Field& field : kernel.fields) {
    if (field.space == space) members.emplace(field.offset, field_member(names, field));
  }
  for (std::int32_t operand = 0; operand < std::ssize(kernel.operands); ++operand) {
    if (kernel.operands[operand].placement != space) continue;
    members.emplace(kernel.operands[operand].offset, value_member(names, operand));
  }

  out.open("struct {}_{}", kernel.name, suffix);
  std::int64_t end = 0;
  for (const auto& [offset, member] : members) {
    if (offset > end) out.line("u8 padding{}[{}];", end, offset - end);
    out.line("{};  // at {}", member.declaration, offset);
    end = offset + member.bytes;
  }
  out.close(";");
}

void write_position(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const std::size_t rank = kernel.uses_coordinates() ? kernel.extents.size() : 0;

  out.open("struct {}_Position", k);
  out.line("{} flat;", kernel.index_type);
  if (kernel.parts > 1) out.line("int part;");
  for (std::size_t axis = 0; axis < rank; ++axis) out.line("{} axis{};", kernel.index_type, axis);
  out.close(";");

  out.open("{1} {0}_Position {0}_position(const {0}_Args& args, i64 flat)", k, device_function);
  out.line("{}_Position at;", k);
  out.line("at.flat = flat;");
  if (rank > 0) out.line("{} rest = flat;", names.counter_type());
  for (std::size_t axis = rank; axis-- > 1;) {
    out.line("at.axis{} = rest % {};", axis, names.extent(axis));
    out.line("rest /= {};", names.extent(axis));
  }
  if (rank > 0) out.line("at.axis0 = rest;");
  out.line("return at;");
  out.close();

  out.open("{1} void {0}_advance(const {0}_Args& args, {0}_Position& at)", k, device_function);
  out.line("++at.flat;");
  for (std::size_t axis = rank; axis-- > 1;) {
    out.line("if ({}(++at.axis{}) != {}) return;", names.counter_type(), axis, names.extent(axis));
    out.line("at.axis{} = 0;", axis);
  }
  if (rank > 0) out.line("++at.axis0;");
  out.close();
}

struct BodyResult {
  std::string member;
  Register value;
};

// The members of `k_Out` that belong to no wide array.
std::vector<BodyResult> other_results(const Kernel& kernel) {
  std::vector<BodyResult> results;
  for (const Store& store : kernel.gpu_stores()) {
    if (kernel.accesses[store.access].wide_array >= 0) continue;
    results.push_back({fmt::format("store{}", store.access), store.value});
  }
  for (std::size_t index = 0; index < kernel.carried.size(); ++index) {
    results.push_back({fmt::format("start{}", index), kernel.carried[index].start});
    results.push_back({fmt::format("next{}", index), kernel.carried[index].next});
  }
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    for (std::size_t term = 0; term < kernel.accumulators[index].terms.size(); ++term) {
      const auto [value, mask] = kernel.accumulators[index].terms[term];
      results.push_back({fmt::format("term{}_{}", index, term), value});
      if (mask != no_register) results.push_back({fmt::format("mask{}_{}", index, term), mask});
    }
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    for (std::size_t term = 0; term < histogram.terms.size(); ++term) {
      results.push_back({fmt::format("bin{}_{}", index, term), histogram.terms[term]});
      if (histogram.values.empty()) continue;
      results.push_back({fmt::format("value{}_{}", index, term), histogram.values[term]});
    }
  }
  return results;
}

void write_value_structs(Writer& out, const KernelNames& names) {
  const auto declare = [&](const std::vector<NamedArray>& arrays) {
    for (const NamedArray& array : arrays) {
      out.line("{} {}[{}];", stored_type(array.type), array.member, array.channels);
    }
  };
  out.open("struct {}_In", names.kernel.name);
  declare(names.wide_reads());
  for (std::size_t index = 0; index < names.kernel.carried.size(); ++index) {
    out.line("{} carried{};", names.body[names.kernel.carried[index].next].type, index);
  }
  for (const Accumulator& accumulator : names.kernel.accumulators) {
    for (const Accumulator::Result& result : accumulator.results) {
      if (names.kernel.uses_own_results())
        out.line("{} {};", names.buffer(result.operand).type, names.total(result.operand));
    }
  }
  out.close(";");

  out.open("struct {}_Out", names.kernel.name);
  declare(names.wide_writes());
  for (const BodyResult& result : other_results(names.kernel)) {
    out.line("{} {};", names.body[result.value].type, result.member);
  }
  out.close(";");
}

// Whether a thread has enough elements of each of its rows to share work among them.
bool has_long_rows(const Kernel& kernel) {
  return kernel.schedule == Schedule::rows &&
         kernel.launch.vectors * (kernel.teams.across ? 1 : kernel.launch.vector_width) > 2;
}

void write_body(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::vector<std::int32_t>& owners =
      kernel.part_body ? kernel.part_body->owners : kernel.owners;
  std::int32_t last_owner = -1;
  const auto heading = [&](Register at) -> std::string {
    if (owners[at] < 0 || owners[at] == last_owner) return "";
    last_owner = owners[at];
    return comment_name(kernel.ops[last_owner]);
  };
  out.open("{1} {0}_Out {0}_body(const {0}_Args& args, const {0}_Position& at, const {0}_In& in)",
           kernel.name, device_function);
  write_statements(out, names.body,
                   {.leaf = [&](const Instruction& step) { return body_leaf(names, step); },
                    .heading = heading,
                    .long_loops = &kernel.long_loops,
                    .shared_values = has_long_rows(kernel) ? shared_values(kernel, names.body)
                                                           : std::vector<bool>()});
  write_body_results(out, names);
  out.line("return out;");
  out.close();
}

std::string channel_in_memory(const Kernel& kernel, const NamedArray& array, std::int32_t channel) {
  if (kernel.schedule != Schedule::flat) return fmt::format("{}[{}]", array.pointer, array.address);
  return fmt::format("*({} + at.flat{}{})", array.base, times(array.channels), plus(channel));
}

void write_single_element(Writer& out, const KernelNames& names) {
  const std::string& k = names.kernel.name;
  out.open("{1} void {0}_scatter(const {0}_Args& args, const {0}_Position& at, const {0}_Out& out)",
           k, device_function);
  write_stores(out, names);
  out.close();

  out.open("{1} {0}_Out {0}_element(const {0}_Args& args, const {0}_Position& at)", k,
           device_function);
  out.line("{}_In in;", k);
  for (const NamedArray& array : names.wide_reads()) {
    for (std::int32_t channel = 0; channel < array.channels; ++channel) {
      out.line("in.{}[{}] = {};", array.member, channel,
               channel_in_memory(names.kernel, array, channel));
    }
  }
  out.line("const {0}_Out out = {0}_body(args, at, in);", k);
  for (const NamedArray& array : names.wide_writes()) {
    for (std::int32_t channel = 0; channel < array.channels; ++channel) {
      out.line("{} = out.{}[{}];", channel_in_memory(names.kernel, array, channel), array.member,
               channel);
    }
  }
  out.line("{}_scatter(args, at, out);", k);
  out.line("return out;");
  out.close();
}

}  // namespace

std::string body_leaf(const KernelNames& names, const Instruction& step) {
  const auto index = static_cast<std::int32_t>(step.immediate);
  if (step.prim == Prim::call) return call_text(names, names.body, step);
  if (step.prim == Prim::coordinate) return fmt::format("at.axis{}", index);
  if (step.prim == Prim::carried) return fmt::format("in.carried{}", index);
  if (step.prim == Prim::size) return names.size(SizeId{index});
  const std::int32_t operand =
      step.prim == Prim::load ? index : names.kernel.accesses[index].operand;
  if (names.kernel.operands[operand].written) return "in." + names.total(operand);
  if (step.prim == Prim::load) return names.lookup(index, step.args[0]);
  const Access& access = names.kernel.accesses[index];
  return access.wide_array >= 0 ? "in." + names.channel(access)
                                : names.element(access.operand, names.address(access));
}

std::vector<bool> shared_values(const Kernel& kernel, const Program& program) {
  std::vector<bool> shared;
  for (const Instruction& step : program) {
    const bool is_total = step.prim == Prim::read && kernel.schedule == Schedule::rows &&
                          kernel.operands[kernel.accesses[step.immediate].operand].written;
    const bool follows_operands = is_elementwise(step.prim) || step.prim == Prim::load;
    shared.push_back(is_total || step.prim == Prim::constant || step.prim == Prim::size ||
                     (follows_operands && std::ranges::all_of(step.args, [&](Register arg) {
                        return arg == no_register || shared[arg];
                      })));
  }
  return shared;
}

void write_body_results(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  out.line("{}_Out out;", kernel.name);
  for (const Store& store : kernel.gpu_stores()) {
    const Access& access = kernel.accesses[store.access];
    if (access.wide_array < 0) continue;
    out.line("out.{} = {};", names.channel(access), value_text(names.body, store.value));
  }
  for (const BodyResult& result : other_results(kernel)) {
    out.line("out.{} = {};", result.member, value_text(names.body, result.value));
  }
}

void write_element_code(Writer& out, const KernelNames& names) {
  write_block_struct(out, names, Placement::args, "Args");
  if (names.kernel.constant_bytes > 0) {
    write_block_struct(out, names, Placement::constant, "Constants");
    out.line("__constant__ {0}_Constants {0}_constants;\n", names.kernel.name);
  }
  write_position(out, names);
  write_value_structs(out, names);
  write_body(out, names);
  if (!names.kernel.uses_own_results()) write_single_element(out, names);
}

}  // namespace perch::cuda
