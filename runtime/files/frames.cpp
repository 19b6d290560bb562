#include "runtime/files/frames.h"

#include <algorithm>
#include <utility>

#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "planner/plan/chunk_plan.h"
#include "runtime/streaming/spare_memory.h"

namespace perch::files {
namespace {

using streaming::bytes_of;

// Short frames of a file are read this many bytes at a time.
constexpr std::int64_t block_bytes = 1 << 18;
// An output that may be left out is, past this size.
constexpr std::int64_t most_optional_bytes = 16 << 20;

Dims with_frames(std::int64_t count, const Dims& frame) {
  Dims shape{count};
  for (const std::int64_t extent : frame) shape.push_back(extent);
  return shape;
}

// Gives one input's frames, in order.
class FrameReader {
 public:
  FrameReader(ArrayReader& reader, const Input& input)
      : reader_(reader),
        count_(declared_shape_of(reader, input)[0]),
        frame_{.type = reader.type(), .shape = frame_shape(declared_shape_of(reader, input))},
        block_(reader.held().values) {
    if (block_) {
      end_ = count_;
      return;
    }
    if (!reader.in_order())
      at_once_ = block_bytes / std::max<std::int64_t>(bytes_of(frame_), 1) + 1;
    block_ = Array(frame_.type, with_frames(count_ == 0 ? 0 : at_once_, frame_.shape));
  }

  // Negative for a pipe that does not say.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const View& frame() const { return frame_; }

  // Makes `frame` that one, unless the input ends before it.
  [[nodiscard]] bool advance_to(std::int64_t index) {
    if (index == count_) return false;
    auto* const block = static_cast<std::byte*>(block_.view().data);
    if (index == end_) {
      const std::int64_t frames = count_ < 0 ? 1 : std::min(at_once_, count_ - index);
      const std::int64_t size = frame_.size();
      if (reader_.read(index * size, frames * size, block) == 0 && count_ < 0) return false;
      first_ = index;
      end_ = index + frames;
    }
    frame_.data = block + (index - first_) * bytes_of(frame_);
    return true;
  }

 private:
  ArrayReader& reader_;
  std::int64_t count_;
  View frame_;
  Array block_;  // holds the frames [first_, end_)
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::int64_t at_once_ = 1;
};

class FrameLoop {
 public:
  FrameLoop(Job& job, Pipeline& pipeline, std::vector<NamedArray>& inputs)
      : job_(job), pipeline_(pipeline), inputs_(inputs) {}

  [[nodiscard]] Results run() {
    pipeline_.reset();
    open_inputs();
    bool has_frame = read_frame();
    make_outputs();
    for (; has_frame; has_frame = read_frame()) {
      pipeline_.run_into(frames_, results_);
      if (done_ == 0) open_outputs();
      for (std::size_t output = 0; output < outputs_.size(); ++output) write_frame(output);
      ++done_;
      report_progress();
    }
    job_.outputs.end_streams(layout_, done_);
    std::vector<Results::Entry> entries;
    for (Output& output : outputs_) {
      if (!output.is_gathered) continue;
      std::vector<std::byte> bytes = std::move(output.gathered);
      const View all{bytes.data(), output.frame.type, with_frames(done_, output.frame.shape)};
      entries.push_back({output.name, Array::copy_of(all)});
    }
    return Results(std::move(entries));
  }

 private:
  struct Output {
    std::string name;
    Array room;  // for the longest that one frame can be
    View frame;
    bool is_gathered = true;  // in memory, rather than written as it comes, or dropped
    std::vector<std::byte> gathered{};
  };

  void open_inputs() {
    for (std::size_t at = 0; at < job_.sources.size(); ++at) {
      const InputSource& source = job_.sources[at];
      ArrayReader& reader = *job_.readers[at];
      const bool is_whole = !job_.has_frames(source) || job_.passes_through(source);
      inputs_.push_back(is_whole ? read_input(source, reader) : NamedArray{source.input.name});
      if (!job_.has_frames(source)) {
        pipeline_.bind(source.input.name, inputs_.back().values.view());
        continue;
      }
      if (declared_shape_of(reader, source.input).size() == 2) {
        inputs_.back().labels = reader.held().labels;
      }
      frames_.push_back({source.input.name, readers_.emplace_back(reader, source.input).frame()});
    }
    layout_.rows.count = job_.runs();
    layout_.rows.open_ended =
        std::ranges::all_of(readers_, [](const FrameReader& each) { return each.count() < 0; });
    for (const FrameReader& reader : readers_) {
      if (reader.count() >= 0 && reader.count() != layout_.rows.count) refuse_uneven_inputs();
    }
  }

