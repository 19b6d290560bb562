#include "runtime/streaming/pass/pass_run.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "backends/cuda/memory.h"
#include "core/base/text.h"
#include "runtime/streaming/pass/buffer_layout.h"
#include "runtime/streaming/pass/workers.h"

namespace perch::streaming {
namespace {

// It holds the rows [first, last), of which [own, end) are its own. The others are history, rows
// ahead, or padding past the end of the input. In a ring, they may lie past either end.
struct Chunk {
  std::int64_t first, own, end, last;
  std::vector<Dims> kept;  // the shape of each collected part
};

class PassRun {
 public:
  PassRun(const PassContext& context, std::vector<ChunkBuffer>& buffers)
      : context_(context),
        chunks_(context.chunks),
        pass_(context.pass),
        device_(context.device),
        on_gpu_(device_.is_gpu()),
        buffers_(buffers),
        layout_(lay_out_buffers(context)) {}

  void run() {
    const int count = chunks_.buffers;
    if (std::ssize(buffers_) < count) buffers_.resize(count);
    for (int worker = 0; worker < count; ++worker) buffers_[worker].reserve(device_, layout_.bytes);
    workers_.run(count, [this](int worker) {
      while (take_through(next_chunk_++, worker)) {
      }
    });
  }

 private:
  [[nodiscard]] std::int64_t position(const Slot& slot, std::int64_t row) const {
    return chunks_.rows.position(row, slot.cut);
  }

  // The positions that a chunk gives to an output: after how many others, and how many.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> own_span(const Slot& slot,
                                                               const Chunk& chunk) const {
    return {slot.cut.rate.positions_in(chunk.own - chunk.first),
            position(slot, chunk.end) - position(slot, chunk.own)};
  }

  // False when there is no more to do.
  bool take_through(std::int64_t index, int worker) {
    const ChunkBuffer& buffer = buffers_[worker];
    Chunk chunk{};
    chunk.own = context_.rows.begin + index * chunks_.chunk_rows;
    const Rows& rows = chunks_.rows;
    chunk.first = chunk.own - (rows.wraps ? pass_.history : std::min(pass_.history, chunk.own));
    const bool goes_on = workers_.in_turn(Workers::reading, index, [&] {
      chunk.end = std::min(chunk.own + chunks_.chunk_rows, context_.rows.end);
      if (chunk.own < chunk.end) read_pipes(chunk, buffer);
    });
    if (!goes_on || chunk.own >= chunk.end) return false;
    chunk.last = rows.sliced ? whole_multiple(chunk.end + pass_.ahead, rows.granule) : chunk.end;
    if (rows.sliced && !rows.wraps) chunk.last = std::min(chunk.last, rows.padded());
    for (const Slot& slot : layout_.inputs) load(slot, chunk, buffer);

    // One runner uses all of the CPU's cores, and a running sum waits for the chunk before.
    if (on_gpu_ && pass_.carries.empty()) {
      compute(chunk, worker);
    } else if (!workers_.in_turn(Workers::computing, index, [&] { compute(chunk, worker); })) {
      return false;
    }
    if (on_gpu_) download_rows(chunk, buffer);
    if (!workers_.in_turn(Workers::merging, index, [&] { merge(chunk, buffer); })) return false;
    store(chunk, buffer, false);
    return true;
  }

  void read_pipes(Chunk& chunk, const ChunkBuffer& buffer) {
    for (Slot& slot : layout_.inputs) {
      if (!slot.reader->in_order) continue;
      auto* const start = reinterpret_cast<char*>(buffer.host.get() + slot.offset);
      const std::size_t kept = slot.history.copy(start, slot.history.size());
      const std::int64_t end =
          chunk.own + slot.reader->read(chunk.own * slot.inner,
                                        (chunk.end - chunk.own) * slot.inner, start + kept) /
                          slot.inner;
      if (end < chunk.end) context_.rows.end = chunk.end = end;
      const std::int64_t from = std::max(chunk.end - pass_.history, chunk.first);
      slot.history.assign(start + slot.bytes(from - chunk.first), slot.bytes(chunk.end - from));
    }
  }

  // Reads the rows that the input has, and clears the others.
  void read_rows(const Slot& slot, const Chunk& chunk, std::int64_t outer, std::byte* into) const {
    const std::int64_t ring = chunks_.rows.padded();
    for (std::int64_t row = chunk.first; row < chunk.last;) {
      const std::int64_t from = (row % ring + ring) % ring;
      const std::int64_t count = std::min(chunk.last - row, ring - from);
      const std::int64_t present = std::clamp<std::int64_t>(slot.cut.extent - from, 0, count);
      if (present > 0) {
        slot.reader->read((outer * slot.cut.extent + from) * slot.inner, present * slot.inner,
                          into);
      }
      std::memset(into + slot.bytes(present), 0, slot.bytes(count - present));
      into += slot.bytes(count);
      row += count;
    }
  }

  void load(const Slot& slot, const Chunk& chunk, const ChunkBuffer& buffer) const {
    const std::int64_t held = chunk.last - chunk.first;
    const bool is_direct = slot.pinned && chunk.first >= 0 && chunk.last <= slot.cut.extent;
    std::byte* const start = buffer.host.get() + slot.offset;
    for (std::int64_t at = 0; at < slot.outer && !slot.reader->in_order && !is_direct; ++at) {
      read_rows(slot, chunk, at, start + at * slot.bytes(held));
    }
    if (!on_gpu_) return;
    cuda::copy_to_device(*device_.context(), on_device(slot, buffer),
                         is_direct ? slot.pinned + slot.bytes(chunk.first) : start,
                         slot.outer * slot.bytes(held), buffer.stream.get());
  }

