#include "runtime/inspect/verify_ptx.h"

#include <algorithm>
#include <map>

#include "audit/ptx/module.h"

namespace perch::ptx {
namespace {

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

  Facts trace(const Module& module) {
    for (const auto& [name, variable] : module.variables) declare(variable);
    for (const Function& function : module.functions) {
      for (const Variable& parameter : function.parameters) declare(parameter);
      for (const auto& [name, variable] : function.variables) declare(variable);
      // Twice, since a register may be set further down than it is used.
      for (int pass = 0; pass < 2; ++pass) {
        for (const Instruction& instruction : function.body) visit(instruction);
      }
      registers_.clear();
      block_values_.clear();
    }
    return std::move(facts_);
  }

 private:
  void visit(const Instruction& instruction) {
    if (instruction.words.empty()) return;
    const std::string_view name = instruction.name();
    if (instruction.opcode.ends_with(".f32") || instruction.opcode.ends_with(".f64")) {
      facts_.operations.emplace(name);
    }
    if (name == "st") return store(instruction.words);
    if (name == "ld" || name == "ldu") return load(instruction);
    derive(name, instruction.words);
  }

  void declare(const Variable& variable) {
    const std::string_view name = variable.name;
    if (name == kernel_ + "_param_0" || name == kernel_ + "_finish_param_0") {
      symbols_[name] = {{Placement::args}};
      facts_.args_bytes = variable.bytes;
    } else if (name == kernel_ + "_constants" && variable.space == Space::constant) {
      symbols_[name] = {{Placement::constant}};
      facts_.constant_bytes = variable.bytes;
    } else if (variable.is_extern && variable.space == Space::shared) {
      symbols_[name] = {{Placement::shared}};
    } else if (variable.space == Space::local) {
      symbols_[name] = {.local = true};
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

  void derive(std::string_view name, const std::vector<Word>& words) {
    const bool copies = name == "mov" || name == "cvt" || name == "cvta" || name == "selp";
    if (!copies && name != "add" && name != "sub" && name != "mad") return;
    const std::string_view target = words[0].text;
    const std::optional<std::int64_t> step = number_in(words.back().text);
    for (std::size_t index = name == "mad" ? 3 : 1; index < words.size(); ++index) {
      for (Origin origin : origins_of(words[index].text)) {
        if (origin.read.through_pointer) {
          // Its offset names the pointer, and stays.
        } else if (step && name == "add" && words[index].text != target) {
          origin.read.offset += *step;
        } else if (!copies) {
          origin.read.indexed = true;
        }
        give(target, origin);
      }
    }
  }

  // `st.local.f32 [%rd1], %f1`
  void store(const std::vector<Word>& words) {
    const auto from_block = [&](const Word& word) { return block_values_.contains(word.text); };
    for (const Origin& origin : origins_of(words[0].text)) {
      facts_.copies_to_local |=
          origin.local && std::any_of(words.begin() + 1, words.end(), from_block);
    }
  }

  // `ld.const.v2.f32 {%f1, %f2}, [%rd3+8]`
  void load(const Instruction& instruction) {
    const std::vector<Word>& words = instruction.words;
    const auto address = std::ranges::find(words, true, &Word::is_address);
    if (address == words.end()) return;
    for (const Origin& origin : origins_of(address->text)) {
      if (origin.local) continue;
      Read read = origin.read;
      read.bytes = instruction.types()[0].bits / 8;
      if (read.through_pointer) {
        facts_.reads.push_back(read);
        continue;
      }
      read.offset += address->offset;
      for (auto lane = words.begin(); lane != address; ++lane, read.offset += read.bytes) {
        facts_.reads.push_back(read);
        if (read.space == Placement::shared) continue;
        block_values_.insert(lane->text);
        if (read.bytes == 8 && !read.indexed) {
          give(lane->text, {{.space = read.space, .offset = read.offset, .through_pointer = true}});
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
  SourceFile source{kernel + ".ptx", std::string(ptx)};
  return Tracer(kernel).trace(parse(std::make_shared<SourceFile>(std::move(source))));
}

std::string own_part(std::string_view report, std::string_view kernel) {
  constexpr std::string_view heading = "Function properties for ";
  std::string kept;
  for (std::size_t start = report.find(heading); start != std::string_view::npos;) {
    report.remove_prefix(start + heading.size());
    if (report.starts_with('\'')) report.remove_prefix(1);  // the linker quotes names
    start = report.find(heading);
    if (report.starts_with(kernel)) kept += report.substr(0, start);
  }
  return kept;
}

std::int64_t reported(std::string_view report, std::string_view unit) {
  std::int64_t largest = 0;
  for (std::size_t end = report.find(unit); end != std::string_view::npos;
       end = report.find(unit, end + 1)) {
    const std::size_t start = report.substr(0, end).find_last_not_of("0123456789") + 1;
    largest = std::max(largest, number_in(report.substr(start, end - start)).value_or(0));
  }
  return largest;
}

}  // namespace perch::ptx
