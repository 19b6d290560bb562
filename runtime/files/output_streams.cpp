// The part of OutputFiles that writes a chunk at a time.
#include <algorithm>

#include "io/arrays/formats/npy_header.h"
#include "planner/chunks/chunking.h"
#include "runtime/files/output_files.h"
#include "runtime/streaming/ranks.h"

namespace perch::files {
namespace {

// Past the end if `name` is not an output.
std::size_t output_index(const Chunking& chunking, const std::string& name) {
  const std::vector<Output>& outputs = chunking.graph.outputs;
  const auto is_it = [&](const Output& output) { return output.name == name; };
  return std::find_if(outputs.begin(), outputs.end(), is_it) - outputs.begin();
}

std::string header_for(const FileSpec& spec, const Expr& result, const Dims& shape,
                       bool open_ended) {
  if (spec.format != FileFormat::npy) return "";
  // The header is written again at an open end, so it has room for any shape.
  constexpr std::size_t roomy = 256;
  return npy_header_bytes(result.type(), shape, open_ended ? roomy : 0);
}

void add_sink(streaming::Sink& sink, streaming::Sink more) {
  if (sink.write) {
    more.in_order = more.in_order || sink.in_order;
    more.write = [a = sink.write, b = more.write](std::int64_t first, std::int64_t count,
                                                  const void* from) {
      a(first, count, from);
      b(first, count, from);
    };
  }
  sink = std::move(more);
}

}  // namespace

bool OutputFiles::Destination::holds(const std::string& name) const {
  return std::any_of(arrays.begin(), arrays.end(),
                     [&](const NamedArray& array) { return array.name == name; });
}

bool OutputFiles::can_stream(const std::string& name, const Chunking& chunking,
                             const Ranks& ranks) const {
  return std::all_of(destinations_.begin(), destinations_.end(), [&](const Destination& to) {
    if (!to.holds(name)) return true;
    const bool is_binary = to.spec.format == FileFormat::npy || to.spec.format == FileFormat::raw;
    if (is_binary ? to.arrays.size() > 1 : to.spec.format != FileFormat::csv) return false;
    const bool open_ended = chunking.request.open_ended;
    const bool seeks = is_binary && !to.file->target().empty();
    if (!seeks && (ranks.count > 1 || (open_ended && to.spec.format == FileFormat::npy)))
      return false;
    const Cut& own = chunking.of(chunking.typed.outputs[output_index(chunking, name)].expr);
    return std::all_of(to.arrays.begin(), to.arrays.end(), [&](const NamedArray& array) {
      const std::size_t output = output_index(chunking, array.name);
      if (output == chunking.typed.outputs.size()) return false;
      // The columns of a file stream together or not at all, so none may go elsewhere too.
      const auto takes_it = [&](const Destination& other) { return other.holds(array.name); };
      if (to.arrays.size() > 1 &&
          std::count_if(destinations_.begin(), destinations_.end(), takes_it) > 1) {
        return false;
      }
      const Cut& cut = chunking.of(chunking.typed.outputs[output].expr);
      return cut.is_cut_as(own) && (cut.axis == 0 || (seeks && !open_ended));
    });
  });
}

streaming::Sink OutputFiles::binary_sink(Destination& to, const Expr& result, bool open_ended,
                                         const Ranks& ranks) {
  OutputFile& file = *to.file;
  if (ranks.count > 1) {
    const std::string name = streaming::gather(ranks, ranks.rank == 0 ? file.share() : "")[0];
    to.shared = std::make_unique<NamedTemporary>(name);
    if (ranks.rank > 0) file.join(name);
  }
  const std::string header = header_for(to.spec, result, sample_of(result.shape()), open_ended);
  if (ranks.rank == 0) file.write(header);
  const bool in_order = file.target().empty();
  return {[&file, in_order, start = header.size(), element = size_of(result.type())](
              std::int64_t first, std::int64_t count, const void* from) {
            const std::string_view bytes(static_cast<const char*>(from), count * element);
            in_order ? file.write(bytes) : file.write_at(start + first * element, bytes);
          },
          in_order};
}

streaming::Sink OutputFiles::column_sink(Destination& to, NamedArray& column, const Expr& result,
                                         const std::vector<NamedArray>& inputs) {
  const View whole{.type = result.type(), .shape = sample_of(result.shape())};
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

std::vector<streaming::Sink> OutputFiles::start_streams(const Chunking& chunking,
                                                        const std::vector<bool>& kept,
                                                        const Ranks& ranks,
                                                        const std::vector<NamedArray>& inputs) {
  std::vector<streaming::Sink> sinks(kept.size());
  for (Destination& to : destinations_) {
    for (NamedArray& array : to.arrays) {
      const std::size_t output = output_index(chunking, array.name);
      if (output == kept.size() || kept[output]) continue;
      const Expr& result = chunking.typed.outputs[output].expr;
      if (chunking.of(result).axis == uncut) continue;
      to.streamed = true;
      add_sink(sinks[output], to.spec.format == FileFormat::csv
                                  ? column_sink(to, array, result, inputs)
                                  : binary_sink(to, result, chunking.request.open_ended, ranks));
    }
  }
  return sinks;
}

void OutputFiles::end_streams(const Chunking& chunking, std::int64_t rows) {
  for (Destination& to : destinations_) {
    if (!to.streamed || !chunking.request.open_ended || to.spec.format != FileFormat::npy) continue;
    const Expr& result = chunking.typed.outputs[output_index(chunking, to.arrays[0].name)].expr;
    Dims shape = sample_of(result.shape());
    shape[0] = chunking.position(rows, chunking.of(result));
    to.file->write_at(0, header_for(to.spec, result, shape, true));
  }
}

}  // namespace perch::files
