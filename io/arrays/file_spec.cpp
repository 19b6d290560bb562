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

bool is_yes(const std::string& path, const std::string& key, const std::string& value) {
  return chosen<bool>(path, key, value,
                      {{"yes", true}, {"no", false}, {"true", true}, {"false", false}});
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

std::int64_t number_within(const std::string& path, const std::string& key,
                           const std::string& value, std::int64_t least, std::int64_t most) {
  std::int64_t number = -1;
  const bool is_hex = value.starts_with("0x");
  const char* const end = value.data() + value.size();
  if (std::from_chars(value.data() + (is_hex ? 2 : 0), end, number, is_hex ? 16 : 10).ptr != end ||
      number < least || number > most) {
    fail_in(path, fmt::format("{} must be a whole number from {} {}, not {}", key, least,
                              most == INT64_MAX ? "on" : fmt::format("to {}", most), quote(value)));
  }
  return number;
}

// By its name, or by one of its extensions.
FileFormat named_format(const std::string& path, const std::string& value) {
  std::vector<std::string> names;
  for (const FormatInfo& info : file_formats) {
    if (info.name == value ||
        (has_module(info.format) && format_of_extension("." + value) == info.format)) {
      return info.format;
    }
    names.emplace_back(info.name);
  }
  fail_in(path, fmt::format("format cannot be {}", quote(value)), suggest(value, names));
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
    spec.format = named_format(path, value);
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
  } else if (key == "offset") {
    spec.offset = number_within(path, key, value, 0, INT64_MAX);
  } else if (key == "endian") {
    spec.is_big_endian = chosen<bool>(path, key, value, {{"big", true}, {"little", false}});
  } else if (key == "stack") {
    spec.is_stack = is_yes(path, key, value);
  } else if (key == "key") {
    spec.csv.key = is_yes(path, key, value);
  } else if (key == "rate") {
    spec.sample_rate = number_within(path, key, value, 1, INT32_MAX);
  } else if (key == "quality") {
    spec.quality = number_within(path, key, value, 1, 100);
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
          "the settings are format, stack, type, shape, offset, endian, rate, quality, delimiter, "
          "decimal, skip, header, footer, key and encoding.");
}

// A raw file's settings mark a file as one. The extension of a module's format gives way only to
// `type` and `shape`, as `a.tif:endian=big` is more likely a mistake.
void settle_format(FileSpec& spec) {
  if (!spec.format) spec.format = format_of_extension(spec.path);
  const bool has_layout = spec.type || spec.shape;
  if (!has_layout && !spec.offset && !spec.is_big_endian) return;
  const bool gives_way = has_layout && has_module(spec.format) && !spec.is_format_given;
  if (!gives_way && spec.format.value_or(FileFormat::raw) != FileFormat::raw) {
    fail_in(spec.path,
            fmt::format("only a raw file takes the settings {}",
                        has_layout ? "type and shape" : "offset and endian"),
            "to take its bytes as they are, add :format=raw.");
  }
  spec.format = FileFormat::raw;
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
  settle_format(result);
  // silx and other tools for detectors write a.h5::/entry/data.
  if (result.format == FileFormat::hdf5 && result.columns.starts_with(':')) {
    result.columns.erase(0, 1);
  }
  return result;
}

}  // namespace perch
