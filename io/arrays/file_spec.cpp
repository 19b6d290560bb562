#include "io/arrays/file_spec.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/base/types/type_names.h"
#include "core/base/types/types.h"
#include "io/file/encoding.h"
#include "io/file/file_error.h"
#include "io/file/text_file.h"

namespace perch {
namespace {

template <class Value>
using Choices = std::initializer_list<std::pair<std::string_view, Value>>;

template <class Value>
Value chosen(const std::string& path, const std::string& key, const std::string& value,
             Choices<Value> choices) {
  std::vector<std::string> names;
  for (const auto& [name, choice] : choices) {
    if (name == value) return choice;
    if (name.size() > 1) names.emplace_back(name);
  }
  fail_in(path, fmt::format("{} cannot be {}", key, quote(value)), suggest(value, names));
}

int row_count(const std::string& path, const std::string& key, const std::string& value) {
  if (value == "yes" || value == "true") return 1;
  if (value == "no" || value == "false") return 0;
  int count = -1;
  const char* const end = value.data() + value.size();
  if (std::from_chars(value.data(), end, count).ptr != end || count < 0) {
    fail_in(path, fmt::format("{} must be a number of rows, not {}", key, quote(value)));
  }
  return count;
}

Dims raw_shape(const std::string& path, const std::string& value) {
  Dims shape;
  for (std::size_t start = 0, stop = 0; start <= value.size(); start = stop + 1) {
    stop = std::min(value.find('x', start), value.size());
    std::int64_t extent = -2;
    const char* const end = value.data() + stop;
    if (std::from_chars(value.data() + start, end, extent).ptr != end ||
        extent < (shape.empty() ? -1 : 1)) {
      fail_in(path, fmt::format("{} is not a shape", quote(value)),
              "write it as in 1080x1920x3. The first extent may be -1, for as many as there are.");
    }
    shape.push_back(extent);
  }
  return shape;
}

// False if `setting` is none, and so belongs to the path or the columns.
bool apply_setting(std::string_view setting, const std::string& path, FileSpec& spec) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string key = lower_case(setting.substr(0, equals));
  const std::string value = lower_case(setting.substr(equals + 1));
  if (key == "format") {
    using enum FileFormat;
    spec.format = chosen<FileFormat>(
        path, key, value, {{"npy", npy}, {"csv", csv}, {"png", png}, {"cube", cube}, {"raw", raw}});
    spec.is_format_given = true;
  } else if (key == "encoding") {
    check_encoding(value, path);
    spec.encoding = value;
  } else if (key == "type") {
    spec.type = parse_type(value);
    if (!spec.type)
      fail_in(path, fmt::format("there is no type {}", quote(value)), type_help(value));
  } else if (key == "shape") {
    spec.shape = raw_shape(path, value);
  } else if (key == "delimiter") {
    spec.csv.delimiter = chosen<char>(path, key, value,
                                      {{"comma", ','},
                                       {",", ','},
                                       {"semicolon", ';'},
                                       {";", ';'},
                                       {"tab", '\t'},
                                       {"space", ' '},
                                       {"bar", '|'},
                                       {"|", '|'}});
  } else if (key == "decimal") {
    spec.csv.decimal =
        chosen<char>(path, key, value, {{"point", '.'}, {".", '.'}, {"comma", ','}, {",", ','}});
  } else if (key == "skip" || key == "header" || key == "footer") {
    (key == "skip"     ? spec.csv.skip
     : key == "header" ? spec.csv.header
                       : spec.csv.footer) = row_count(path, key, value);
  } else {
    return false;
  }
  return true;
}

std::optional<FileFormat> format_of_extension(std::string_view path) {
  const std::string lower = lower_case(path);
  if (lower.ends_with(".npy")) return FileFormat::npy;
  if (lower.ends_with(".png")) return FileFormat::png;
  if (lower.ends_with(".raw") || lower.ends_with(".bin")) return FileFormat::raw;
  if (lower.ends_with(".cube")) return FileFormat::cube;
  if (lower.ends_with(".csv") || lower.ends_with(".tsv") || lower.ends_with(".txt")) {
    return FileFormat::csv;
  }
  return std::nullopt;
}

bool is_file(std::string_view path) {
  struct stat status {};
  return path == "-" ||
         (::stat(std::string(path).c_str(), &status) == 0 && !S_ISDIR(status.st_mode));
}

std::size_t path_length(std::string_view spec) {
  if (is_file(spec)) return spec.size();
  std::size_t by_extension = spec.size();
  for (std::size_t at = spec.find(':'); at < spec.size(); at = spec.find(':', at + 1)) {
    if (is_file(spec.substr(0, at))) return at;
    if (by_extension == spec.size() && format_of_extension(spec.substr(0, at))) by_extension = at;
  }
  return by_extension;
}

// Settings are read from the end, so something else there would hide those before it.
void refuse_hidden_settings(const FileSpec& spec) {
  const std::vector<std::string_view> parts = split_at_any(spec.columns, ":");
  FileSpec unused;
  if (std::ranges::none_of(parts,
                           [&](auto part) { return apply_setting(part, spec.path, unused); }))
    return;
  if (parts.back().find('=') == std::string_view::npos) {
    fail_in(spec.path, fmt::format("{} is not a setting", quote(parts.back())),
            "columns come before the settings, as in log.csv:volts:skip=1.");
  }
  fail_in(spec.path, fmt::format("there is no setting {}", quote(parts.back())),
          "the settings are format, type, shape, delimiter, decimal, skip, header, footer and "
          "encoding.");
}

std::string_view name_of(FileFormat format) {
  switch (format) {
    case FileFormat::npy: return "a .npy file";
    case FileFormat::png: return "a PNG file";
    case FileFormat::cube: return "a .cube file";
    case FileFormat::raw: return "a raw file";
    case FileFormat::csv: break;
  }
  return "a CSV file";
}

// Warns of the settings that only text has.
void warn_of_unused_settings(const FileSpec& spec, FileFormat format, const ReadOptions& options) {
  if (format == FileFormat::csv) return;
  const CsvSettings& csv = spec.csv;
  const bool has_encoding = !spec.encoding.empty() && format != FileFormat::cube;
  for (const auto& [key, is_given] : {std::pair("delimiter", csv.delimiter != 0),
                                      {"decimal", csv.decimal != 0},
                                      {"skip", csv.skip.has_value()},
                                      {"header", csv.header.has_value()},
                                      {"footer", csv.footer.has_value()},
                                      {"encoding", has_encoding}}) {
    if (is_given)
      warn_about(options, spec.path,
                 fmt::format("the setting {} has no effect on {}", key, name_of(format)));
  }
}

}  // namespace

