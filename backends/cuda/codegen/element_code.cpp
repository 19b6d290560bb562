#include "backends/cuda/codegen/element_code.h"

#include <map>

#include "backends/cuda/codegen/parts.h"
#include "backends/cuda/codegen/statements.h"

namespace perch::cuda {
namespace {

constexpr std::string_view device_function = "__device__ __forceinline__ ";

void write_block_struct(Writer& out, const KernelNames& names, Placement space,
                        std::string_view suffix) {
  const Kernel& kernel = names.kernel;
  std::multimap<std::int64_t, std::pair<std::string, std::int64_t>> members;  // declaration, bytes
  for (const Field& field : kernel.fields) {
    if (field.space != space) continue;
    std::string type = field.kind == Field::Kind::size ? "i64" : "u8*";
    if (field.kind == Field::Kind::pointer) {
      type = cat(kernel.operands[field.index].written ? "" : "const ",
                 stored_type(names.buffer(field.index).type), "*");
    }
    members.insert({field.offset, {cat(type, " ", names.member(field)), 8}});
  }
  for (std::int32_t operand = 0; operand < std::ssize(kernel.operands); ++operand) {
    if (kernel.operands[operand].placement != space) continue;
    const Buffer& buffer = names.buffer(operand);
    const std::string extent =
        buffer.shape.empty() ? "" : cat("[", buffer.fixed_bytes / size_of(buffer.type), "]");
    members.insert(
        {kernel.operands[operand].offset,
         {cat(stored_type(buffer.type), " ", names.member(operand), extent), buffer.fixed_bytes}});
  }

  out.open("struct ", kernel.name, suffix);
  std::int64_t end = 0;
  for (const auto& [offset, member] : members) {
    if (offset > end) out.line("u8 padding", end, "[", offset - end, "];");
    out.line(member.first, ";  // at ", offset);
    end = offset + member.second;
  }
  out.close(";");
}

void write_position(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const std::size_t rank = kernel.uses_coordinates() ? kernel.extents.size() : 0;
  // Unsigned division is the cheaper one.
  const Type counter = unsigned_of_size(size_of(kernel.index_type));
  const auto extent = [&](std::size_t axis) {
    return cat(counter, "(", names.size(kernel.extents[axis]), ")");
  };

  out.open("struct ", k, "_Position");
  out.line(kernel.index_type, " flat;");
  if (kernel.parts > 1) out.line("int part;");
  for (std::size_t axis = 0; axis < rank; ++axis) out.line(kernel.index_type, " axis", axis, ";");
  out.close(";");

  out.open(device_function, k, "_Position ", k, "_position(const ", k, "_Args& args, i64 flat)");
  out.line(k, "_Position at;");
  out.line("at.flat = flat;");
  if (rank > 0) out.line(counter, " rest = flat;");
  for (std::size_t axis = rank; axis-- > 1;) {
    out.line("at.axis", axis, " = rest % ", extent(axis), ";");
    out.line("rest /= ", extent(axis), ";");
  }
  if (rank > 0) out.line("at.axis0 = rest;");
  out.line("return at;");
  out.close();

  out.open(device_function, "void ", k, "_advance(const ", k, "_Args& args, ", k, "_Position& at)");
  out.line("++at.flat;");
  for (std::size_t axis = rank; axis-- > 1;) {
    out.line("if (", counter, "(++at.axis", axis, ") != ", extent(axis), ") return;");
    out.line("at.axis", axis, " = 0;");
  }
  if (rank > 0) out.line("++at.axis0;");
  out.close();
}

struct BodyResult {
  std::string member;
  Register value;
};

// The members of `k_Out` that belong to no stream.
std::vector<BodyResult> other_results(const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  std::vector<BodyResult> results;
  for (const Store& store : kernel.stores) {
    if (names.stream_of(store.access) == nullptr)
      results.push_back({cat("store", store.access), store.value});
  }
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    for (std::size_t term = 0; term < kernel.accumulators[index].terms.size(); ++term) {
      const auto [value, mask] = kernel.accumulators[index].terms[term];
      results.push_back({cat("term", index, "_", term), value});
      if (mask != no_register) results.push_back({cat("mask", index, "_", term), mask});
    }
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    for (std::size_t term = 0; term < kernel.histograms[index].terms.size(); ++term) {
      results.push_back({cat("bin", index, "_", term), kernel.histograms[index].terms[term]});
    }
  }
  return results;
}

void write_value_structs(Writer& out, const KernelNames& names) {
  for (const bool written : {false, true}) {
    out.open("struct ", names.kernel.name, written ? "_Out" : "_In");
    for (const Stream& stream : names.streams()) {
      if (stream.written == written)
        out.line(stored_type(stream.type), " ", stream.member, "[", stream.width, "];");
    }
    for (const BodyResult& result : written ? other_results(names) : std::vector<BodyResult>{}) {
      out.line(names.kernel.body[result.value].type, " ", result.member, ";");
    }
    out.close(";");
  }
}

void write_body(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  out.open(device_function, k, "_Out ", k, "_body(const ", k, "_Args& args, const ", k,
           "_Position& at, const ", k, "_In& in)");
  std::int32_t last_owner = -1;
  const auto heading = [&](Register at) -> std::string {
    if (kernel.owners[at] < 0 || kernel.owners[at] == last_owner) return "";
    last_owner = kernel.owners[at];
    const std::string name = identifier(kernel.ops[last_owner]);
    return name.substr(0, name.size() - 1);
  };
  write_statements(
      out, kernel.body, [&](const Instruction& step) { return body_leaf(names, step); }, heading);
  write_body_results(out, names);
  out.line("return out;");
  out.close();
}

void write_single_element(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const std::string parameters = cat("(const ", k, "_Args& args, const ", k, "_Position& at");
  out.open(device_function, "void ", k, "_scatter", parameters, ", const ", k, "_Out& out)");
  if (kernel.parts > 1) write_stores_of_parts(out, names);
  for (const Store& store : kernel.stores) {
    if (kernel.parts > 1 || names.stream_of(store.access) != nullptr) continue;
    const Access& access = kernel.accesses[store.access];
    out.line(names.element(access.operand, names.address(access)), " = out.store", store.access,
             ";");
  }
  out.close();

  const auto move_streams = [&](bool written) {
    for (const Stream& stream : names.streams()) {
      for (std::int32_t channel = 0; stream.written == written && channel < stream.width;
           ++channel) {
        const std::string memory =
            cat("*(", stream.base, " + at.flat",
                stream.width > 1 ? cat(" * ", stream.width, " + ", channel) : "", ")");
        const std::string value = cat(written ? "out." : "in.", stream.member, "[", channel, "]");
        out.line(written ? memory : value, " = ", written ? value : memory, ";");
      }
    }
  };
  out.open(device_function, k, "_Out ", k, "_element", parameters, ")");
  out.line(k, "_In in;");
  move_streams(false);
  out.line("const ", k, "_Out out = ", k, "_body(args, at, in);");
  move_streams(true);
  out.line(k, "_scatter(args, at, out);");
  out.line("return out;");
  out.close();
}

}  // namespace

