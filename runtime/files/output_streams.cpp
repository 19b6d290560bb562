// The part of OutputFiles that writes a chunk at a time.
#include <unistd.h>

#include <algorithm>

#include "io/arrays/formats/module_writer.h"
#include "io/arrays/formats/npy_header.h"
#include "io/arrays/formats/raw.h"
#include "io/file/file_error.h"
#include "planner/plan/chunk_plan.h"
#include "runtime/files/output_files.h"
#include "runtime/streaming/ranks.h"

namespace perch::files {
namespace {

// Past the end if `name` is not an output.
std::size_t output_index(const ChunkPlan& chunks, const std::string& name) {
  return std::ranges::find(chunks.outputs, name, &CutPort::name) - chunks.outputs.begin();
}

std::string header_for(const FileSpec& spec, const CutPort& result, const Dims& shape,
                       bool open_ended) {
  if (spec.format != FileFormat::npy) return "";
  check_npy_type(spec.path, result.name, result.type);
  // The header is written again at an open end, so it has room for any shape.
  constexpr std::size_t roomy = 256;
  return npy_header_bytes(result.type, shape, open_ended ? roomy : 0);
}

void add_writer(streaming::ElementWriter& writer, streaming::ElementWriter more) {
  if (writer.write) {
    more.in_order = more.in_order || writer.in_order;
    more.write = [a = writer.write, b = more.write](std::int64_t first, std::int64_t count,
                                                    const void* from) {
      a(first, count, from);
      b(first, count, from);
    };
  }
  writer = std::move(more);
}

// The first rank calls `begin`, and the others then write into its file.
void begin_together(OutputFile& file, const Ranks& ranks, const std::function<void()>& begin) {
  std::string shared_name;
  streaming::all_or_none(ranks, [&] {
    if (ranks.rank > 0) return;
    begin();
    if (ranks.count > 1) shared_name = file.share();
  });
  shared_name = streaming::gather(ranks, shared_name)[0];
  streaming::all_or_none(ranks, [&] {
    if (ranks.rank > 0) file.join(shared_name);
  });
}

void copy_spool(const OutputFile& spool, const View& array, LaidOutArray& room) {
  const Array block(array.type, {1 << 18});
  const std::size_t element = size_of(array.type);
  for (std::int64_t first = 0; first < array.size(); first += block.size()) {
    const std::int64_t count = std::min(block.size(), array.size() - first);
    const auto bytes = static_cast<ssize_t>(count * element);
    if (::pread(spool.descriptor(), block.view().data, bytes,
                static_cast<off_t>(first * element)) != bytes) {
      fail_errno(spool.path(), "write the file");
    }
    room.write(first, count, block.view().data);
  }
}

}  // namespace

bool OutputFiles::Destination::holds(const std::string& name) const {
  return std::any_of(arrays.begin(), arrays.end(),
                     [&](const NamedArray& array) { return array.name == name; });
}

bool OutputFiles::waits(const std::string& name) const {
  return std::any_of(destinations_.begin(), destinations_.end(),
                     [&](const Destination& to) { return to.waits && to.holds(name); });
}

bool OutputFiles::can_stream(const std::string& name, const ChunkPlan& chunks,
                             const Ranks& ranks) const {
  return std::all_of(destinations_.begin(), destinations_.end(), [&](const Destination& to) {
    if (!to.holds(name)) return true;
    if (to.waits) return false;
    const CutAxis& own = chunks.outputs[output_index(chunks, name)].cut;
    if (to.frames) return own.axis == 0;
    const bool has_shape = to.spec.format == FileFormat::npy ||
                           (has_module(to.spec.format) && to.spec.format != FileFormat::jpeg);
    const bool is_binary = has_shape || to.spec.format == FileFormat::raw;
    if (is_binary ? to.arrays.size() > 1 : to.spec.format != FileFormat::csv) return false;
    const bool open_ended = chunks.rows.open_ended;
    const bool seeks = is_binary && !to.file->target().empty();
    if (!seeks && (ranks.count > 1 || (open_ended && has_shape))) return false;
    return std::all_of(to.arrays.begin(), to.arrays.end(), [&](const NamedArray& array) {
      const std::size_t output = output_index(chunks, array.name);
      if (output == chunks.outputs.size()) return false;
      if (!is_binary && std::ranges::count(keys_, array.name, &TextKeys::input) > 0) return false;
      // The columns of a file stream together or not at all, so none may go elsewhere too.
      const auto takes_it = [&](const Destination& other) { return other.holds(array.name); };
      if (to.arrays.size() > 1 &&
          std::count_if(destinations_.begin(), destinations_.end(), takes_it) > 1) {
        return false;
      }
      const CutAxis& cut = chunks.outputs[output].cut;
      return cut.is_cut_as(own) && (cut.axis == 0 || (seeks && !open_ended));
    });
  });
}

streaming::ElementWriter OutputFiles::binary_writer(Destination& to, const CutPort& result,
                                                    bool open_ended, const Ranks& ranks) {
  OutputFile& file = *to.file;
  const std::string header = header_for(to.spec, result, result.shape, open_ended);
  begin_together(file, ranks, [&] { file.write(header); });
  const bool in_order = file.target().empty();
  return {[&to, in_order, start = header.size(), type = result.type](
              std::int64_t first, std::int64_t count, const void* from) {
            encode_elements(to.spec, type, from, count, [&](auto offset, std::string_view bytes) {
              in_order ? to.file->write(bytes)
                       : to.file->write_at(start + first * size_of(type) + offset, bytes);
            });
          },
          in_order};
}

streaming::ElementWriter OutputFiles::module_writer(Destination& to, const CutPort& result,
                                                    bool open_ended, const Ranks& ranks) {
  View array{.type = result.type, .shape = result.shape};
  if (open_ended) {
    array.shape[0] = 1;
    check_module_array(to.spec, result.name, array);
    to.spool = std::make_unique<OutputFile>(to.spec.path);
    return {[&to, element = size_of(result.type)](auto first, auto count, const void* from) {
      to.spool->write_at(first * element, {static_cast<const char*>(from), count * element});
    }};
  }
  std::shared_ptr<LaidOutArray> room;
  begin_together(*to.file, ranks, [&] {
    check_module_array(to.spec, result.name, array);
    room = std::make_shared<LaidOutArray>(*to.file, to.spec, array);
  });
  const std::string start = streaming::gather(ranks, room ? std::to_string(room->start()) : "")[0];
  if (!room) room = std::make_shared<LaidOutArray>(*to.file, to.spec, array, std::stoll(start));
  return {[room](auto first, auto count, const void* from) { room->write(first, count, from); },
          to.file->target().empty()};
}

streaming::ElementWriter OutputFiles::frame_writer(Destination& to, const CutPort& result) {
  to.frame_count = result.shape[0];
  View frame{.type = result.type, .shape = result.shape};
  frame.shape[0] = 1;
  return {[&to, frame](std::int64_t first, std::int64_t count, const void* from) {
    if (count == 0) return;
    View frames = frame;
    frames.data = const_cast<void*>(from);
    frames.shape[0] = count / frame.size();
    to.frames->write(to.spec, to.arrays[0].name, first / frame.size(), frames);
  }};
}

streaming::ElementWriter OutputFiles::column_writer(Destination& to, NamedArray& column,
                                                    const CutPort& result,
                                                    const std::vector<NamedArray>& inputs) {
  const View whole{.type = result.type, .shape = result.shape};
  return {[&to, &column, &inputs, whole](std::int64_t first, std::int64_t count, const void* from) {
            View rows = whole;
            rows.data = const_cast<void*>(from);
            rows.shape[0] = 1;
            rows.shape[0] = count / std::max<std::int64_t>(rows.size(), 1);
            column.values = Array::copy_of(rows);
            column.labels = labels_for(column.values, inputs);
            const auto is_missing = [](const NamedArray& array) { return !array.values; };
            if (std::any_of(to.arrays.begin(), to.arrays.end(), is_missing)) return;
            check_arrays(to.spec, to.arrays);
            if (first > 0) to.spec.csv.header = 0;
            write_arrays(*to.file, to.spec, to.arrays);
            for (NamedArray& array : to.arrays) array.values = {};
          },
          true};
}

std::vector<streaming::ElementWriter> OutputFiles::start_streams(
    const ChunkPlan& chunks, const std::vector<bool>& kept, const Ranks& ranks,
    const std::vector<NamedArray>& inputs) {
  std::vector<streaming::ElementWriter> writers(kept.size());
  for (Destination& to : destinations_) {
    for (NamedArray& array : to.arrays) {
      const std::size_t output = output_index(chunks, array.name);
      if (output == kept.size() || kept[output]) continue;
      const CutPort& result = chunks.outputs[output];
      if (!result.is_cut()) continue;
      to.streamed = true;
      const bool open_ended = chunks.rows.open_ended;
      add_writer(writers[output],
                 to.frames                           ? frame_writer(to, result)
                 : to.spec.format == FileFormat::csv ? column_writer(to, array, result, inputs)
                 : has_module(to.spec.format)        ? module_writer(to, result, open_ended, ranks)
                                              : binary_writer(to, result, open_ended, ranks));
    }
  }
  return writers;
}

void OutputFiles::end_streams(const ChunkPlan& chunks, std::int64_t rows) {
  for (Destination& to : destinations_) {
    if (!to.streamed || !chunks.rows.open_ended) continue;
    const CutPort& result = chunks.outputs[output_index(chunks, to.arrays[0].name)];
    Dims shape = result.shape;
    shape[0] = chunks.rows.position(rows, result.cut);
    if (to.frames) {
      to.frame_count = shape[0];
    } else if (to.spool) {
      const View array{.type = result.type, .shape = shape};
      check_module_array(to.spec, result.name, array);
      LaidOutArray room(*to.file, to.spec, array);
      copy_spool(*to.spool, array, room);
    } else if (to.spec.format == FileFormat::npy) {
      to.file->write_at(0, header_for(to.spec, result, shape, true));
    }
  }
}

}  // namespace perch::files