FileSpec with_settings(FileSpec spec, std::string_view settings) {
  while (!settings.empty()) {
    const std::size_t end = std::min(settings.find(':', 1), settings.size());
    apply_setting(settings.substr(1, end - 1), spec.path, spec);
    settings.remove_prefix(end);
  }
  return spec;
}

FileSpec parse_file_spec(std::string_view spec) {
  FileSpec result;
  const std::string path(spec.substr(0, path_length(spec)));
  const std::string_view whole = spec;
  while (!is_file(spec)) {
    const std::size_t colon = spec.rfind(':');
    if (colon == std::string_view::npos || !apply_setting(spec.substr(colon + 1), path, result))
      break;
    spec = spec.substr(0, colon);
  }
  result.path = spec.substr(0, path.size());
  result = with_settings(std::move(result), whole.substr(spec.size()));
  if (spec.size() > path.size()) result.columns = spec.substr(path.size() + 1);
  refuse_hidden_settings(result);
  if (!result.format) result.format = format_of_extension(result.path);
  if (result.type || result.shape) {
    if (result.format.value_or(FileFormat::raw) != FileFormat::raw) {
      fail_in(result.path, "only a raw file takes the settings type and shape");
    }
    result.format = FileFormat::raw;
  }
  return result;
}

void check_settings_to_read(const FileSpec& spec, FileFormat format, const ReadOptions& options) {
  if (spec.is_format_given && spec.format != format) {
    warn_about(options, spec.path,
               fmt::format("this is {}, and is read as one in spite of the setting format",
                           name_of(format)));
  }
  if (format == FileFormat::csv) return;
  if (spec.columns.find('=') != std::string::npos) {
    fail_in(spec.path, fmt::format("{} has no setting {}", name_of(format), quote(spec.columns)));
  }
  if (!spec.columns.empty()) {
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
  warn_of_unused_settings(spec, format, options);
}

void check_settings_to_write(const FileSpec& spec,
                             const std::function<void(const std::string&)>& warn) {
  const CsvSettings& csv = spec.csv;
  if (!spec.columns.empty() || csv.decimal == ',' || csv.skip || csv.footer || csv.header > 1 ||
      spec.type || spec.shape) {
    fail_in(spec.path, "a file to write takes only the settings format, delimiter and header=no");
  }
  const FileFormat format = spec.format.value_or(FileFormat::csv);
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
  warn_of_unused_settings(spec, format, {.warn = warn});
}

}  // namespace perch