std::string body_leaf(const KernelNames& names, const Instruction& step) {
  const auto index = static_cast<std::int32_t>(step.immediate);
  if (step.prim == Prim::coordinate) return cat("at.axis", index);
  if (step.prim == Prim::size) return names.size(index);
  if (step.prim == Prim::load) return names.lookup(index, step.args[0]);
  const Access& access = names.kernel.accesses[index];
  const Stream* stream = names.stream_of(index);
  return stream != nullptr ? cat("in.", stream->member, "[", access.channel, "]")
                           : names.element(access.operand, names.address(access));
}

void write_body_results(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  out.line(kernel.name, "_Out out;");
  for (const Store& store : kernel.stores) {
    if (const Stream* stream = names.stream_of(store.access)) {
      out.line("out.", stream->member, "[", kernel.accesses[store.access].channel,
               "] = ", value_text(kernel.body, store.value), ";");
    }
  }
  for (const BodyResult& result : other_results(names)) {
    out.line("out.", result.member, " = ", value_text(kernel.body, result.value), ";");
  }
}

void write_element_code(Writer& out, const KernelNames& names) {
  const std::string& k = names.kernel.name;
  write_block_struct(out, names, Placement::args, "_Args");
  if (names.kernel.constant_bytes > 0) {
    write_block_struct(out, names, Placement::constant, "_Constants");
    out.line("__constant__ ", k, "_Constants ", k, "_constants;\n");
  }
  write_position(out, names);
  write_value_structs(out, names);
  write_body(out, names);
  write_single_element(out, names);
}

}  // namespace perch::cuda
