#include "audit/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "audit/trace/flow.h"
#include "core/base/text.h"

namespace perch::audit {
namespace {

constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::size_t longest_symbol = 1024;  // what follows is not shown
constexpr std::size_t nowhere = std::string_view::npos;

// The name that `text` ends with, blanks apart.
std::string_view last_name(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return text.substr(text.find_last_not_of(name_letters) + 1);
}

// `text` without what is in brackets of any kind.
std::string outside_brackets(std::string_view text) {
  std::string outside;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '(' || letter == '<' || letter == '[' || letter == '{') ++depth;
    outside += depth == 0 ? letter : '\1';
    if (letter == ')' || letter == '>' || letter == ']' || letter == '}') --depth;
  }
  return outside;
}

// Each reference to an earlier part of a symbol ends in an underscore, and may double the text.
std::string demangled(const std::string& symbol) {
  if (std::ranges::count(symbol, '_') > 32) return {};
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

// "ns::apply" for "_ZN2ns5applyI...".
std::string leading_names(std::string_view symbol) {
  std::vector<std::string> names;
  const bool is_nested = symbol.starts_with("_ZN");
  symbol.remove_prefix(std::min(symbol.find_first_of("123456789"), symbol.size()));
  while (names.empty() || is_nested) {
    const std::size_t digits = symbol.find_first_not_of("0123456789");
    const auto length =
        static_cast<std::size_t>(ptx::number_in(symbol.substr(0, digits)).value_or(0));
    if (length == 0 || digits == nowhere || length > symbol.size() - digits) break;
    names.emplace_back(symbol.substr(digits, length));
    symbol.remove_prefix(digits + length);
  }
  return join(names, "::");
}

// PTX writes the bytes of a path that are not ASCII as `\303`.
std::string unescaped(std::string_view text) {
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(1)) {
    const bool is_escape =
        text[0] == '\\' && text.size() > 3 && text.find_first_not_of("01234567", 1) > 3;
    bytes += is_escape ? static_cast<char>((text[1] & 7) << 6 | (text[2] & 7) << 3 | (text[3] & 7))
                       : text[0];
    if (is_escape) text.remove_prefix(3);
  }
  return bytes;
}

void blank_comments(std::string& text) {
  for (std::size_t at = text.find('/'); at != nowhere; at = text.find('/', at + 1)) {
    if (text[at + 1] != '/' && text[at + 1] != '*') continue;
    const bool to_line_end = text[at + 1] == '/';
    std::size_t end = std::min(text.find(to_line_end ? "\n" : "*/", at + 2), text.size());
    if (!to_line_end) end = std::min(end + 2, text.size());
    for (; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
    --at;
  }
}

// The type in the words that start a statement, or nothing if those are not a declaration's.
std::string type_in(std::string_view words) {
  constexpr std::string_view qualifiers[] = {"__constant__", "__device__", "__shared__", "static",
                                             "extern",       "const",      "constexpr"};
  std::string type;
  for (std::string_view word; !(word = last_name(words)).empty();) {
    words = words.substr(0, word.data() - words.data());
    if (word == "return" || word == "else" || word == "do") return {};
    if (std::ranges::count(qualifiers, word) > 0) continue;
    const bool is_qualified = words.ends_with("::");
    type.insert(0, fmt::format("{}{}", is_qualified ? "::" : " ", word));
    if (is_qualified) words.remove_suffix(2);
  }
  if (type.empty() || words.find_first_not_of(" \t\r") != nowhere) return {};
  return type.substr(type[0] == ' ' ? 1 : 0);
}

// Those in the `[a][b]` that `text` starts with. None if one is left to an initialiser.
std::vector<std::string> extents_in(std::string_view text) {
  std::vector<std::string> extents;
  while (text.starts_with('[')) {
    const std::size_t end = text.find_first_of("[]\n", 1);
    if (end == nowhere || end == 1 || text[end] != ']') return {};
    extents.emplace_back(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
  }
  return extents;
}

// Those in the brackets that `text` starts with. A parameter with no name gives an empty one.
std::vector<std::string> names_in_list(std::string_view text) {
  const std::string list = outside_brackets(text.substr(1));
  const std::size_t end = list.find(')');
  std::vector<std::string> names;
  for (std::size_t start = 0; end != nowhere && start < end;) {
    const std::size_t comma = std::min(list.find(',', start), end);
    std::string declaration = list.substr(start, std::min(list.find('=', start), comma) - start);
    std::ranges::replace(declaration, '\1', ' ');
    // In `float (*rows)[4]`, the name is within the brackets.
    const std::string_view whole = text.substr(start + 1, declaration.size());
    if (const std::size_t star = whole.find("(*"); star != nowhere) {
      declaration = whole.substr(0, whole.find(')', star));
    }
    const std::string_view name = last_name(declaration);
    const bool follows_type = declaration.find_first_of(name_letters) <
                              static_cast<std::size_t>(name.data() - declaration.data());
    names.emplace_back(follows_type && !name.starts_with("__") ? name : "");
    start = comma + 1;
  }
  return names;
}

}  // namespace

std::string source_name(std::string_view symbol) {
  symbol = symbol.substr(0, longest_symbol);
  if (!symbol.starts_with("_Z")) return std::string(symbol);
  std::string name = demangled(std::string(symbol));
  if (name.empty()) name = symbol.starts_with("_ZZ") ? "" : leading_names(symbol);
  if (name.empty()) return std::string(symbol);
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at; (at = name.find(unnamed)) != nowhere;) name.erase(at, unnamed.size());
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  if (name.starts_with("_INTERNAL_") && name.find("::") != nowhere) {
    name.erase(0, name.find("::") + 2);
  }
  if (symbol.starts_with("_ZZ")) return std::string(last_name(name));
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    depth += name[at] == '<' ? 1 : name[at] == '>' ? -1 : 0;
    if (depth == 0 && name[at] == '(') name.resize(at);
  }
  return name;
}

