#include "runtime/streaming/sweep.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/ports/staging.h"

namespace perch::streaming {
namespace {

// An input or output of the pass, and its place in each lane's memory.
struct Slot {
  std::string_view name;
  View layout;  // with the cut axis at its longest
  Cut cut;
  std::size_t offset = 0;
  const Source* source = nullptr;
  const Sink* sink = nullptr;
  std::byte* pinned = nullptr;  // the caller's whole array, where the GPU can copy it directly
  std::int64_t outer = 1;       // elements before the cut axis
  std::int64_t inner = 1;       // and after it
  std::string history{};        // the last rows that a pipe gave

  [[nodiscard]] std::int64_t bytes(std::int64_t positions) const {
    return positions * inner * static_cast<std::int64_t>(size_of(layout.type));
  }
};

// It holds the rows [first, last), of which [own, end) are its own. The others are history, rows
// ahead, or padding past the end of the input.
struct Chunk {
  std::int64_t first, own, end, last;
  std::vector<Dims> kept;  // the shape of each collected part
};

class Sweeper {
 public:
  Sweeper(const Sweep& sweep, std::vector<Lane>& lanes)
      : sweep_(sweep),
        chunking_(sweep.run.chunking()),
        pass_(sweep.runner.pass),
        pipelines_(sweep.runner.pipelines),
        device_(detail::Engine::of(pipelines_[0]).shared().device),
        on_gpu_(device_.is_gpu()),
        lanes_(lanes) {
    lay_out_inputs();
    lay_out_outputs();
  }

  void run() {
    const int count = sweep_.run.lane_count();
    if (std::ssize(lanes_) < count) lanes_.resize(count);
    for (int lane = 0; lane < count; ++lane) lanes_[lane].reserve(device_, lane_bytes_);
    while (on_gpu_ && std::ssize(pipelines_) < count) pipelines_.push_back(pipelines_[0]);
    crew_.run(count, [this](int lane) {
      while (take_through(next_chunk_++, lane)) {
      }
    });
  }

 private:
  Slot& place(std::vector<Slot>& slots, std::string_view name, const View& layout, const Cut& cut) {
    constexpr std::size_t alignment = 256;
    Slot& slot = slots.emplace_back(Slot{name, layout, cut, lane_bytes_});
    lane_bytes_ += (bytes_of(layout) / alignment + 1) * alignment;
    for (int axis = 0; axis < std::ssize(layout.shape); ++axis) {
      if (axis != cut.axis) (axis < cut.axis ? slot.outer : slot.inner) *= layout.shape[axis];
    }
    return slot;
  }

  [[nodiscard]] std::byte* if_pinned(const Slot& slot, const void* data) const {
    const bool direct = on_gpu_ && data != nullptr && slot.outer == 1 &&
                        cuda::locate(data).kind == cuda::PointerInfo::Kind::pinned;
    return direct ? static_cast<std::byte*>(const_cast<void*>(data)) : nullptr;
  }

  void lay_out_inputs() {
    const std::int64_t longest = sweep_.run.rows_held(pass_, sweep_.run.chunk_rows());
    const std::size_t first_total = sweep_.fixed.size();
    for (std::size_t at = 0; at < pass_.graph.inputs.size(); ++at) {
      const std::string& name = pass_.graph.inputs[at].name;
      const Expr leaf =
          at < pass_.inputs.size() ? chunking_.typed.inputs[pass_.inputs[at]].expr : Expr();
      if (at >= first_total) {
        given_.push_back({name, sweep_.totals[at - first_total].view()});
      } else if (leaf && chunking_.of(leaf).axis != uncut) {
        View layout{.type = leaf.type(), .shape = sample_of(leaf.shape())};
        layout.shape[chunking_.of(leaf).axis] = longest;
        Slot& slot = place(inputs_, name, layout, chunking_.of(leaf));
        slot.source = &sweep_.sources[pass_.inputs[at]];
        slot.pinned = if_pinned(slot, slot.source->dense);
      } else {
        if (on_gpu_) resident_.push_back(resident_copy(device_, sweep_.fixed[at]));
        given_.push_back({name, on_gpu_ ? resident_.back().view() : sweep_.fixed[at]});
      }
    }
  }

  void lay_out_outputs() {
    std::vector<NamedView> inputs = given_;
    for (const Slot& slot : inputs_) inputs.push_back({slot.name, slot.layout});
    for (const Description& output : pipelines_[0].outputs(inputs)) {
      const std::size_t at = outputs_.size();
      const bool is_cut = at < pass_.outputs.size();
      Slot& slot =
          place(outputs_, pass_.graph.outputs[at].name,
                {.type = output.type, .shape = output.shape.value(), .writable = true},
                is_cut ? chunking_.of(chunking_.typed.outputs[pass_.outputs[at]].expr) : Cut());
      if (!is_cut) continue;
      slot.sink = &sweep_.sinks[pass_.outputs[at]];
      slot.pinned = if_pinned(slot, slot.sink->dense);
    }
    std::size_t part = pass_.outputs.size();
    for (const ExprId merge : pass_.merges) {
      const ExprNode& node = (*chunking_.typed.pool)[merge];
      if (chunking_.cuts[merge].collected) {
        outputs_[part].cut = chunking_.cuts[node.args[0]];  // it needs room for every element
        collected_.push_back(part);
      }
      part += part_count(merged_statistic(node));
    }
  }

