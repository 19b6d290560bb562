#include "backends/cpu/run/binding.h"

namespace perch::cpu {
namespace {

// Outputs larger than this would only push other data out of the caches.
constexpr std::int64_t least_uncached_bytes = std::int64_t{24} << 20;
// Shorter inputs are likely to be in the caches.
constexpr std::int64_t least_swept_elements = 1 << 19;
// A smaller plane stays in the first-level cache however it is read.
constexpr std::int64_t least_tiled_elements = 2048;
// A tile takes a few cache lines from each row of a crosswise array.
constexpr std::int64_t tile_height_bytes = 256;
constexpr std::int64_t most_tile_columns = 512;
constexpr std::int64_t least_tile_elements = 8192;

}  // namespace

Binding::Binding(const Kernel& kernel)
    : operands(kernel.operands.size()), direct(kernel.stores.size()), kernel_(kernel) {
  const std::size_t rank = kernel.extents.size();
  while (accesses.size() < kernel.accesses.size()) accesses.emplace_back(rank);
  while (coordinates.size() < rank) coordinates.emplace_back(rank);
  tiling.row_steps.resize(accesses.size());
  store_groups.reserve(kernel.stores.size());
  sequential_inputs.reserve(kernel.accesses.size());
  args_.reserve(kernel.args_bytes);
  constant_.reserve(kernel.constant_bytes);
  for (const Field& field : kernel.fields) {
    if (field.kind != Field::Kind::size) continue;
    size_fields_.resize(std::max<std::size_t>(size_fields_.size(), field.index + 1));
    size_fields_[field.index] = &field;
  }
}

void Binding::pack(const HostState& host, std::span<void* const> addresses) {
  host_ = &host;
  host.pack(kernel_, Placement::args, addresses, nullptr, args_.data());
  host.pack(kernel_, Placement::constant, addresses, nullptr, constant_.data());
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = kernel_.operands[index];
    if (operand.placement == Placement::args) operands[index] = args_.data() + operand.offset;
    if (operand.placement == Placement::constant) {
      operands[index] = constant_.data() + operand.offset;
    }
  }
  for (const Field& field : kernel_.fields) {
    if (field.kind != Field::Kind::pointer) continue;
    std::memcpy(&operands[field.index], block(field.space) + field.offset, sizeof(void*));
  }
}

std::int64_t Binding::size(SizeId id) const {
  if (id == no_size) return 0;
  const Field* field =
      static_cast<std::size_t>(id) < size_fields_.size() ? size_fields_[id] : nullptr;
  if (field == nullptr) return host_->size(id);
  return from_word<std::int64_t>(load_word(block(field->space) + field->offset, Type::i64, 0));
}

bool Binding::is_within(std::int32_t operand, std::int64_t bytes) const {
  const Plan& plan = host_->plan();
  const Buffer& buffer = plan.buffers[kernel_.operands[operand].buffer];
  const bool is_port = is_input(operand) || buffer.origin == Buffer::Origin::output;
  return (!is_port || plan.ports[buffer.index].dense) &&
         host_->size(buffer.count) <= bytes / static_cast<std::int64_t>(size_of(buffer.type));
}

void Binding::lay_out(bool kept_innermost, bool keep_in_cache) {
  const std::size_t rank = kernel_.extents.size();
  const auto trace = [&](Walk& walk, std::int64_t offset, const auto& stride_of) {
    walk.start(offset);
    for (std::size_t turn = rank; turn-- > 0;) {
      const std::size_t axis = axis_at(turn, kept_innermost);
      walk.add_axis(size(kernel_.extents[axis]), stride_of(axis));
    }
    walk.finish();
  };
  for (std::size_t index = 0; index < accesses.size(); ++index) {
    const Access& access = kernel_.accesses[index];
    Walk& walk = accesses[index];
    trace(walk, size(access.offset), [&](std::size_t axis) {
      return axis < access.strides.size() ? size(access.strides[axis]) : 0;
    });
  }
  for (std::size_t own = 0; own < rank; ++own) {
    trace(coordinates[own], 0, [&](std::size_t axis) { return axis == own ? 1 : 0; });
  }
  find_sequential_inputs();
  find_tiling(kept_innermost);
  plan_stores(!keep_in_cache);
}

