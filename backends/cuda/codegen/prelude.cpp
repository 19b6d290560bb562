#include "backends/cuda/codegen/prelude.h"

#include <set>
#include <vector>

namespace perch::embedded {
std::string_view prelude_arithmetic();
std::string_view prelude_algebra();
std::string_view prelude_blocks();
std::string_view prelude_bins();
std::string_view prelude_collectives();
std::string_view prelude_teams();
std::string_view prelude_runs();
}  // namespace perch::embedded

namespace perch::cuda {
namespace {

std::vector<std::string_view> prelude_names_in(std::string_view text) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  std::vector<std::string_view> names;
  for (std::size_t at = text.find("perch_"); at != std::string_view::npos;
       at = text.find("perch_", at + 1)) {
    names.push_back(text.substr(at, text.find_first_not_of(letters, at) - at));
  }
  return names;
}

// All but each file's heading.
std::vector<std::string_view> prelude_paragraphs(std::string_view more) {
  std::vector<std::string_view> paragraphs;
  for (const std::string_view file :
       {embedded::prelude_arithmetic(), embedded::prelude_algebra(), embedded::prelude_blocks(),
        embedded::prelude_bins(), embedded::prelude_collectives(), embedded::prelude_teams(),
        embedded::prelude_runs(), more}) {
    for (std::size_t gap = file.find("\n\n"); gap != std::string_view::npos;) {
      const std::size_t start = gap + 2;
      gap = file.find("\n\n", start);
      paragraphs.push_back(
          file.substr(start, gap == std::string_view::npos ? gap : gap + 1 - start));
    }
  }
  return paragraphs;
}

}  // namespace

std::string prelude_for(std::string_view code, std::string_view more) {
  const std::vector<std::string_view> used = prelude_names_in(code);
  std::set<std::string_view> needed(used.begin(), used.end());
  const std::vector<std::string_view> paragraphs = prelude_paragraphs(more);
  std::string text;
  // A paragraph uses only those before it.
  for (auto paragraph = paragraphs.rbegin(); paragraph != paragraphs.rend(); ++paragraph) {
    const std::vector<std::string_view> names = prelude_names_in(*paragraph);
    if (!names.empty() && !needed.contains(names[0])) continue;
    needed.insert(names.begin(), names.end());
    text.insert(0, std::string(*paragraph) + "\n");
  }
  return text;
}

}  // namespace perch::cuda
