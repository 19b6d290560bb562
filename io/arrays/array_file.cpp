#include "io/arrays/array_file.h"

#include <algorithm>

#include "core/base/text.h"
#include "io/arrays/conversion.h"
#include "io/arrays/csv/reader.h"
#include "io/arrays/csv/writer.h"
#include "io/arrays/formats/cube.h"
#include "io/arrays/formats/npy.h"
#include "io/arrays/formats/png_file.h"
#include "io/arrays/formats/raw.h"
#include "io/file/file_error.h"
#include "io/file/output_file.h"

namespace perch {
namespace {

struct FileContents {
  TableData table;
  std::vector<std::string> labels;
};

// Widening an image would leave its white at 255, which is never what was meant.
Array read_image(InputFile& file, const ReadOptions& options) {
  Array image = read_png(file, options);
  if (!options.normalize && options.type.value_or(image.type()) != image.type()) {
    fail_in(file.path(),
            fmt::format("the image has {} bits a sample, but the declared type is {}",
                        8 * size_of(image.type()), *options.type),
            fmt::format("declare it as {}, or as f32 with normalize = true for values from 0 to 1.",
                        image.type()));
  }
  return image;
}

FileContents read_contents(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  const FileFormat format = format_to_read(file, spec);
  check_settings_to_read(spec, format, options);
  FileContents contents;
  switch (format) {
    case FileFormat::npy: contents.table.values = read_npy(file, options); break;
    case FileFormat::raw: contents.table.values = read_raw(file, spec, options); break;
    case FileFormat::png: contents.table.values = read_image(file, options); break;
    case FileFormat::cube: contents.table = read_cube(file, options, spec.encoding); break;
    case FileFormat::csv: {
      LabelledArray columns = csv::read_numbers(file, spec, options);
      contents = {{.values = columns.values, .rounding = columns.rounding},
                  std::move(columns.labels)};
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
  InputFile file(spec.path);
  return read_contents(file, spec, options);
}

}  // namespace

FileFormat format_to_read(InputFile& file, const FileSpec& spec) {
  if (spec.format == FileFormat::raw) return FileFormat::raw;
  if (file.peek(npy_magic.size()) == npy_magic) return FileFormat::npy;
  if (file.peek(png_magic.size()) == png_magic) return FileFormat::png;
  return spec.format.value_or(FileFormat::csv);
}

LabelledArray read_labelled(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  FileContents contents = read_contents(file, spec, options);
  return {contents.table.values, std::move(contents.labels)};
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
  if (is_device_or_pipe(parsed.path)) return {};
  InputFile file(parsed.path);
  if (format_to_read(file, parsed) != FileFormat::csv) return {};
  return csv::read_text_columns(file, parsed, names);
}

FileSpec parse_output_spec(std::string_view spec,
                           const std::function<void(const std::string&)>& warn) {
  FileSpec result = parse_file_spec(spec);
  if (!result.format && is_device_or_pipe(result.path)) result.format = FileFormat::csv;
  if (!result.format) {
    fail_in(
        result.path, "the file's name does not say which format to write",
        "end it in .npy, .raw, .csv, .tsv, .png or .cube, or add a setting such as :format=npy.");
  }
  check_settings_to_write(result, warn);
  CsvSettings& csv = result.csv;
  if (csv.delimiter == 0) csv.delimiter = lower_case(result.path).ends_with(".tsv") ? '\t' : ',';
  return result;
}

void check_arrays(const FileSpec& spec, const std::vector<NamedArray>& arrays) {
  if (spec.format == FileFormat::csv) return csv::check_arrays(spec.path, arrays);
  if (arrays.size() != 1 || !arrays[0].values) {
    fail_in(spec.path, "only a CSV file can hold several results, or a column of text");
  }
  if (spec.format == FileFormat::png) check_png_array(spec.path, arrays[0].name, arrays[0].values);
  if (spec.format == FileFormat::cube)
    check_cube_array(spec.path, arrays[0].name, arrays[0].values);
}

void write_arrays(OutputFile& file, const FileSpec& spec, const std::vector<NamedArray>& arrays) {
  switch (spec.format.value_or(FileFormat::csv)) {
    case FileFormat::npy: return write_npy(file, arrays[0].values);
    case FileFormat::raw: return write_elements(file, arrays[0].values);
    case FileFormat::png: return write_png(file, arrays[0].values);
    case FileFormat::cube: return write_cube(file, arrays[0].values);
    case FileFormat::csv:
      if (spec.csv.header != 0) csv::write_header(file, arrays, spec.csv.delimiter);
      return csv::write_rows(file, arrays, spec.csv.delimiter);
  }
}

}  // namespace perch
