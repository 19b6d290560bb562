#include "io/arrays/csv/columns.h"

#include <algorithm>
#include <iterator>

#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

// Unlike fnmatch, this ignores the locale and leaves "[mV]" as text.
bool fits_pattern(std::string_view pattern, std::string_view name) {
  std::size_t after_star = std::string_view::npos;
  std::size_t retry = 0;
  std::size_t at = 0;
  for (std::size_t letter = 0; letter < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      retry = letter;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == name[letter])) {
      ++at;
      ++letter;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      letter = ++retry;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

bool is_pattern(std::string_view part) { return part.find_first_of("*?") < part.size(); }

// So that "spot_move" finds "Spot Move".
std::string loosened(std::string_view name) {
  std::string loose = lower_case(name);
  std::ranges::replace(loose, ' ', '_');
  return loose;
}

[[noreturn]] void fail_to_find(std::string_view part, std::span<const std::string> names,
                               const std::string& path, const std::vector<Advice>& header_advice) {
  std::vector<std::string> named;
  for (const std::string& name : names) {
    if (!name.empty()) named.push_back(name.substr(0, 100));
  }
  const std::string by_position =
      fmt::format("pick a column by position, from #1 to #{}", names.size());
  if (part.find('=') < part.size()) {
    fail_in(path, fmt::format("there is no column or setting {}", quote(part)),
            "the settings are delimiter, decimal, skip, header, footer, encoding and format.");
  }
  const std::string message = fmt::format(
      "{}{}", is_pattern(part) ? "no column matches " : "there is no column ", quote(part));
  if (named.empty()) {
    throw Refusal({.file = path}, fmt::format("{}, and no header was found", message),
                  header_advice, by_position);
  }
  std::string help =
      part.find_first_not_of("#0123456789") > part.size() ? by_position : suggest(part, named);
  if (help.ends_with('.')) help.pop_back();
  throw Refusal({.file = path}, message, header_advice, help);
}

}  // namespace

ColumnIndex::ColumnIndex(std::span<const std::string> names) : names_(names) {
  for (std::size_t column = 0; column < names.size(); ++column)
    by_loose_name_[loosened(names[column])].push_back(column);
}

std::vector<std::size_t> ColumnIndex::find(std::string_view part) const {
  const std::string loose = loosened(part);
  std::vector<std::size_t> columns;
  if (const auto alike = by_loose_name_.find(loose); alike != by_loose_name_.end()) {
    std::ranges::copy_if(alike->second, std::back_inserter(columns),
                         [&](std::size_t column) { return names_[column] == part; });
    if (columns.empty() && !is_pattern(part)) return alike->second;
  }
  if (!columns.empty() || !is_pattern(part)) return columns;
  for (const auto& [name, alike] : by_loose_name_) {
    if (!name.empty() && fits_pattern(loose, name))
      columns.insert(columns.end(), alike.begin(), alike.end());
  }
  std::ranges::sort(columns);
  return columns;
}

std::vector<std::string_view> ColumnIndex::parts_of(std::string_view wanted) const {
  if (!find(wanted).empty()) return {wanted};
  return split_at_any(wanted, ",");
}

std::vector<std::size_t> ColumnIndex::named_by(const std::string& wanted) const {
  std::vector<std::size_t> columns;
  for (const std::string_view part : parts_of(wanted)) {
    if (part.find_first_not_of("*?") > part.size()) continue;
    for (const std::size_t column : find(part)) columns.push_back(column);
  }
  return columns;
}

Selection ColumnIndex::select(const std::string& wanted, const std::string& path,
                              const std::vector<Advice>& header_advice) const {
  const std::vector<std::string_view> parts = parts_of(wanted);
  Selection selection{.is_matrix = parts.size() > 1};
  for (const std::string_view part : parts) {
    std::vector<std::size_t> found = find(part);
    if (found.empty() && part.starts_with('#')) {
      const Word position = parse_number(part.substr(1), Type::u32).value_or(0);
      if (position >= 1 && position <= names_.size()) found = {position - 1};
    }
    if (found.empty()) fail_to_find(part, names_, path, header_advice);
    if (found.size() > 1 && !is_pattern(part)) {
      fail_in(path, fmt::format("more than one column is named {}", quote(part)),
              fmt::format("pick one by position: #{} or #{}.", found[0] + 1, found[1] + 1));
    }
    selection.is_matrix = selection.is_matrix || (is_pattern(part) && names_[found[0]] != part);
    selection.columns.insert(selection.columns.end(), found.begin(), found.end());
  }
  return selection;
}

}  // namespace perch::csv