  [[noreturn]] void refuse_uneven_inputs() const {
    std::vector<std::string> counts;
    for (std::size_t at = 0; at < readers_.size(); ++at) {
      const std::int64_t count = readers_[at].count();
      counts.push_back(fmt::format("{} {}", quote(frames_[at].name),
                                   count < 0 ? "is a pipe" : fmt::format("has {}", count)));
    }
    fail("the inputs do not have as many frames each: " + join(counts, ", "));
  }

  [[nodiscard]] bool read_frame() {
    check_for_stop();
    std::size_t found = 0;
    for (std::size_t at = 0; at < readers_.size(); ++at) {
      if (readers_[at].advance_to(done_)) ++found;
      frames_[at].view = readers_[at].frame();
    }
    if (found > 0 && found < readers_.size()) refuse_uneven_inputs();
    return found > 0;
  }

  void make_outputs() {
    for (const Description& output : pipeline_.outputs(frames_)) {
      const Array room(output.type, output.shape.value());
      outputs_.push_back({output.name, room, room.view()});
    }
    for (const Output& output : outputs_) results_.push_back({output.name, output.room.view()});
  }

  // After the first run, which tells the lengths that depend on the data.
  void open_outputs() {
    const std::int64_t count = layout_.rows.count;
    for (Output& output : outputs_) {
      output.frame.shape = pipeline_.last_shape(output.name);
      layout_.outputs.push_back({output.name, output.frame.type,
                                 with_frames(count, output.frame.shape), CutAxis{0, count}});
    }
    const JobSettings& settings = job_.settings;
    // What is gathered is held twice at the end.
    room_ = (settings.memory > 0 ? settings.memory
                                 : streaming::spare_host_memory() / settings.sharers) /
            2;
    std::vector<bool> kept;
    for (Output& output : outputs_) {
      output.is_gathered =
          !job_.outputs.holds(output.name) || !job_.outputs.can_stream(output.name, layout_, {});
      kept.push_back(output.is_gathered);
      if (output.is_gathered && !layout_.rows.open_ended) claim_room(output, count);
    }
    writers_ = job_.outputs.start_streams(layout_, kept, {}, inputs_);
  }

  // For so many more frames. Drops the output, or throws, if there is too little.
  void claim_room(Output& output, std::int64_t frames) {
    const bool has_file = job_.outputs.holds(output.name);
    const bool is_optional = !has_file && job_.settings.skip_large_results;
    const std::int64_t most =
        is_optional ? std::min(room_, most_optional_bytes - std::ssize(output.gathered)) : room_;
    if (bytes_of(output.frame) <= most / frames) {
      room_ -= bytes_of(output.frame) * frames;
      return;
    }
    if (!is_optional) {
      fail(fmt::format("the frames of {} must all be held to be {}, and there is too little memory",
                       quote(output.name), has_file ? "written so" : "printed or returned"),
           "write it to a .npy file, or raw to a pipe of its own.");
    }
    room_ += std::ssize(output.gathered);
    output.is_gathered = false;
    output.gathered = std::vector<std::byte>();
  }

  void write_frame(std::size_t at) {
    Output& output = outputs_[at];
    const View& frame = output.frame;
    if (const Dims shape = pipeline_.last_shape(output.name); shape != frame.shape) {
      fail(fmt::format("{} has the shape {} in frame {}, but {} in those before it",
                       quote(output.name), shape, done_, frame.shape),
           "the frames of an output form one array, so give it a fixed length.");
    }
    if (writers_[at].write) writers_[at].write(done_ * frame.size(), frame.size(), frame.data);
    if (output.is_gathered && layout_.rows.open_ended) claim_room(output, 1);
    if (!output.is_gathered) return;
    const auto* bytes = static_cast<const std::byte*>(frame.data);
    output.gathered.insert(output.gathered.end(), bytes, bytes + bytes_of(frame));
  }

  void report_progress() const {
    std::int64_t bytes = 0;
    for (const NamedView& frame : frames_) bytes += bytes_of(frame.view);
    const double share = static_cast<double>(done_) / static_cast<double>(layout_.rows.count);
    job_.settings.on_progress(layout_.rows.open_ended ? std::nullopt : std::optional(share), bytes);
  }

  Job& job_;
  Pipeline& pipeline_;
  std::vector<NamedArray>& inputs_;
  std::vector<FrameReader> readers_;
  std::vector<NamedView> frames_;  // by reader
  std::vector<Output> outputs_;
  std::vector<NamedView> results_;  // by output
  std::vector<streaming::ElementWriter> writers_;
  ChunkPlan layout_;  // to the files, a frame is a chunk of one row
  std::int64_t room_ = 0;
  std::int64_t done_ = 0;
};

}  // namespace

Dims frame_shape(const Dims& whole) { return Dims(std::span(whole.begin() + 1, whole.end())); }

Results run_frames(Job& job, Pipeline& pipeline, std::vector<NamedArray>& inputs) {
  return FrameLoop(job, pipeline, inputs).run();
}

}  // namespace perch::files
