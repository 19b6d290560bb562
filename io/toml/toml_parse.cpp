// The one file that includes toml++.
#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "io/file/text_file.h"
#include "io/toml/toml_document.h"

// toml++ asserts things that are false of some malformed files, which it goes on to refuse
// properly; under NDEBUG it would assume them instead. Under another namespace it cannot clash with
// a copy in the host program.
// NOLINTBEGIN
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#define toml perch_toml
#include <toml++/toml.h>
#undef toml
#pragma pop_macro("NDEBUG")
// NOLINTEND

namespace perch {
namespace {

// toml++'s test for white space is undefined for many letters below U+FEFF, such as U+00E9. So it
// is shown each letter U+xxxx as U+Dxxxx, which Unicode leaves unassigned. `text` is valid UTF-8.
std::string with_letters_masked(std::string_view text) {
  std::string masked;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at]);
    const std::string_view letter = text.substr(at, std::max(std::countl_one(lead), 1));
    at += letter.size();
    const bool may_be_space = (letter >= "\u1680" && letter <= "\u2060") || letter == "\u3000";
    if (letter <= "\u00A0" || letter >= "\uFEFF" || may_be_space) {
      masked += letter;
    } else if (letter.size() == 2) {
      masked += {'\xF3', '\x90', static_cast<char>(lead & 0x9FU), letter[1]};
    } else {
      masked += {'\xF3', static_cast<char>(0x90U | (lead & 0x0FU)), letter[1], letter[2]};
    }
  }
  return masked;
}

std::string with_letters_unmasked(std::string_view masked) {
  std::string text;
  for (std::size_t at = 0; at < masked.size(); ++at) {
    const std::string_view letter = masked.substr(at, 4);
    if (letter.size() < 4 || letter <= "\U000D00A0" || letter >= "\U000DFEFF") {
      text += letter[0];
      continue;
    }
    if (letter < "\U000D0800") {
      text += {static_cast<char>(letter[2] | 0x40), letter[3]};
    } else {
      text += {static_cast<char>(0xE0 | (letter[1] & 0x0F)), letter[2], letter[3]};
    }
    at += 3;
  }
  return text;
}

class TomlConverter {
 public:
  TomlConverter(std::shared_ptr<const SourceFile> file, TomlSize& size)
      : file_(std::move(file)), size_(size) {
    const std::string& text = file_->text;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::size_t character = at - continuations_.size();
      if ((static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) {
        continuations_.push_back(character);
      }
      if (text[at] == '\n') line_starts_.push_back(character + 1);
    }
  }

  [[nodiscard]] Span span_of(const perch_toml::source_region& region) const {
    const std::size_t begin = offset_of(region.begin);
    return {file_, begin, std::max(offset_of(region.end), begin) - begin};
  }

  void convert(const perch_toml::node& node, TomlValue& value) const {
    value.span = span_of(node.source());
    if (const auto* table = node.as_table()) {
      convert_table(*table, value);
    } else if (const auto* array = node.as_array()) {
      value.kind = TomlValue::Kind::array;
      value.items.resize(array->size(), {.key = value.key, .key_span = value.key_span});
      for (std::size_t at = 0; at < array->size(); ++at) convert((*array)[at], value.items[at]);
    } else if (const auto* text = node.as_string()) {
      value.kind = TomlValue::Kind::text;
      value.text = with_letters_unmasked(text->get());
      add_toml_string(value.text, value.span, size_);
    } else if (const auto* integer = node.as_integer()) {
      value.kind = TomlValue::Kind::integer;
      value.integer = integer->get();
    } else if (const auto* real = node.as_floating_point()) {
      value.kind = TomlValue::Kind::real;
      value.real = real->get();
    } else if (const auto* boolean = node.as_boolean()) {
      value.kind = TomlValue::Kind::boolean;
      value.integer = boolean->get() ? 1 : 0;
    } else {
      value.kind = TomlValue::Kind::date;
    }
  }

