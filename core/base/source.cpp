#include "core/base/source.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace perch {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

int characters_in(std::string_view text) {
  return static_cast<int>(std::count_if(text.begin(), text.end(), starts_character));
}

// The offending line with a marker below it. A long line is cut around the column.
std::string excerpt(const Error::Place& place) {
  constexpr int reach = 100;
  const int first = place.column > reach ? place.column - reach / 2 : 1;
  std::string shown = first > 1 ? "..." : "";
  const int indent = static_cast<int>(shown.size()) + place.column - first;
  int column = 0;
  for (const char byte : place.text) {
    column += starts_character(byte) ? 1 : 0;
    if (column >= first + 2 * reach) {
      shown += "...";
      break;
    }
    if (column >= first) shown += static_cast<unsigned char>(byte) < 0x20 ? ' ' : byte;
  }
  const std::string label = fmt::format("   {}", place.line);
  std::string text = fmt::format("\n{} | {}", label, shown);
  if (place.column > 0) {
    text += fmt::format("\n{} | {}^{}", std::string(label.size(), ' '), std::string(indent, ' '),
                        std::string(std::clamp(place.length - 1, 0, reach), '~'));
  }
  return text;
}

std::string render(const Error::Place& place, const std::string& message, const std::string& help) {
  std::string text = place.file;
  if (place.line > 0) text += fmt::format(":{}", place.line);
  if (place.line > 0 && place.column > 0) text += fmt::format(":{}", place.column);
  text += fmt::format("{}error: {}", text.empty() ? "" : ": ", message);
  if (!place.text.empty()) text += excerpt(place);
  if (!help.empty()) text += fmt::format("\nhelp: {}", help);
  return text;
}

}  // namespace

Error::Error(Kind kind, std::string message, std::string help)
    : Error(kind, Place{}, std::move(message), std::move(help)) {}

Error::Error(Kind kind, Place place, std::string message, std::string help)
    : std::runtime_error(render(place, message, help)),
      kind_(kind),
      place_(std::move(place)),
      message_(std::move(message)),
      help_(std::move(help)) {}

Error::Place place_of(const Span& span) {
  if (!span.file) return {};
  const std::string_view text = span.file->text;
  const std::string_view before = text.substr(0, span.offset);
  const std::size_t start = before.rfind('\n') + 1;
  std::string_view line = text.substr(start, text.find('\n', before.size()) - start);
  if (line.ends_with('\r')) line.remove_suffix(1);
  const std::size_t within = std::min(before.size() - start, line.size());
  return {.file = span.file->name,
          .line = 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n')),
          .column = 1 + characters_in(line.substr(0, within)),
          .length = characters_in(line.substr(within, span.length)),
          .text = std::string(line)};
}

void fail(std::string message, std::string help) {
  throw Error(Error::Kind::input, std::move(message), std::move(help));
}

void fail(const Span& span, std::string message, std::string help) {
  throw Error(Error::Kind::input, place_of(span), std::move(message), std::move(help));
}

void fail_machine(std::string message, std::string help) {
  throw Error(Error::Kind::machine, std::move(message), std::move(help));
}

void fail_shape(std::string message, std::string help) {
  throw ShapeError(Error::Kind::input, std::move(message), std::move(help));
}

void rethrow_at(const Span& span, const Error& error) {
  rethrow_as(error, error.place().file.empty() ? place_of(span) : error.place(), error.message());
}

void rethrow_as(const Error& error, Error::Place place, std::string message) {
  if (dynamic_cast<const ShapeError*>(&error) != nullptr) {
    throw ShapeError(error.kind(), std::move(place), std::move(message), error.help());
  }
  throw Error(error.kind(), std::move(place), std::move(message), error.help());
}

}  // namespace perch
