#include "runtime/streaming/pass/buffer_layout.h"

#include "backends/cuda/memory.h"
#include "runtime/ports/staging.h"

namespace perch::streaming {
namespace {

// Gives the slot the next `bytes` of the buffer.
Slot place_slot(std::size_t port, const View& array, const CutAxis& cut, std::size_t& bytes) {
  constexpr std::size_t alignment = 256;
  Slot slot{port, array, cut, bytes};
  bytes += (bytes_of(array) / alignment + 1) * alignment;
  for (int axis = 0; axis < std::ssize(array.shape); ++axis) {
    if (axis != cut.axis) (axis < cut.axis ? slot.outer : slot.inner) *= array.shape[axis];
  }
  return slot;
}

std::byte* if_pinned(const Device& device, const Slot& slot, const void* data) {
  const bool direct = device.is_gpu() && data != nullptr && slot.outer == 1 &&
                      cuda::locate(data).kind == cuda::PointerInfo::Kind::pinned;
  return direct ? static_cast<std::byte*>(const_cast<void*>(data)) : nullptr;
}

void lay_out_inputs(const PassContext& context, BufferLayout& layout) {
  const ChunkPass& pass = context.pass;
  for (std::size_t port = 0; port < context.fixed.size(); ++port) {
    const CutPort* input =
        port < pass.inputs.size() ? &context.chunks.inputs[pass.inputs[port]] : nullptr;
    if (input != nullptr && input->is_cut()) {
      View array{.type = input->type, .shape = input->shape};
      array.shape[input->cut.axis] = context.chunks.rows_held(pass);
      Slot& slot = layout.inputs.emplace_back(place_slot(port, array, input->cut, layout.bytes));
      slot.reader = &context.readers[pass.inputs[port]];
      slot.pinned = if_pinned(context.device, slot, slot.reader->dense);
      layout.ports.push_back(array);
    } else if (context.device.is_gpu()) {
      layout.resident.push_back(resident_copy(context.device, context.fixed[port]));
      layout.ports.push_back(layout.resident.back().view());
    } else {
      layout.ports.push_back(context.fixed[port]);
    }
  }
  for (const Array& total : context.totals) layout.ports.push_back(total.view());
}

void lay_out_outputs(const PassContext& context, BufferLayout& layout) {
  const ChunkPlan& chunks = context.chunks;
  const ChunkPass& pass = context.pass;
  for (const View& array :
       context.runners.bind(0, layout.ports, chunks.rows_held(pass)).outputs()) {
    const std::size_t at = layout.outputs.size();
    const bool is_cut = at < pass.outputs.size();
    const CutAxis cut = is_cut ? chunks.outputs[pass.outputs[at]].cut : CutAxis();
    Slot& slot =
        layout.outputs.emplace_back(place_slot(layout.ports.size() + at, array, cut, layout.bytes));
    if (!is_cut) continue;
    slot.writer = &context.writers[pass.outputs[at]];
    slot.pinned = if_pinned(context.device, slot, slot.writer->dense);
  }
  std::size_t part = pass.outputs.size();
  for (const std::size_t index : pass.merges) {
    const Merge& merge = chunks.merges[index];
    if (merge.collected) {
      layout.outputs[part].cut = merge.terms;  // it needs room for every element
      layout.collected.push_back(part);
    }
    ++part;
  }
}

}  // namespace

BufferLayout lay_out_buffers(const PassContext& context) {
  BufferLayout layout;
  lay_out_inputs(context, layout);
  lay_out_outputs(context, layout);
  return layout;
}

}  // namespace perch::streaming