 private:
  void convert_table(const perch_toml::table& table, TomlValue& value) const {
    value.items.reserve(table.size());
    for (const auto& [key, node] : table) {
      TomlValue& entry = value.items.emplace_back();
      entry.key = with_letters_unmasked(key.str());
      entry.key_span = span_of(key.source());
      // Each item of an array holds a copy.
      if (entry.key.size() > limits::name_bytes) {
        fail(entry.key_span,
             fmt::format("a name cannot be longer than {} bytes", limits::name_bytes));
      }
      convert(node, entry);
    }
    std::sort(value.items.begin(), value.items.end(), [](const TomlValue& a, const TomlValue& b) {
      return a.key_span.offset < b.key_span.offset;
    });
  }

  [[nodiscard]] std::size_t offset_of(perch_toml::source_position position) const {
    if (!position) return 0;
    if (position.line > line_starts_.size()) return file_->text.size();
    const std::size_t character = line_starts_[position.line - 1] + position.column - 1;
    const auto extra = std::upper_bound(continuations_.begin(), continuations_.end(), character);
    return std::min(character + static_cast<std::size_t>(extra - continuations_.begin()),
                    file_->text.size());
  }

  std::shared_ptr<const SourceFile> file_;
  TomlSize& size_;
  // toml++ counts characters, and spans count bytes.
  std::vector<std::size_t> line_starts_{0};
  std::vector<std::size_t> continuations_;  // the characters before each continuation byte
};

// `rest` is the file from the fault on.
std::string toml_help(std::string_view description, std::string_view rest) {
  if (rest.starts_with("```")) return "remove the ``` lines of Markdown around the pipeline.";
  if (rest.starts_with("\u00A0")) return "that is a no-break space; type an ordinary one.";
  for (const std::string_view mark : {"\u2018", "\u2019", "\u201C", "\u201D", "\u201E"}) {
    if (rest.starts_with(mark)) return "that is a curly quote; type a straight one.";
  }
  const auto says = [&](std::string_view part) {
    return description.find(part) != std::string_view::npos;
  };
  if (says("not representable in 64 bits")) {
    return R"(TOML's integers end below 2^63; with type = "u64", put a larger one in quotes.)";
  }
  if (says("escape sequence")) {
    return "put a Windows path in single quotes, or write it with \"/\".";
  }
  if (says("could not determine value type") || says("expected 'true'") ||
      says("expected 'false'") || says("expected 'inf'") || says("expected 'nan'")) {
    return "expressions, types and file names go in quotes; numbers look like 0.5, not .5.";
  }
  return {};
}

}  // namespace

TomlValue parse_toml(std::string text, std::string name, TomlSize& size) {
  size.bytes += text.size();
  if (size.bytes > limits::pipeline_bytes) {
    throw Error(Error::Kind::input, {.file = std::move(name)},
                fmt::format("{} is larger than {}",
                            size.bytes == text.size() ? "the file" : "with this file, the pipeline",
                            bytes_text(limits::pipeline_bytes)),
                "put large tables in files of their own.");
  }
  InputFile bytes(std::move(name), std::move(text));
  const std::shared_ptr<const SourceFile> file = read_text_file(bytes);
  add_toml_entries(file, size);
  const TomlConverter converter(file, size);
  TomlValue root{.key_span = {file}};
  try {
    converter.convert(perch_toml::parse(with_letters_masked(file->text)), root);
  } catch (const perch_toml::parse_error& error) {
    std::string description = with_letters_unmasked(error.description());
    if (description.starts_with("Error while parsing ")) description.replace(0, 19, "in this");
    const Span span = converter.span_of(error.source());
    fail(span, fmt::format("invalid TOML: {}", description),
         toml_help(description, std::string_view(file->text).substr(span.offset)));
  }
  root.span = root.key_span;
  return root;
}

}  // namespace perch