  [[nodiscard]] std::int64_t position(const Slot& slot, std::int64_t row) const {
    return chunking_.position(row, slot.cut);
  }

  // The positions that a chunk gives to an output: after how many others, and how many.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> own_span(const Slot& slot,
                                                               const Chunk& chunk) const {
    return {slot.cut.rate.positions_in(chunk.own - chunk.first),
            position(slot, chunk.end) - position(slot, chunk.own)};
  }

  // False when there is no more to do.
  bool take_through(std::int64_t index, int lane_index) {
    const Lane& lane = lanes_[lane_index];
    Chunk chunk{};
    chunk.own = sweep_.rows.begin + index * sweep_.run.chunk_rows();
    chunk.first = std::max<std::int64_t>(chunk.own - pass_.history, 0);
    const bool goes_on = crew_.in_turn(Crew::reading, index, [&] {
      chunk.end = std::min(chunk.own + sweep_.run.chunk_rows(), sweep_.rows.end);
      if (chunk.own < chunk.end) read_pipes(chunk, lane);
    });
    if (!goes_on || chunk.own >= chunk.end) return false;
    chunk.last = chunking_.sliced
                     ? std::min(whole_multiple(chunk.end + pass_.ahead, chunking_.granule),
                                chunking_.padded_rows())
                     : chunk.end;
    for (const Slot& slot : inputs_) load(slot, chunk, lane);

    // One pipeline uses all of the CPU's cores, and a running sum waits for the chunk before.
    if (on_gpu_ && pass_.carries.empty()) {
      compute(chunk, lane_index);
    } else if (!crew_.in_turn(Crew::computing, index, [&] { compute(chunk, lane_index); })) {
      return false;
    }
    if (on_gpu_) download_rows(chunk, lane);
    if (!crew_.in_turn(Crew::merging, index, [&] { merge(chunk, lane); })) return false;
    store(chunk, lane, false);
    return true;
  }

  void read_pipes(Chunk& chunk, const Lane& lane) {
    for (Slot& slot : inputs_) {
      if (!slot.source->in_order) continue;
      auto* const start = reinterpret_cast<char*>(lane.host.get() + slot.offset);
      const std::size_t kept = slot.history.copy(start, slot.history.size());
      const std::int64_t end =
          chunk.own + slot.source->read(chunk.own * slot.inner,
                                        (chunk.end - chunk.own) * slot.inner, start + kept) /
                          slot.inner;
      if (end < chunk.end) sweep_.rows.end = chunk.end = end;
      const std::int64_t from = std::max(chunk.end - pass_.history, chunk.first);
      slot.history.assign(start + slot.bytes(from - chunk.first), slot.bytes(chunk.end - from));
    }
  }

  void load(const Slot& slot, const Chunk& chunk, const Lane& lane) const {
    const std::int64_t held = chunk.last - chunk.first;
    const std::int64_t rows = position(slot, chunk.last) - chunk.first;
    std::byte* const start = lane.host.get() + slot.offset;
    for (std::int64_t at = 0; at < slot.outer && !slot.source->in_order && !slot.pinned; ++at) {
      std::byte* const into = start + at * slot.bytes(held);
      slot.source->read((at * slot.cut.extent + chunk.first) * slot.inner, rows * slot.inner, into);
      std::memset(into + slot.bytes(rows), 0, slot.bytes(held - rows));
    }
    if (!on_gpu_) return;
    cuda::copy_to_device(*device_.context(), on_device(slot, lane),
                         slot.pinned ? slot.pinned + slot.bytes(chunk.first) : start,
                         slot.outer * slot.bytes(slot.pinned ? rows : held), lane.stream.get());
  }

  static std::byte* on_device(const Slot& slot, const Lane& lane) {
    return static_cast<std::byte*>(lane.on_device->data()) + slot.offset;
  }

  [[nodiscard]] View view_of(const Slot& slot, const Chunk& chunk, const Lane& lane,
                             bool gpu) const {
    View array = slot.layout;
    array.data = gpu ? on_device(slot, lane) : lane.host.get() + slot.offset;
    array.memory = gpu ? Memory::device : Memory::host;
    if (slot.cut.axis != uncut)
      array.shape[slot.cut.axis] = slot.cut.rate.positions_in(chunk.last - chunk.first);
    return array;
  }

