#include <algorithm>
#include <tuple>

#include "audit/trace/flow.h"
#include "core/base/text.h"

namespace perch::audit {
namespace {

bool is_special(std::string_view name) {
  for (const char* start : {"%tid.", "%ntid.", "%ctaid.", "%nctaid.", "%laneid", "%warpid"}) {
    if (name.starts_with(start)) return true;
  }
  return false;
}

class Inliner {
 public:
  Inliner(const ptx::Module& module, const Functions& functions)
      : module_(module), functions_(functions) {}

  Flow run(const ptx::Function& kernel) {
    Frame frame{&kernel};
    for (const ptx::Variable& parameter : kernel.parameters) {
      arguments_[parameter.name] = number_of(parameter);
    }
    add_body(frame);
    for (const int exit : exits_) flow_.ops[exit].targets = {size()};
    flow_.ops.push_back({.name = "exit"});
    flow_.registers = static_cast<int>(registers_.size());
    return std::move(flow_);
  }

 private:
  // A frame, a scope in it and a name. What a call passes lives in registers of such a slot.
  using Slot = std::tuple<int, int, std::string_view>;

  struct Frame {
    const ptx::Function* function;
    const Frame* caller = nullptr;
    int number = 0;
    int location = -1;  // of the call
    std::map<std::string_view, Slot> passed;
  };

  [[nodiscard]] int size() const { return static_cast<int>(flow_.ops.size()); }

  int number_of(const ptx::Variable& variable) {
    const auto [at, is_new] = variables_.emplace(&variable, variables_.size());
    if (is_new) flow_.variables.push_back(&variable);
    return at->second;
  }

  int register_of(const Slot& slot, std::int64_t offset = 0) {
    return registers_.emplace(std::pair(slot, offset), registers_.size()).first->second;
  }

  Input input_of(const ptx::Word& word, const Frame& frame) {
    if (const auto number = ptx::number_in(word.text)) return {.number = *number};
    if (word.text == "WARP_SZ") return {.number = 32};
    if (is_special(word.text)) return {.special = word.text};
    if (const auto argument = arguments_.find(word.text); argument != arguments_.end()) {
      return {.variable = argument->second, .number = word.offset};
    }
    for (const auto* variables : {&frame.function->variables, &module_.variables}) {
      if (const auto found = variables->find(word.text); found != variables->end()) {
        return {.variable = number_of(found->second), .number = word.offset};
      }
    }
    return {.reg = register_of({frame.number, -1, word.text}), .number = word.offset};
  }

  // Turns a load or a store of what a call passes into a copy between registers.
  void pass_in_registers(Op& op, const ptx::Word& address, const Frame& frame) {
    Slot slot{frame.number, op.instruction->scope, address.text};
    if (const auto passed = frame.passed.find(address.text); passed != frame.passed.end()) {
      slot = passed->second;
    } else if (!frame.function->variables.contains(address.text)) {
      return;
    }
    op.inputs.erase(op.inputs.begin());
    const bool loads = op.name == "ld";
    const std::size_t count = loads ? op.results.size() : op.inputs.size();
    for (std::size_t at = 0; at < count; ++at) {
      const std::uint64_t offset = address.offset + at * op.instruction->types()[0].bits / 8;
      const int reg = register_of(slot, static_cast<std::int64_t>(offset));
      loads ? op.inputs.push_back({.reg = reg}) : op.results.push_back(reg);
    }
    op.name = "copy";
  }

  // `call (result), callee, (arguments)`. One that cannot be followed leaves its result unknown.
  void add_call(const ptx::Instruction& call, const Frame& frame, int location) {
    const auto name = std::ranges::find_if(
        call.words, [&](const ptx::Word& word) { return functions_.contains(word.text); });
    if (name == call.words.end()) return;
    const ptx::Function* function = functions_.at(name->text);
    int depth = 0;
    for (const Frame* open = &frame; open != nullptr; open = open->caller) {
      if (open->function == function || ++depth > 16) return;
    }
    Frame callee{function, &frame, ++frames_, location};
    const auto pass = [&](const std::vector<ptx::Variable>& names, auto word, auto end) {
      for (auto each = names.begin(); each != names.end() && word != end; ++each, ++word) {
        callee.passed[each->name] = {frame.number, call.scope, word->text};
      }
    };
    pass(function->results, call.words.begin(), name);
    pass(function->parameters, name + 1, call.words.end());
    add_body(callee);
  }

  Op op_of(const ptx::Instruction& instruction, const Frame& frame) {
    Op op{&instruction, instruction.name()};
    op.location = instruction.location < 0 ? frame.location : instruction.location;
    if (!instruction.guard.empty()) op.guard = register_of({frame.number, -1, instruction.guard});
    if (op.name == "bra" || op.name == "call") return op;
    const bool has_results =
        op.name != "brx" && (!op.name.starts_with("bar") || instruction.has("red"));
    const ptx::Word* address = nullptr;
    for (const ptx::Word& word : instruction.words) {
      const Input input = input_of(word, frame);
      if (word.is_address && op.inputs.empty()) address = &word;
      if (word.operand > 0 || word.is_address || !has_results) {
        op.inputs.push_back(input);
      } else if (input.reg >= 0) {
        op.results.push_back(input.reg);
      }
    }
    if (address != nullptr && instruction.space() == ptx::Space::param) {
      pass_in_registers(op, *address, frame);
    }
    return op;
  }

  void add_body(const Frame& frame) {
    const std::vector<ptx::Instruction>& body = frame.function->body;
    std::vector<int> positions;
    for (const ptx::Instruction& instruction : body) {
      positions.push_back(size());
      flow_.ops.push_back(op_of(instruction, frame));
      flow_.operands += 2 + instruction.words.size() + instruction.targets.size();
      if (flow_.operands > most_kernel_operands) {
        fail("with its calls written out, it has more than about 200,000 instructions");
      }
      if (instruction.name() == "call") add_call(instruction, frame, flow_.ops.back().location);
    }
    positions.push_back(size());
    for (std::size_t at = 0; at < body.size(); ++at) {
      Op& op = flow_.ops[positions[at]];
      for (const int target : body[at].targets) op.targets.push_back(positions[target]);
      if (op.name == "ret") op.targets = {size()};
      if (op.name == "exit" || op.name == "trap") exits_.push_back(positions[at]);
    }
  }

  const ptx::Module& module_;
  const Functions& functions_;
  Flow flow_;
  std::map<std::string_view, int> arguments_;
  std::map<const ptx::Variable*, int> variables_;
  std::map<std::pair<Slot, std::int64_t>, int> registers_;
  std::vector<int> exits_;
  int frames_ = 0;
};

}  // namespace

Flow write_out(const ptx::Module& module, const Functions& functions, const ptx::Function& kernel) {
  return Inliner(module, functions).run(kernel);
}

}  // namespace perch::audit
