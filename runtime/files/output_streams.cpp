// The part of OutputFiles that writes a chunk at a time.
#include <algorithm>

#include "io/arrays/formats/npy_header.h"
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
    const bool is_binary = to.spec.format == FileFormat::npy || to.spec.format == FileFormat::raw;
    if (is_binary ? to.arrays.size() > 1 : to.spec.format != FileFormat::csv) return false;
    const bool open_ended = chunks.rows.open_ended;
    const bool seeks = is_binary && !to.file->target().empty();
    if (!seeks && (ranks.count > 1 || (open_ended && to.spec.format == FileFormat::npy)))
      return false;
    const CutAxis& own = chunks.outputs[output_index(chunks, name)].cut;
    return std::all_of(to.arrays.begin(), to.arrays.end(), [&](const NamedArray& array) {
      const std::size_t output = output_index(chunks, array.name);
      if (output == chunks.outputs.size()) return false;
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
  std::string shared_name;
  streaming::all_or_none(ranks, [&] {
    if (ranks.rank > 0) return;
    file.write(header);
    if (ranks.count > 1) shared_name = file.share();
  });
  shared_name = streaming::gather(ranks, shared_name)[0];
  streaming::all_or_none(ranks, [&] {
    if (ranks.rank > 0) file.join(shared_name);
  });
  const bool in_order = file.target().empty();
  return {[&file, in_order, start = header.size(), element = size_of(result.type)](
              std::int64_t first, std::int64_t count, const void* from) {
            const std::string_view bytes(static_cast<const char*>(from), count * element);
            in_order ? file.write(bytes) : file.write_at(start + first * element, bytes);
          },
          in_order};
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
      add_writer(writers[output], to.spec.format == FileFormat::csv
                                      ? column_writer(to, array, result, inputs)
                                      : binary_writer(to, result, chunks.rows.open_ended, ranks));
    }
  }
  return writers;
}

void OutputFiles::end_streams(const ChunkPlan& chunks, std::int64_t rows) {
  for (Destination& to : destinations_) {
    if (!to.streamed || !chunks.rows.open_ended || to.spec.format != FileFormat::npy) continue;
    const CutPort& result = chunks.outputs[output_index(chunks, to.arrays[0].name)];
    Dims shape = result.shape;
    shape[0] = chunks.rows.position(rows, result.cut);
    to.file->write_at(0, header_for(to.spec, result, shape, true));
  }
}

}  // namespace perch::files
