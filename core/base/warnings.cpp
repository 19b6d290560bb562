#include "core/base/warnings.h"

#include <utility>

#include "core/base/text.h"

namespace perch {

std::string warning_at(const Span& span, std::string_view message) {
  const Error::Place place = place_of(span);
  return fmt::format(
      "{}{}", place.line > 0 ? fmt::format("{}:{}:{}: ", place.file, place.line, place.column) : "",
      message);
}

void Warnings::add(const Span& span, std::string message) {
  // Finding a span's line reads the file up to it, so a generated file must not do it for each
  // node.
  constexpr std::size_t most_warnings = 100;
  if (texts_.size() > most_warnings) return;
  const auto [warning, is_new] = seen_.emplace(span.file.get(), span.offset, std::move(message));
  if (!is_new) return;
  texts_.push_back(
      texts_.size() < most_warnings
          ? warning_at(span, std::get<std::string>(*warning))
          : fmt::format("more than {} warnings; the rest are not shown", most_warnings));
}

}  // namespace perch
