#include "runtime/files/output_files.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/base/text.h"
#include "io/arrays/formats/module_writer.h"
#include "io/file/file_error.h"
#include "runtime/files/file_uses.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/settings.h"
#include "runtime/streaming/ranks.h"

namespace perch::files {
namespace {

FileSpec spec_of(const NamedFile& output,
                 const std::function<void(const std::string&)>& warn = {}) {
  if (output.file.empty()) fail(fmt::format("the file name for {} is empty", quote(output.name)));
  return parse_output_spec(output.file.native(), warn);
}

// Those of the names that are neither an output's nor an input's.
std::vector<std::string> names_of_columns(const Pipeline& pipeline,
                                          const std::vector<InputSource>& sources,
                                          const std::vector<std::string>& names) {
  std::set<std::string_view> others(names.begin(), names.end());
  for (const std::string& output : pipeline.output_names()) others.erase(output);
  for (const InputSource& source : sources) others.erase(source.input.name);
  // Writing a column in place of the node with its name would be a silent wrong answer.
  for (const Node& node : graph_of(pipeline).nodes) {
    if (!others.contains(node.name)) continue;
    fail(node.span, fmt::format("{} is a node, but not an output", quote(node.name)),
         "add it to the pipeline's outputs.");
  }
  std::vector<std::string> columns;
  std::ranges::copy_if(names, std::back_inserter(columns),
                       [&](const std::string& name) { return others.contains(name); });
  return columns;
}

// Only beside others may a name be a column's.
std::vector<NamedArray> arrays_to_write(const Pipeline& pipeline,
                                        const std::vector<InputSource>& sources,
                                        const std::vector<std::string>& names) {
  const bool takes_text = names.size() > 1;
  std::vector<std::string> missing = names_of_columns(pipeline, sources, names);
  TextColumns columns;
  for (const InputSource& source : sources) {
    if (!takes_text || source.bound || missing.empty()) continue;
    columns.merge(read_text_columns(source.spec, missing));
    std::erase_if(missing, [&](const std::string& name) { return columns.contains(name); });
  }
  if (!missing.empty()) {
    fail(fmt::format("the pipeline has no output {}{}", quote(missing[0]),
                     takes_text ? ", and no input's CSV file has such a column" : ""),
         suggest(missing[0], pipeline.output_names()));
  }
  std::vector<NamedArray> arrays;
  arrays.reserve(names.size());
  for (const std::string& name : names) arrays.push_back({.name = name, .text = columns[name]});
  return arrays;
}

}  // namespace

void check_output(const Pipeline& pipeline, const std::vector<InputSource>& sources,
                  const NamedFile& output, const std::function<void(const std::string&)>& warn) {
  static_cast<void>(spec_of(output, warn));
  const std::vector<std::string> names = split_list(output.name);
  if (names.size() == 1) arrays_to_write(pipeline, sources, names);
}

// A result takes the column names of the inputs that have its shape, if those agree.
std::vector<std::string> OutputFiles::labels_for(const Array& result,
                                                 const std::vector<NamedArray>& inputs) {
  std::vector<std::string> labels;
  for (const NamedArray& input : inputs) {
    // An input that is read in chunks has no values, and labels only if it has two axes.
    if (input.labels.empty() || (input.values && input.values.shape().size() != 2) ||
        result.shape().size() != 2 || std::ssize(input.labels) != result.shape()[1]) {
      continue;
    }
    if (!labels.empty() && labels != input.labels) return {};
    labels = input.labels;
  }
  return labels;
}

OutputFiles::OutputFiles(const Pipeline& pipeline, const std::vector<InputSource>& sources,
                         std::span<const NamedFile> outputs) {
  for (const NamedFile& output : outputs) {
    const FileSpec spec = spec_of(output);
    std::vector<NamedArray> arrays = arrays_to_write(pipeline, sources, split_list(output.name));
    if (spec.is_stack) check_stack_arrays(spec, arrays);
    if (spec.format != FileFormat::hdf5) {
      add(spec, std::move(arrays));
      continue;
    }
    for (const NamedArray& array : arrays) {
      add(with_dataset(spec, array.name, arrays.size() > 1), {array});
    }
  }
}

void OutputFiles::add(FileSpec spec, std::vector<NamedArray> arrays) {
  Destination added{std::move(spec), std::move(arrays)};
  for (const Destination& other : destinations_) {
    if (!other.file || added.spec.is_stack) continue;
    const bool is_direct = other.file->target().empty();
    if (!is_direct && added.spec.format != FileFormat::hdf5) continue;
    if (!is_same_destination(other.spec.path, added.spec.path)) continue;
    if (is_direct) {
      added.waits = true;
    } else if (other.spec.columns == added.spec.columns) {
      fail_in(added.spec.path, fmt::format("{} and {} would both be written to the dataset {}",
                                           quote(other.arrays[0].name), quote(added.arrays[0].name),
                                           added.spec.columns));
    } else {
      added.file = other.file;
    }
  }
  if (added.spec.is_stack) {
    added.frames = std::make_unique<FrameWriter>();
  } else if (!added.file) {
    added.file = std::make_shared<OutputFile>(added.spec.path);
  }
  destinations_.push_back(std::move(added));
}

void OutputFiles::settle_sample_rates(int input_rate,
                                      const std::function<void(const std::string&)>& warn) {
  for (Destination& to : destinations_) settle_sample_rate(to.spec, input_rate, warn);
}

bool OutputFiles::holds(const std::string& name) const {
  return std::any_of(destinations_.begin(), destinations_.end(),
                     [&](const Destination& each) { return each.holds(name); });
}

bool OutputFiles::copies_text() const {
  return std::any_of(destinations_.begin(), destinations_.end(), [](const Destination& each) {
    return std::any_of(each.arrays.begin(), each.arrays.end(),
                       [](const NamedArray& array) { return !array.text.empty(); });
  });
}

bool OutputFiles::has_image() const {
  return std::any_of(destinations_.begin(), destinations_.end(), [](const Destination& each) {
    const std::optional<FileFormat> format = each.spec.format;
    return format == FileFormat::png || format == FileFormat::jpeg || format == FileFormat::tiff;
  });
}

void OutputFiles::write(const Results& results, const std::vector<NamedArray>& inputs,
                        const std::function<void(const std::string&)>& warn) {
  for (Destination& destination : destinations_) {
    if (destination.streamed) continue;
    for (NamedArray& array : destination.arrays) {
      for (const NamedArray& input : inputs) {
        if (input.name == array.name) array.values = input.values;
      }
      for (const Results::Entry& result : results) {
        if (result.name == array.name) array.values = result.array.to_host();
      }
      array.labels = labels_for(array.values, inputs);
    }
    if (destination.spec.format == FileFormat::csv) {
      for (const TextKeys& keys : keys_)
        write_out_keys(keys, destination.spec.path, destination.arrays, warn);
    }
    if (destination.file) check_arrays(destination.spec, destination.arrays);
  }
  for (Destination& to : destinations_) {
    if (!to.streamed && to.file) write_arrays(*to.file, to.spec, to.arrays);
    if (!to.streamed && to.frames) {
      to.frames->write(to.spec, to.arrays[0].name, 0, to.arrays[0].values.view());
      to.frame_count = to.arrays[0].values.shape()[0];
    }
    if (to.frames) warn_of_other_frames(to.spec, to.frame_count, warn);
  }
}

void OutputFiles::commit(const Ranks& ranks) {
  streaming::all_or_none(ranks, [&] {
    for (const Destination& to : destinations_) {
      if (to.file && (ranks.rank == 0 || to.streamed)) to.file->close();
    }
  });
  // Each rank has its own frames.
  std::vector<OutputFile*> files;
  for (const Destination& to : destinations_) {
    if (to.frames) std::ranges::copy(to.frames->files(), std::back_inserter(files));
    if (to.file && ranks.rank == 0 && std::ranges::count(files, to.file.get()) == 0) {
      files.push_back(to.file.get());
    }
  }
  // The others wait, as one that left now would remove what is not yet renamed.
  streaming::all_or_none(ranks, [&] { OutputFile::commit(files); });
}

}  // namespace perch::files
