#include "io/arrays/array_file.h"

#include <algorithm>

#include "core/base/text.h"
#include "io/arrays/conversion.h"
#include "io/arrays/csv/reader.h"
#include "io/arrays/csv/writer.h"
#include "io/arrays/formats/cube.h"
#include "io/arrays/formats/module_reader.h"
#include "io/arrays/formats/module_writer.h"
#include "io/arrays/formats/npy.h"
#include "io/arrays/formats/png_file.h"
#include "io/arrays/formats/raw.h"
#include "io/arrays/frame_stack.h"
#include "io/arrays/setting_checks.h"
#include "io/file/file_error.h"
#include "io/file/output_file.h"

namespace perch {
namespace {

struct FileContents {
  TableData table;
  std::vector<std::string> labels;
  std::vector<std::string> keys{};
};

// Widening an image would leave its white at 255, which is never what was meant.
Array read_image(InputFile& file, FileFormat format, const FileSpec& spec,
                 const ReadOptions& options) {
  Array image = format == FileFormat::png
                    ? read_png(file, options)
                    : open_with_module(file, format, spec, options)->read_all();
  if (!options.normalize && options.type.value_or(image.type()) != image.type()) {
    fail_in(file.path(),
            fmt::format("the image has {} bits a sample, but the declared type is {}",
                        8 * size_of(image.type()), *options.type),
            fmt::format("declare it as {}, or as f32 with normalize = true for values from 0 to 1.",
                        image.type()));
  }
  return image;
}

FileContents read_contents(InputFile& file, const FileSpec& spec, ReadOptions options) {
  const FileFormat format = format_to_read(file, spec);
  if (format == FileFormat::csv && spec.csv.key == true && options.rounds_unasked() &&
      !options.is_table) {
    options.type = Type::i32;
  }
  if (format == FileFormat::csv && options.keeps_digits && !options.type && !options.normalize) {
    options.type = Type::f64;
  }
  check_settings_to_read(spec, format, options);
  FileContents contents;
  switch (format) {
    case FileFormat::npy: contents.table.values = read_npy(file, options); break;
    case FileFormat::raw:
      skip_raw_offset(file, spec);
      contents.table.values = read_raw(file, spec, options);
      break;
    case FileFormat::png:
    case FileFormat::jpeg: contents.table.values = read_image(file, format, spec, options); break;
    case FileFormat::tiff:
    case FileFormat::hdf5:
    case FileFormat::wav:
      contents.table.values = open_with_module(file, format, spec, options)->read_all();
      break;
    case FileFormat::cube: contents.table = read_cube(file, options, spec.encoding); break;
    case FileFormat::csv: {
      LabelledArray columns = csv::read_numbers(file, spec, options);
      contents = {{.values = columns.values, .rounding = columns.rounding},
                  std::move(columns.labels),
                  std::move(columns.keys)};
    }
  }
  if (options.is_f32_by_default && contents.table.values.type() == Type::f64) {
    for (const double entry : contents.table.values.to_vector<double>())
      contents.table.rounding = std::max(contents.table.rounding, rounding_to_f32(entry));
  }
  contents.table.values = to_declared_type(contents.table.values, options, spec.path);
  return contents;
}

FileContents read_contents(std::string_view text, const ReadOptions& options) {
  const FileSpec spec = parse_file_spec(text);
  if (spec.is_stack) return {{.values = open_frame_stack(spec, options)->read_all()}};
  InputFile file(spec.path);
  return read_contents(file, spec, options);
}

}  // namespace

FileFormat format_to_read(InputFile& file, const FileSpec& spec) {
  if (spec.format == FileFormat::raw) return FileFormat::raw;
  const std::optional<FileFormat> marked = format_of_mark(file.peek(format_mark_bytes));
  if (marked && !(has_module(marked) && spec.format == FileFormat::csv)) return *marked;
  return spec.format.value_or(FileFormat::csv);
}

LabelledArray read_labelled(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  FileContents contents = read_contents(file, spec, options);
  return {contents.table.values, std::move(contents.labels), {}, std::move(contents.keys)};
}

TableData read_table(std::string_view spec, const ReadOptions& options) {
  ReadOptions of_table = options;
  of_table.is_table = true;
  TableData table = read_contents(spec, of_table).table;
  if (const std::string path = parse_file_spec(spec).path; !is_device_or_pipe(path)) {
    table.file = absolute_path(path);
  }
  return table;
}

LabelledArray read_labelled(std::string_view spec, const ReadOptions& options) {
  FileContents contents = read_contents(spec, options);
  return {contents.table.values, std::move(contents.labels)};
}

TextColumns read_text_columns(std::string_view spec, std::span<const std::string> names) {
  const FileSpec parsed = parse_file_spec(spec);
  if (parsed.is_stack || is_device_or_pipe(parsed.path)) return {};
  InputFile file(parsed.path);
  if (format_to_read(file, parsed) != FileFormat::csv) return {};
  return csv::read_text_columns(file, parsed, names);
}

FileSpec parse_output_spec(std::string_view spec,
                           const std::function<void(const std::string&)>& warn) {
  FileSpec result = parse_file_spec(spec);
  if (!result.format && is_device_or_pipe(result.path)) result.format = FileFormat::csv;
  if (!result.format) {
    fail_in(result.path, "the file's name does not say which format to write",
            "end it in .npy, .raw, .csv, .tsv, .png, .jpg, .tif, .h5, .wav or .cube, or add a "
            "setting such as :format=npy.");
  }
  check_settings_to_write(result, warn);
  CsvSettings& csv = result.csv;
  if (csv.delimiter == 0) csv.delimiter = lower_case(result.path).ends_with(".tsv") ? '\t' : ',';
  return result;
}

void settle_sample_rate(FileSpec& spec, int input_rate,
                        const std::function<void(const std::string&)>& warn) {
  if (spec.format != FileFormat::wav || spec.sample_rate) return;
  spec.sample_rate = input_rate > 0 ? input_rate : default_sample_rate;
  if (input_rate > 0) return;
  warn_about({.warn = warn}, spec.path,
             fmt::format("no one rate is known, so it gets {} samples a second; a setting such as "
                         ":rate=48000 gives another",
                         default_sample_rate));
}

void check_stack_arrays(const FileSpec& spec, const std::vector<NamedArray>& arrays) {
  if (arrays.size() != 1) fail_in(spec.path, "a stack of frames can hold only one result");
}

void check_arrays(const FileSpec& spec, const std::vector<NamedArray>& arrays) {
  if (spec.format == FileFormat::csv) return csv::check_arrays(spec.path, arrays);
  for (const NamedArray& array : arrays) {
    if (!array.values) fail_in(spec.path, "only a CSV file can hold a column of text");
    if (arrays.size() > 1 && spec.format != FileFormat::hdf5) {
      fail_in(spec.path, "only a CSV file or an HDF5 file can hold several results");
    }
    if (has_module(spec.format)) check_module_array(spec, array.name, array.values.view());
  }
  if (spec.format == FileFormat::npy)
    check_npy_type(spec.path, arrays[0].name, arrays[0].values.type());
  if (spec.format == FileFormat::png) check_png_array(spec.path, arrays[0].name, arrays[0].values);
  if (spec.format == FileFormat::cube)
    check_cube_array(spec.path, arrays[0].name, arrays[0].values);
}

void write_arrays(OutputFile& file, const FileSpec& spec, const std::vector<NamedArray>& arrays) {
  switch (spec.format.value_or(FileFormat::csv)) {
    case FileFormat::npy: return write_npy(file, arrays[0].values);
    case FileFormat::raw:
      return encode_elements(spec, arrays[0].values.type(), arrays[0].values.view().data,
                             arrays[0].values.size(),
                             [&](std::int64_t, std::string_view bytes) { file.write(bytes); });
    case FileFormat::tiff:
    case FileFormat::jpeg:
    case FileFormat::hdf5:
    case FileFormat::wav:
      for (const NamedArray& array : arrays) {
        write_with_module(file, with_dataset(spec, array.name, arrays.size() > 1),
                          array.values.view());
      }
      return;
    case FileFormat::png: return write_png(file, arrays[0].values);
    case FileFormat::cube: return write_cube(file, arrays[0].values);
    case FileFormat::csv:
      if (spec.csv.header != 0) csv::write_header(file, arrays, spec.csv.delimiter);
      return csv::write_rows(file, arrays, spec.csv.delimiter);
  }
}

}  // namespace perch