std::string_view bare_name(std::string_view name) {
  return last_name(name.substr(0, name.find('<')));
}

const Sources::File& Sources::file(int number) {
  namespace fs = std::filesystem;
  const auto [at, is_new] = files_.try_emplace(number);
  File& file = at->second;
  const auto named = module_.files.find(number);
  if (!is_new || named == module_.files.end()) return file;
  const fs::path path = fs::path(unescaped(named->second)).lexically_normal();
  std::error_code error;
  const fs::path relative = path.lexically_relative(fs::current_path(error));
  file.name = relative.empty() || *relative.begin() == ".." ? path : relative;
  const std::uintmax_t bytes = fs::file_size(path, error);  // an error unless it is a plain file
  if (error || bytes > most_ptx_bytes - bytes_read_) return file;
  bytes_read_ += bytes;
  file.text.resize(bytes);
  std::ifstream(path, std::ios::binary).read(file.text.data(), static_cast<std::streamsize>(bytes));
  blank_comments(file.text);
  for (std::size_t end = 0; (end = file.text.find('\n', end)) != nowhere;) {
    file.line_starts.push_back(++end);
  }
  return file;
}

const ptx::Location* Sources::own_location(int location) const {
  const ptx::Location* place = location < 0 ? nullptr : &module_.locations[location];
  for (int depth = 0; place != nullptr && place->caller >= 0 && depth < 64; ++depth) {
    const auto named = module_.files.find(place->file);
    const std::string_view path = named == module_.files.end() ? "" : named->second;
    const auto has = [&](std::string_view part) { return path.find(part) != nowhere; };
    if (!has("/bin/../") && !has("/usr/include/") && !(has("cuda") && has("/targets/"))) break;
    place = &module_.locations[place->caller];
  }
  return place;
}

Line Sources::line_at(int location) {
  const ptx::Location* place = own_location(location);
  if (place == nullptr || file(place->file).name.empty()) return {};
  return {file(place->file).name, place->line};
}

std::string_view Sources::text_around(int location, int before, int after) {
  const ptx::Location* place = own_location(location);
  if (place == nullptr) return {};
  const File& source = file(place->file);
  const auto start_of = [&](std::int64_t line) {
    return line > std::ssize(source.line_starts) ? source.text.size()
                                                 : source.line_starts[std::max(line, 1L) - 1];
  };
  const std::size_t start = start_of(place->line - before);
  constexpr std::size_t longest = 16384;
  return std::string_view(source.text)
      .substr(start, std::min(start_of(place->line + after + 1) - start, longest));
}

std::vector<std::string> Sources::parameter_names(const ptx::Function& kernel) {
  const std::string name(bare_name(source_name(kernel.name)));
  const std::string_view text = text_around(kernel.location, 0, 100);
  std::vector<std::string> names;
  constexpr std::size_t head = 1024;
  for (std::size_t at = text.find('('); at < head && names.empty(); at = text.find('(', at + 1)) {
    if (bare_name(text.substr(0, at)) == name || last_name(text.substr(0, at)) == name) {
      names = names_in_list(text.substr(at));
    }
  }
  // A lone word may be a macro for several.
  if (std::ranges::count(names, "") == 1 && names.size() < kernel.parameters.size()) {
    names.insert(std::ranges::find(names, ""), kernel.parameters.size() - names.size(), "");
  }
  if (names.size() != kernel.parameters.size()) names.assign(kernel.parameters.size(), "");
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (names[at].empty()) names[at] = fmt::format("argument {}", at + 1);
  }
  return names;
}

std::vector<std::string> Sources::arrays_at(int location) {
  const std::string_view text = text_around(location, 0, 0);
  std::vector<std::string> names;
  for (std::size_t at = text.find('['); at != nowhere; at = text.find('[', at + 1)) {
    const std::string_view name = last_name(text.substr(0, at));
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

std::optional<ArrayType> Sources::array_type(std::string_view name, int location) {
  const ptx::Location* place = own_location(location);
  if (place == nullptr) return {};
  const std::string_view text = file(place->file).text;
  const std::string indexed = fmt::format("{}[", name);
  constexpr std::size_t longest = 256;  // of a declaration, on each side of its name
  std::optional<ArrayType> found;
  for (std::size_t at = text.find(indexed); at != nowhere; at = text.find(indexed, at + 1)) {
    std::string_view words = text.substr(at - std::min(at, longest), std::min(at, longest));
    words.remove_prefix(words.find_last_of(";{}\n") + 1);
    if (!words.ends_with(' ')) continue;
    const ArrayType type{type_in(words), extents_in(text.substr(at + name.size(), longest))};
    if (type.element.empty()) continue;
    if (type.extents.empty() || (found && *found != type)) return {};
    found = type;
  }
  return found;
}

}  // namespace perch::audit