// The first crosswise access settles which axis runs down the rows.
void Binding::find_tiling(bool kept_innermost) {
  constexpr std::int64_t near = widest_interleave;
  tiling.height = 0;
  std::int64_t width = 1;
  std::size_t narrowest = sizeof(Word);
  for (std::size_t turn = kernel_.extents.size(); turn-- > 0 && tiling.height == 0;) {
    const std::size_t axis = axis_at(turn, kept_innermost);
    const std::int64_t height = size(kernel_.extents[axis]);
    for (std::size_t index = 0; index < accesses.size(); ++index) {
      const Access& access = kernel_.accesses[index];
      const std::int64_t step = axis < access.strides.size() ? size(access.strides[axis]) : 0;
      const bool crosswise = height > 1 && height * width >= least_tiled_elements && step != 0 &&
                             std::abs(step) <= near && std::abs(accesses[index].stride()) > near &&
                             !kernel_.operands[access.operand].written;
      tiling.row_steps[index] = crosswise ? step : 0;
      if (!crosswise) continue;
      narrowest = std::min(narrowest, size_of(type(access.operand)));
      tiling.height = height;
      tiling.width = width;
    }
    width *= height;
  }
  if (tiling.height == 0) return;
  tiling.columns = std::min(tiling.width, most_tile_columns);
  tiling.rows =
      std::max<std::int64_t>(tile_height_bytes / narrowest, least_tile_elements / tiling.columns);
}

void Binding::find_sequential_inputs() {
  sequential_inputs.clear();
  if (size(kernel_.count) < least_swept_elements) return;
  for (std::size_t index = 0; index < accesses.size(); ++index) {
    const Walk& walk = accesses[index];
    const std::int32_t operand = kernel_.accesses[index].operand;
    if (kernel_.operands[operand].written || walk.run_length() < std::int64_t{block_length} ||
        walk.stride() < 1 || walk.stride() > std::int64_t{widest_interleave}) {
      continue;
    }
    const auto bytes = static_cast<std::int64_t>(size_of(type(operand)));
    const SequentialInput input{operands[operand], &walk, bytes};
    // Channels and neighbours come with the same cache lines.
    const auto is_near = [&](const SequentialInput& other) {
      return other.base == input.base &&
             std::abs(other.walk->offset() - walk.offset()) < std::int64_t{group_length};
    };
    if (std::none_of(sequential_inputs.begin(), sequential_inputs.end(), is_near)) {
      sequential_inputs.push_back(input);
    }
  }
}

StoreGroup Binding::channels_from(std::size_t store) const {
  const std::int32_t first = kernel_.stores[store].access;
  const std::int64_t width = accesses[first].stride();
  const StoreGroup alone{1, {store}};
  if (!accesses[first].linear() || width < 2 || width > std::int64_t{widest_interleave})
    return alone;
  StoreGroup group;
  unsigned found = 0;
  for (std::size_t other = store; other < kernel_.stores.size(); ++other) {
    const std::int32_t access = kernel_.stores[other].access;
    const Walk& walk = accesses[access];
    const std::int64_t channel = walk.offset() - accesses[first].offset();
    if (kernel_.accesses[access].operand == kernel_.accesses[first].operand && walk.linear() &&
        walk.stride() == width && channel >= 0 && channel < width) {
      group.stores[channel] = other;
      found |= 1U << channel;
    }
  }
  group.width = width;
  return found + 1 == 1U << width ? group : alone;
}

void Binding::plan_stores(bool may_bypass_cache) {
  overwrites = false;
  std::int64_t element_bytes = 0;
  for (const Store& store : kernel_.stores) {
    const std::int32_t written = kernel_.accesses[store.access].operand;
    element_bytes += size_of(type(written));
    overwrites = overwrites || std::count(operands.begin(), operands.end(), operands[written]) > 1;
  }
  bypasses_cache = may_bypass_cache && !overwrites &&
                   size(kernel_.count) * element_bytes >= least_uncached_bytes;

  store_groups.clear();
  grouped_.assign(kernel_.stores.size(), false);
  for (std::size_t store = 0; store < kernel_.stores.size(); ++store) {
    const std::int32_t access = kernel_.stores[store].access;
    const std::int32_t operand = kernel_.accesses[access].operand;
    const Walk& walk = accesses[access];
    const bool in_place = !overwrites && !bypasses_cache && walk.linear() && walk.stride() == 1;
    direct[store] = in_place ? operands[operand] + walk.offset() * size_of(type(operand)) : nullptr;
    if (grouped_[store]) continue;
    const StoreGroup& group = store_groups.emplace_back(channels_from(store));
    for (std::size_t channel = 0; channel < group.width; ++channel) {
      grouped_[group.stores[channel]] = true;
    }
  }
}

}  // namespace perch::cpu
