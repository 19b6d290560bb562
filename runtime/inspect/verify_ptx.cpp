#include "runtime/inspect/verify_ptx.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

namespace perch::ptx {
namespace {

using Words = std::vector<std::string_view>;

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

bool has(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::optional<std::int64_t> integer_in(std::string_view word) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

// Of the type that ends an opcode: 4 for "f32".
std::int64_t element_bytes(const Words& opcode) {
  return integer_in(opcode.back().substr(1)).value_or(8) / 8;
}

// One thing that an address may be derived from.
struct Origin {
  Read read;
  bool local = false;

  bool operator==(const Origin& other) const {
    return read.space == other.read.space && read.offset == other.read.offset &&
           read.indexed == other.read.indexed &&
           read.through_pointer == other.read.through_pointer && local == other.local;
  }
};
using Origins = std::vector<Origin>;

// Follows addresses from register to register, ignoring the order of branches.
class Tracer {
 public:
  explicit Tracer(const std::string& kernel) : kernel_(kernel) {}

  Facts trace(std::string_view ptx) {
    Words function;
    for (const std::string_view line : split(ptx, "\n")) {
      const std::string_view code = line.substr(0, line.find("//"));
      function.push_back(code);
      if (line != "}") continue;
      // Twice, since a register may be set further down than it is used.
      for (int pass = 0; pass < 2; ++pass) {
        for (const std::string_view statement : function) read_statement(statement);
      }
      function.clear();
      registers_.clear();
      block_values_.clear();
    }
    return std::move(facts_);
  }

 private:
  void read_statement(std::string_view line) {
    Words words = split(line, " \t,;{}[]+()");
    if (!words.empty() && words.front().starts_with('@')) words.erase(words.begin());
    if (words.size() < 2) return;
    if (words.front().starts_with('.')) return declare(words);
    const Words opcode = split(words.front(), ".");
    if (opcode.back() == "f32" || opcode.back() == "f64") facts_.operations.emplace(opcode.front());
    if (opcode.front() == "ld" || opcode.front() == "ldu" || opcode.front() == "st") {
      access(opcode, words);
    } else {
      derive(opcode.front(), words);
    }
  }

  // `.const .align 16 .b8 k0_constants[1024]`
  void declare(const Words& words) {
    const auto name = std::find_if(words.begin(), words.end(), [](std::string_view word) {
      return !word.starts_with('.') && !integer_in(word);
    });
    if (name == words.end()) return;
    const std::int64_t bytes = integer_in(words.back()).value_or(0);
    if (*name == kernel_ + "_param_0" || *name == kernel_ + "_finish_param_0") {
      symbols_[*name] = {{Placement::args}};
      facts_.args_bytes = bytes;
    } else if (*name == kernel_ + "_constants" && has(words, ".const")) {
      symbols_[*name] = {{Placement::constant}};
      facts_.constant_bytes = bytes;
    } else if (has(words, ".extern") && has(words, ".shared")) {
      symbols_[*name] = {{Placement::shared}};
    } else if (has(words, ".local")) {
      symbols_[*name] = {.local = true};
    }
  }

  Origins origins_of(std::string_view operand) const {
    if (const auto symbol = symbols_.find(operand); symbol != symbols_.end()) {
      return {symbol->second};
    }
    const auto known = registers_.find(operand);
    return known == registers_.end() ? Origins() : known->second;
  }

  void give(std::string_view target, const Origin& origin) {
    Origins& origins = registers_[target];
    if (std::find(origins.begin(), origins.end(), origin) == origins.end()) {
      origins.push_back(origin);
    }
  }

  void derive(std::string_view operation, const Words& words) {
    const bool copies = has({"mov", "cvt", "cvta", "selp"}, operation);
    if (!copies && !has({"add", "sub", "mad"}, operation)) return;
    const std::string_view target = words[1];
    const std::optional<std::int64_t> step = integer_in(words.back());
    for (std::size_t index = operation == "mad" ? 4 : 2; index < words.size(); ++index) {
      for (Origin origin : origins_of(words[index])) {
        if (origin.read.through_pointer) {
          // Its offset names the pointer, and stays.
        } else if (step && operation == "add" && words[index] != target) {
          origin.read.offset += *step;
        } else if (!copies) {
          origin.read.indexed = true;
        }
        give(target, origin);
      }
    }
  }

  // `ld.const.v2.f32 {%f1, %f2}, [%rd3+8]` or `st.local.f32 [%rd1], %f1`
  void access(const Words& opcode, const Words& words) {
    if (opcode.front() == "st") {
      const auto from_block = [&](std::string_view word) { return block_values_.contains(word); };
      for (const Origin& origin : origins_of(words[1])) {
        facts_.copies_to_local |=
            origin.local && std::any_of(words.begin() + 2, words.end(), from_block);
      }
      return;
    }
    const std::optional<std::int64_t> displacement = integer_in(words.back());
    const std::size_t base = words.size() - (displacement ? 2 : 1);
    for (const Origin& origin : origins_of(words[base])) {
      if (origin.local) continue;
      Read read = origin.read;
      read.bytes = element_bytes(opcode);
      if (read.through_pointer) {
        facts_.reads.push_back(read);
        continue;
      }
      read.offset += displacement.value_or(0);
      for (std::size_t lane = 1; lane < base; ++lane, read.offset += read.bytes) {
        facts_.reads.push_back(read);
        if (read.space == Placement::shared) continue;
        block_values_.insert(words[lane]);
        if (read.bytes == 8 && !read.indexed) {
          give(words[lane],
               {{.space = read.space, .offset = read.offset, .through_pointer = true}});
        }
      }
    }
  }

  const std::string& kernel_;
  std::map<std::string_view, Origin> symbols_;
  std::map<std::string_view, Origins> registers_;
  std::set<std::string_view> block_values_;  // registers loaded from the arguments or constants
  Facts facts_;
};

}  // namespace

Facts read_facts(std::string_view ptx, const std::string& kernel) {
  return Tracer(kernel).trace(ptx);
}

std::int64_t reported(std::string_view report, std::string_view unit) {
  std::int64_t largest = 0;
  for (std::size_t end = report.find(unit); end != std::string_view::npos;
       end = report.find(unit, end + 1)) {
    const std::size_t start = report.substr(0, end).find_last_not_of("0123456789") + 1;
    largest = std::max(largest, integer_in(report.substr(start, end - start)).value_or(0));
  }
  return largest;
}

}  // namespace perch::ptx