  static std::byte* on_device(const Slot& slot, const ChunkBuffer& buffer) {
    return static_cast<std::byte*>(buffer.on_device->data()) + slot.offset;
  }

  [[nodiscard]] View view_of(const Slot& slot, const Chunk& chunk, const ChunkBuffer& buffer,
                             bool gpu) const {
    View array = slot.layout;
    array.data = gpu ? on_device(slot, buffer) : buffer.host.get() + slot.offset;
    array.memory = gpu ? Memory::device : Memory::host;
    if (slot.cut.axis != uncut)
      array.shape[slot.cut.axis] = slot.cut.rate.positions_in(chunk.last - chunk.first);
    return array;
  }

  void compute(Chunk& chunk, int worker) {
    const ChunkBuffer& buffer = buffers_[worker];
    std::vector<View> arrays = layout_.ports;
    for (const Slot& slot : layout_.inputs)
      arrays[slot.port] = view_of(slot, chunk, buffer, on_gpu_);
    const int runner_owner = on_gpu_ ? worker : 0;
    PlanRunner& runner = context_.runners.bind(runner_owner, arrays, chunk.last - chunk.first);
    for (const Slot& slot : layout_.outputs)
      arrays.push_back(view_of(slot, chunk, buffer, on_gpu_));
    context_.runners.run(runner_owner, runner, arrays, context_.values,
                         {.first = chunk.first,
                          .own = chunk.own,
                          .end = whole_multiple(chunk.end, chunks_.rows.granule),
                          .next = std::max<std::int64_t>(chunk.end - pass_.history, 0)},
                         buffer.stream.get());
    for (const std::size_t at : layout_.collected) chunk.kept.push_back(runner.output_shape(at));

    if (on_gpu_ && layout_.outputs.size() > pass_.outputs.size()) {
      const Slot& first_part = layout_.outputs[pass_.outputs.size()];
      cuda::copy_to_host(*device_.context(), buffer.host.get() + first_part.offset,
                         on_device(first_part, buffer), layout_.bytes - first_part.offset,
                         buffer.stream.get());
    }
    const auto gains = std::span(layout_.outputs).last(pass_.carries.size());
    for (std::size_t at = 0; at < gains.size(); ++at) {
      const View gain = view_of(gains[at], chunk, buffer, false);
      add_totals(pass_.carries[at].combiner, context_.totals[at].view(), gain);
      if (!context_.gains.empty()) {
        add_totals(pass_.carries[at].combiner, context_.gains[at].view(), gain);
      }
    }
  }

  void download_rows(const Chunk& chunk, const ChunkBuffer& buffer) const {
    for (const Slot& slot : std::span(layout_.outputs).first(pass_.outputs.size())) {
      if (!slot.writer->write) continue;
      const auto [skipped, count] = own_span(slot, chunk);
      if (count == 0) continue;
      if (slot.pinned) {
        cuda::copy_to_host(*device_.context(), slot.pinned + slot.bytes(position(slot, chunk.own)),
                           on_device(slot, buffer) + slot.bytes(skipped), slot.bytes(count),
                           buffer.stream.get());
      } else {
        cuda::copy_to_host(*device_.context(), buffer.host.get() + slot.offset,
                           on_device(slot, buffer), bytes_of(view_of(slot, chunk, buffer, true)),
                           buffer.stream.get());
      }
    }
    device_.synchronize(buffer.stream.get());
  }

  void merge(const Chunk& chunk, const ChunkBuffer& buffer) const {
    auto slot = layout_.outputs.begin() + std::ssize(pass_.outputs);
    auto kept = chunk.kept.begin();
    for (std::size_t at = 0; at < pass_.merges.size(); ++at) {
      const Merge& merged = chunks_.merges[pass_.merges[at]];
      View partial = view_of(*slot++, chunk, buffer, false);
      if (merged.collected) partial.shape = *kept++;
      context_.mergers[at].add(partial);
      if (std::cmp_greater(context_.mergers[at].bytes_collected(), chunks_.room_to_collect)) {
        fail(merged.span,
             fmt::format("{} keeps more than the {} that a run in chunks has for it",
                         quote(merged.node), bytes_text(chunks_.room_to_collect)),
             "allow it more memory, or mark the elements with where(...) in place of compress.");
      }
    }
    store(chunk, buffer, true);
    std::int64_t bytes = 0;
    for (const Slot& input : layout_.inputs)
      bytes += input.outer * input.bytes(chunk.end - chunk.own);
    context_.progress(chunk.end - context_.rows.begin, bytes);
  }

  void store(const Chunk& chunk, const ChunkBuffer& buffer, bool in_order) const {
    for (const Slot& slot : std::span(layout_.outputs).first(pass_.outputs.size())) {
      if (!slot.writer->write || slot.writer->in_order != in_order || slot.pinned) continue;
      const std::int64_t held = slot.cut.rate.positions_in(chunk.last - chunk.first);
      const auto [skipped, count] = own_span(slot, chunk);
      for (std::int64_t at = 0; at < slot.outer && count > 0; ++at) {
        slot.writer->write((at * slot.cut.extent + position(slot, chunk.own)) * slot.inner,
                           count * slot.inner,
                           buffer.host.get() + slot.offset + slot.bytes(at * held + skipped));
      }
    }
  }

  const PassContext& context_;
  const ChunkPlan& chunks_;
  const ChunkPass& pass_;
  const Device& device_;
  const bool on_gpu_;
  std::vector<ChunkBuffer>& buffers_;
  BufferLayout layout_;
  Workers workers_;
  std::atomic<std::int64_t> next_chunk_ = 0;
};

}  // namespace

void run_pass(const PassContext& context, std::vector<ChunkBuffer>& buffers) {
  PassRun(context, buffers).run();
}

}  // namespace perch::streaming
