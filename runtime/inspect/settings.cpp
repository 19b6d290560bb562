#include "runtime/inspect/settings.h"

#include <algorithm>
#include <optional>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/graph/parameter_value.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch {

std::int64_t parse_bytes(std::string_view option, const std::string& text) {
  std::string number = lower_case(text);
  if (number.ends_with('b')) number.resize(number.size() - (number.ends_with("ib") ? 2 : 1));
  const std::size_t unit =
      number.empty() ? std::string::npos : std::string_view("kmgt").find(number.back());
  if (unit != std::string::npos) number.pop_back();
  const std::optional<Word> value = parse_number(number, Type::f64);
  const double bytes =
      from_word<double>(value.value_or(0)) * static_cast<double>(Word{1} << 10 * (unit + 1));
  if (!(bytes >= 1 && bytes < 0x1p62)) {
    fail(fmt::format("{} takes a size, not {}", option, quote(text)), "write it as in 256M or 4G.");
  }
  return static_cast<std::int64_t>(bytes);
}

Dims parse_shape(std::string_view text) {
  Dims shape;
  if (text.empty()) return shape;
  for (const std::string_view part : split_at_any(text, "xX,")) {
    const std::optional<Word> extent = parse_number(part, Type::i64);
    if (!extent || from_word<std::int64_t>(*extent) < 0) {
      fail(fmt::format("{} is not a shape", quote(text)),
           "write its extents as in 1000 or 1080x1920x3.");
    }
    shape.push_back(from_word<std::int64_t>(*extent));
  }
  return shape;
}

std::vector<std::string> split_list(std::string_view text) {
  const std::vector<std::string_view> items = split_at_any(text, ",");
  return {items.begin(), items.end()};
}

void set_from_text(Pipeline& pipeline, const std::string& name, std::string_view text) {
  const Pipeline::Handle handle = pipeline.handle(name);
  pipeline.set(handle, parse_value(name, text).view());
}

}  // namespace perch