  void compute(Chunk& chunk, int lane_index) {
    const Lane& lane = lanes_[lane_index];
    Pipeline& pipeline = pipelines_[on_gpu_ ? lane_index : 0];
    const auto uniforms = pass_.graph.parameters.end();
    pipeline.set(uniforms[-4].name, chunk.first);
    pipeline.set(uniforms[-3].name, chunk.own);
    pipeline.set(uniforms[-2].name, whole_multiple(chunk.end, chunking_.granule));
    pipeline.set(uniforms[-1].name, std::max<std::int64_t>(chunk.end - pass_.history, 0));
    std::vector<NamedView> inputs = given_;
    std::vector<NamedView> outputs;
    outputs.reserve(outputs_.size());
    for (const Slot& slot : inputs_)
      inputs.push_back({slot.name, view_of(slot, chunk, lane, on_gpu_)});
    for (const Slot& slot : outputs_)
      outputs.push_back({slot.name, view_of(slot, chunk, lane, on_gpu_)});
    pipeline.run_into(inputs, outputs, lane.stream.get());
    for (const std::size_t at : collected_)
      chunk.kept.push_back(pipeline.last_shape(outputs_[at].name));

    if (on_gpu_ && outputs_.size() > pass_.outputs.size()) {
      const Slot& first_part = outputs_[pass_.outputs.size()];
      cuda::copy_to_host(*device_.context(), lane.host.get() + first_part.offset,
                         on_device(first_part, lane), lane_bytes_ - first_part.offset,
                         lane.stream.get());
    }
    const auto gains = std::span(outputs_).last(pass_.carries.size());
    for (std::size_t at = 0; at < gains.size(); ++at) {
      combine(Prim::add, sweep_.totals[at].view(), view_of(gains[at], chunk, lane, false));
    }
  }

  void download_rows(const Chunk& chunk, const Lane& lane) const {
    for (const Slot& slot : std::span(outputs_).first(pass_.outputs.size())) {
      if (!slot.sink->write) continue;
      const auto [skipped, count] = own_span(slot, chunk);
      if (count == 0) continue;
      if (slot.pinned) {
        cuda::copy_to_host(*device_.context(), slot.pinned + slot.bytes(position(slot, chunk.own)),
                           on_device(slot, lane) + slot.bytes(skipped), slot.bytes(count),
                           lane.stream.get());
      } else {
        cuda::copy_to_host(*device_.context(), lane.host.get() + slot.offset, on_device(slot, lane),
                           bytes_of(view_of(slot, chunk, lane, true)), lane.stream.get());
      }
    }
    cuda::synchronize(*device_.context(), lane.stream.get());
  }

  void merge(const Chunk& chunk, const Lane& lane) const {
    auto slot = outputs_.begin() + std::ssize(pass_.outputs);
    auto kept = chunk.kept.begin();
    for (std::size_t at = 0; at < pass_.merges.size(); ++at) {
      const ExprNode& node = (*chunking_.typed.pool)[pass_.merges[at]];
      std::vector<View> parts(part_count(merged_statistic(node)));
      for (View& part : parts) part = view_of(*slot++, chunk, lane, false);
      if (chunking_.cuts[pass_.merges[at]].collected) parts[0].shape = *kept++;
      sweep_.mergers[at].add(parts);
    }
    sweep_.run.check_collected(pass_, sweep_.mergers);
    store(chunk, lane, true);
    std::int64_t bytes = 0;
    for (const Slot& input : inputs_) bytes += input.outer * input.bytes(chunk.end - chunk.own);
    sweep_.progress(chunk.end - sweep_.rows.begin, bytes);
  }

  void store(const Chunk& chunk, const Lane& lane, bool in_order) const {
    for (const Slot& slot : std::span(outputs_).first(pass_.outputs.size())) {
      if (!slot.sink->write || slot.sink->in_order != in_order || slot.pinned) continue;
      const std::int64_t held = slot.cut.rate.positions_in(chunk.last - chunk.first);
      const auto [skipped, count] = own_span(slot, chunk);
      for (std::int64_t at = 0; at < slot.outer && count > 0; ++at) {
        slot.sink->write((at * slot.cut.extent + position(slot, chunk.own)) * slot.inner,
                         count * slot.inner,
                         lane.host.get() + slot.offset + slot.bytes(at * held + skipped));
      }
    }
  }

  const Sweep& sweep_;
  const Chunking& chunking_;
  const ChunkPass& pass_;
  std::vector<Pipeline>& pipelines_;
  const Device& device_;
  const bool on_gpu_;
  std::vector<Lane>& lanes_;

  std::vector<NamedView> given_;  // the inputs that are the same for every chunk, and the totals
  std::vector<Array> resident_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<std::size_t> collected_;  // among `outputs_`
  std::size_t lane_bytes_ = 0;
  Crew crew_;
  std::atomic<std::int64_t> next_chunk_ = 0;
};

}  // namespace

void carry_out(const Sweep& sweep, std::vector<Lane>& lanes) { Sweeper(sweep, lanes).run(); }

}  // namespace perch::streaming
