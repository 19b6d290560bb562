#include "ops/reference.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "ops/support/declare.h"

namespace perch {
namespace {

struct Section {
  std::string heading;
  std::vector<const Op*> members;
};

// The built-in groups in reading order, then those of users.
std::vector<Section> sections_of(const Registry& registry) {
  std::vector<Section> sections;
  sections.reserve(std::size(ops::group::all));
  for (const char* heading : ops::group::all) sections.push_back({heading, {}});
  for (const auto& [name, op] : registry.all()) {
    const std::string heading = op.group.empty() ? "Other" : op.group;
    auto section = std::find_if(sections.begin(), sections.end(),
                                [&](const Section& known) { return known.heading == heading; });
    if (section == sections.end()) section = sections.insert(section, {heading, {}});
    section->members.push_back(&op);
  }
  std::erase_if(sections, [](const Section& section) { return section.members.empty(); });
  return sections;
}

std::string_view role_name(OpParameter::Role role) {
  constexpr std::string_view names[] = {"input", "table", "uniform", "option"};
  return names[static_cast<std::size_t>(role)];
}

std::string meaning_of(const OpParameter& parameter) {
  const bool has_lowest = std::isfinite(parameter.lowest);
  const bool has_highest = std::isfinite(parameter.highest);
  if (has_lowest && has_highest) {
    return fmt::format("{} From {} to {}.", parameter.doc, parameter.lowest, parameter.highest);
  }
  if (has_lowest) return fmt::format("{} At least {}.", parameter.doc, parameter.lowest);
  if (has_highest) return fmt::format("{} At most {}.", parameter.doc, parameter.highest);
  return parameter.doc;
}

std::string padded(std::string text, std::size_t width) {
  text.resize(std::max(width, text.size() + 1), ' ');
  return text;
}

std::string first_sentence(const std::string& doc) {
  const std::size_t stop = doc.find(". ");
  return stop == std::string::npos ? doc : doc.substr(0, stop + 1);
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row += ' ';
    for (const char letter : cell) row += letter == '|' ? "\\|" : std::string(1, letter);
    row += " |";
  }
  return row + '\n';
}

// An op whose parameters are all plain operands needs no more than a row.
bool fits_a_row(const Op& op) {
  return std::all_of(op.parameters.begin(), op.parameters.end(), [](const OpParameter& parameter) {
    return parameter.role == OpParameter::Role::input && parameter.default_value.empty();
  });
}

std::string markdown_of(const Section& section) {
  std::string rows;
  std::string entries;
  for (const Op* op : section.members) {
    const std::string signature = fmt::format("`{}`", op_signature(*op));
    const std::string doc =
        op->accuracy.empty() ? op->doc : fmt::format("{} Error: {}.", op->doc, op->accuracy);
    if (fits_a_row(*op) || ops::is_alias(*op)) {
      rows += table_row({signature, doc});
      continue;
    }
    entries +=
        fmt::format("\n### {}\n\n{}\n\n{}\n\n| parameter | kind | meaning |\n|---|---|---|\n",
                    op->name, signature, doc);
    for (const OpParameter& parameter : op->parameters) {
      entries += table_row({fmt::format("`{}`", parameter.name),
                            std::string(role_name(parameter.role)), meaning_of(parameter)});
    }
  }
  return fmt::format("\n## {}\n{}{}{}", section.heading,
                     rows.empty() ? "" : "\n| op | result |\n|---|---|\n", rows, entries);
}

constexpr std::string_view markdown_preface = R"(# Ops

Generated from the ops' declarations by `perch ops --markdown > docs/ops.md`. `perch ops NAME` shows
one op. An op with NumPy's name has NumPy's meaning, unless its entry says otherwise.
NumPy's names for a parameter or a cast work too: `interp(x, xp=a, fp=b)`, `float32(x)`.

An *input* is any array, and broadcasts. A *table* is an array that is looked up. A *uniform* is
usually one number, and may change between runs without recompiling. An *option* shapes the
computation, so it is a literal or a uniform that never changes.

An op that states no error gives the same bits on every device. Errors in ULP count from the
correctly rounded result, on any device, without `fast_math`.
)";

}  // namespace

std::string op_signature(const Op& op) {
  std::vector<std::string> parameters;
  parameters.reserve(op.parameters.size());
  for (const OpParameter& parameter : op.parameters) {
    parameters.push_back(fmt::format("{}{}{}", parameter.name,
                                     parameter.default_value.empty() ? "" : "=",
                                     parameter.default_value));
  }
  return fmt::format("{}({})", op.name, join(parameters, ", "));
}

std::string op_text(const Op& op) {
  std::string text = fmt::format("{}\n\n{}\n\n", op_signature(op), op.doc);
  for (const OpParameter& parameter : op.parameters) {
    text += fmt::format("  {}{}{}\n", padded(parameter.name, 14),
                        padded(std::string(role_name(parameter.role)), 9), meaning_of(parameter));
  }
  if (op.formula && op.formula->kind == Syntax::Kind::results) {
    text += fmt::format("\nResults: {}.\n", join(op.formula->keywords, ", "));
  }
  if (!op.accuracy.empty()) text += fmt::format("\nError: {}.\n", op.accuracy);
  return text;
}

std::string ops_text(const Registry& registry) {
  std::string text;
  for (const Section& section : sections_of(registry)) {
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", section.heading);
    for (const Op* op : section.members) {
      text += fmt::format("  {}{}\n", padded(op->name, 21), first_sentence(op->doc));
    }
  }
  return text;
}

std::string ops_markdown(const Registry& registry) {
  std::string text(markdown_preface);
  for (const Section& section : sections_of(registry)) text += markdown_of(section);
  return text;
}

}  // namespace perch
