#include "backends/cuda/codegen/element/stores.h"

#include <map>

namespace perch::cuda {
namespace {

// The accesses of stores that differ only in their offset, as the channels of one array do.
using StoresByPart = std::multimap<std::int32_t, std::int32_t>;

std::string store_text(const KernelNames& names, std::int32_t index) {
  const Access& access = names.kernel.accesses[index];
  return fmt::format("{} = out.store{};", names.element(access.operand, names.address(access)),
                     index);
}

// One store serves all parts. With a branch for each, the compiler repeats the body.
void write_common_store(Writer& out, const KernelNames& names, const StoresByPart& stores) {
  const Kernel& kernel = names.kernel;
  std::vector<std::string> offsets;
  std::vector<std::string> values;
  for (const auto& [part, index] : stores) {
    const std::string choice = part + 1 < kernel.parts ? fmt::format("at.part == {} ? ", part) : "";
    offsets.push_back(choice + names.size(kernel.accesses[index].offset));
    values.push_back(fmt::format("{}out.store{}", choice, index));
  }
  const Access& any = kernel.accesses[stores.begin()->second];
  const std::string address = names.address(any, fmt::format("({})", join(offsets, " : ")));
  out.line("{} = {};", names.element(any.operand, address), join(values, " : "));
}

void write_stores_of_parts(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  std::map<std::pair<std::int32_t, std::string>, StoresByPart> groups;
  for (const Store& store : kernel.stores) {
    const Access& access = kernel.accesses[store.access];
    groups[{access.operand, names.address(access, "")}].insert({store.part, store.access});
  }
  for (const auto& [key, stores] : groups) {
    bool one_each = std::ssize(stores) == kernel.parts;
    for (std::int32_t part = 0; part < kernel.parts; ++part) one_each &= stores.contains(part);
    if (one_each) {
      write_common_store(out, names, stores);
      continue;
    }
    for (const auto& [part, index] : stores) {
      out.line("if (at.part == {}) {}", part, store_text(names, index));
    }
  }
}

}  // namespace

void write_stores(Writer& out, const KernelNames& names) {
  if (names.kernel.parts > 1) return write_stores_of_parts(out, names);
  for (const Store& store : names.kernel.stores) {
    if (names.kernel.accesses[store.access].wide_array >= 0) continue;
    out.line("{}", store_text(names, store.access));
  }
}

}  // namespace perch::cuda
