#include "io/arrays/setting_checks.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/output_file.h"

namespace perch {
namespace {

std::string_view name_of(FileFormat format) { return info_of(format).phrase; }

// Rather than a setting that does not exist. A name may have a "=" only if it begins as a path
// does.
bool names_a_dataset(const FileSpec& spec, FileFormat format) {
  const std::string_view last = std::string_view(spec.columns).substr(spec.columns.rfind(':') + 1);
  return format == FileFormat::hdf5 &&
         (last.starts_with('/') || last.find('=') == std::string_view::npos);
}

void warn_of_unused_settings(const FileSpec& spec, FileFormat format, bool writes,
                             const ReadOptions& options) {
  const bool is_csv = format == FileFormat::csv;
  const CsvSettings csv = is_csv ? CsvSettings() : spec.csv;
  const bool has_encoding = !spec.encoding.empty() && !is_csv && format != FileFormat::cube;
  const bool is_sound = format == FileFormat::wav;
  const bool is_photo = format == FileFormat::jpeg;
  for (const auto& [key, is_given] : {std::pair("delimiter", csv.delimiter != 0),
                                      {"decimal", csv.decimal != 0},
                                      {"skip", csv.skip.has_value()},
                                      {"header", csv.header.has_value()},
                                      {"footer", csv.footer.has_value()},
                                      {"key", csv.key.has_value()},
                                      {"encoding", has_encoding},
                                      {"rate", spec.sample_rate && !(writes && is_sound)},
                                      {"quality", spec.quality && !(writes && is_photo)}}) {
    if (!is_given) continue;
    warn_about(options, spec.path,
               fmt::format("the setting {} has no effect on {}{}", key, name_of(format),
                           !writes && (is_sound || is_photo) ? " that is read" : ""));
  }
}

}  // namespace

void check_settings_to_read(const FileSpec& spec, FileFormat format, const ReadOptions& options) {
  if (spec.is_format_given && spec.format != format) {
    warn_about(options, spec.path,
               fmt::format("this is {}, and is read as one in spite of the setting format",
                           name_of(format)));
  }
  if (const auto named = format_of_extension(spec.path);
      named && has_module(named) && format == FileFormat::raw && !spec.is_format_given) {
    warn_about(
        options, spec.path,
        fmt::format("with the setting type or shape, this is read as raw bytes, and not as {}",
                    name_of(*named)));
  }
  if (format == FileFormat::csv) return warn_of_unused_settings(spec, format, false, options);
  if (!names_a_dataset(spec, format) && spec.columns.find('=') != std::string::npos) {
    fail_in(spec.path, fmt::format("{} has no setting {}", name_of(format), quote(spec.columns)));
  }
  if (!spec.columns.empty() && format != FileFormat::hdf5) {
    fail_in(spec.path,
            fmt::format("cannot pick {}: only a CSV file has named columns", quote(spec.columns)),
            "slice the array in the pipeline instead, as in x[..., 0].");
  }
  const CsvSettings& csv = spec.csv;
  for (const auto& [key, rows] :
       {std::pair("skip", csv.skip), {"header", csv.header}, {"footer", csv.footer}}) {
    if (rows.value_or(0) == 0) continue;
    fail_in(
        spec.path,
        fmt::format("{} has no setting {}, which counts rows of a CSV file", name_of(format), key),
        "remove it, and slice the array in the pipeline instead, as in x[1:].");
  }
  warn_of_unused_settings(spec, format, false, options);
}

void check_settings_to_write(const FileSpec& spec,
                             const std::function<void(const std::string&)>& warn) {
  const CsvSettings& csv = spec.csv;
  const FileFormat format = spec.format.value_or(FileFormat::csv);
  if ((!spec.columns.empty() && !names_a_dataset(spec, format)) || csv.decimal == ',' || csv.skip ||
      csv.footer || csv.key || csv.header > 1 || spec.type || spec.shape || spec.offset) {
    fail_in(spec.path,
            "a file to write takes only the settings format, delimiter, header=no, endian, rate, "
            "quality and stack");
  }
  if (format == FileFormat::hdf5 && is_device_or_pipe(spec.path)) {
    fail_in(spec.path, "an HDF5 file cannot be written to a pipe or a device");
  }
  const std::string name = std::filesystem::path(spec.path).filename();
  if (spec.is_stack && std::ranges::count(name, '*') != 1) {
    fail_in(spec.path, "the name of a stack to write needs one *, for each frame's number",
            "write it as in 'frames/*.tif:stack=yes'.");
  }
  const bool is_text = format == FileFormat::csv || format == FileFormat::cube;
  if (is_text && !spec.encoding.empty() && spec.encoding != "utf-8" && spec.encoding != "utf8") {
    fail_in(spec.path, fmt::format("text is written as UTF-8, not as {}", quote(spec.encoding)));
  }
  const int header = format == FileFormat::raw ? 0 : 1;
  if (format != FileFormat::csv && csv.header.value_or(header) != header) {
    fail_in(
        spec.path,
        fmt::format("{}{} a header", name_of(format), header == 0 ? " never has" : " always has"),
        "remove the setting header.");
  }
  if (format == FileFormat::cube && csv.delimiter != 0 && csv.delimiter != ' ') {
    fail_in(spec.path, "a .cube file always has spaces between its numbers",
            "remove the setting delimiter.");
  }
  warn_of_unused_settings(spec, format, true, {.warn = warn});
}

}  // namespace perch
