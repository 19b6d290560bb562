#include "audit/trace/trace.h"

#include <algorithm>

#include "audit/trace/paths.h"

namespace perch::audit {
namespace {

using ptx::Space;

// Every object starts here, so that an offset below zero does not wrap in 32 bits.
constexpr std::uint64_t object_start = 1 << 24;

class Walker {
 public:
  Walker(const Flow& flow, int parameters, BlockShape shape)
      : flow_(flow), threads_(shape[0] * shape[1] * shape[2]), paths_(flow, threads_) {
    trace_.shape = shape;
    for (const ptx::Variable* variable : flow.variables) {
      const int at = static_cast<int>(trace_.objects.size());
      trace_.objects.push_back({.variable = variable,
                                .space = variable->space,
                                .parameter = at < parameters ? at : -1,
                                .bytes = variable->bytes});
    }
  }

  Trace run() {
    // The first pass finds the loops' counters, and the others what those carry round.
    for (int passes = flow_.loops.empty() ? 1 : 3; passes > 0; --passes) {
      trace_.accesses.clear();
      trace_.arithmetic.clear();
      paths_.start_pass();
      for (block_ = 0; block_ < std::ssize(flow_.blocks); ++block_) {
        paths_.enter(block_);
        const Block& block = flow_.blocks[block_];
        for (int at = block.begin; at < block.end; ++at) visit(flow_.ops[at]);
        paths_.leave();
      }
      paths_.finish_pass();
    }
    for (Access& access : trace_.accesses) {
      access.frequency = paths_.frequency(access.block, access.mask);
    }
    for (Arithmetic& step : trace_.arithmetic) step.frequency = paths_.frequency(step.block);
    measure_local_parts();
    return std::move(trace_);
  }

 private:
  [[nodiscard]] Value special_value(std::string_view name) const {
    const int axis = std::clamp(name.back() - 'x', 0, 2);
    const BlockShape& shape = trace_.shape;
    if (name.starts_with("%ntid")) return number_value(shape[axis]);
    if (name.starts_with("%ctaid")) return number_value(1, on_block);
    if (name.starts_with("%nctaid")) return number_value(1024, on_grid);
    int divisor = axis == 0 ? 1 : axis == 1 ? shape[0] : shape[0] * shape[1];
    int count = shape[axis];
    if (!name.starts_with("%tid")) {
      divisor = name == "%warpid" ? warp_lanes : 1;
      count = warp_lanes;
    }
    Value value{.traits = on_thread, .range = {0, count - 1.0}};
    const int last_warp = std::max(threads_ / warp_lanes - 1, 0) * warp_lanes;
    for (int lane = 0; lane < lane_count; ++lane) {
      const int thread = (lane < warp_lanes ? lane : last_warp + lane - warp_lanes) % threads_;
      value.lanes[lane] = thread / divisor % count;
      if (name.starts_with("%lanemask")) value.traits |= untraced;
    }
    return value;
  }

  static Value pointer_to(int object) {
    Value value = number_value(object_start);
    value.range = {0, 0};
    value.object = object;
    value.is_pointer = true;
    return value;
  }

  [[nodiscard]] Value value_of(const Input& input) const {
    if (!input.special.empty()) return special_value(input.special);
    if (input.reg < 0 && input.variable < 0) return number_value(input.number);
    Value value = input.reg >= 0 ? paths_.read(input.reg) : pointer_to(input.variable);
    if (input.number == 0) return value;
    for (std::uint64_t& lane : value.lanes) lane += input.number;
    value.range.low += static_cast<double>(input.number);
    value.range.high += static_cast<double>(input.number);
    return value;
  }

  // The part of a thread's local memory at `offset`, or what the pointer there points to.
  int object_at(int holder, double offset) {
    const auto bytes = static_cast<std::int64_t>(offset);
    const auto [at, is_new] = parts_.emplace(std::pair(holder, bytes), trace_.objects.size());
    if (is_new) {
      Object object = trace_.objects[holder];
      object.offset = bytes;
      object.is_behind_pointer = object.space != Space::local;
      if (object.is_behind_pointer) object.space = Space::global;
      object.bytes = 0;
      trace_.objects.push_back(object);
    }
    return at->second;
  }

  // Each reaches to the next.
  void measure_local_parts() {
    for (auto part = parts_.begin(); part != parts_.end(); ++part) {
      Object& object = trace_.objects[part->second];
      if (object.is_behind_pointer) continue;
      const auto next = std::next(part);
      const bool is_last = next == parts_.end() || next->first.first != part->first.first;
      object.bytes = (is_last ? object.variable->bytes : next->first.second) - object.offset;
    }
  }

  [[nodiscard]] bool is_fixed_place(const Value& address) const {
    return address.object >= 0 && address.object < std::ssize(flow_.variables) &&
           address.range.low == address.range.high && address.range.low >= 0 &&
           address.range.low < static_cast<double>(trace_.objects[address.object].bytes);
  }

  Access& add_access(const Op& op, const Value& address, std::size_t elements) {
    Access access{.object = address.object, .space = op.instruction->space()};
    if (access.object >= 0) {
      const Object& object = trace_.objects[access.object];
      const bool is_elsewhere = access.space != Space::generic && access.space != object.space;
      if (is_elsewhere) access.object = -1;
      if (!is_elsewhere) access.space = object.space;
    }
    if (access.space == Space::generic) access.space = Space::global;
    access.is_store = op.name != "ld" && op.name != "ldu";
    access.type = op.instruction->types()[0];
    access.bytes = std::max(access.type.bits / 8, 1) * std::clamp(static_cast<int>(elements), 1, 8);
    access.location = op.location;
    access.block = block_;
    access.traits = address.traits;
    access.range = access.object >= 0 ? address.range : Range();
    for (int lane = 0; lane < lane_count; ++lane) {
      access.offsets[lane] = address.lanes[lane] - object_start;
    }
    access.mask = paths_.lanes_passing(op);
    return trace_.accesses.emplace_back(access);
  }

  void load(const Op& op, const Value& address) {
    const Access& access = add_access(op, address, op.results.size());
    const bool is_from_host = access.space == Space::param || access.space == Space::constant;
    const bool is_fixed = is_from_host && is_fixed_place(address);
    const bool differs = varies(address.lanes, access.mask | paths_.mask());
    for (std::size_t element = 0; element < op.results.size(); ++element) {
      Value value{.traits = address.traits & ~(striding | scattered | doubtful)};
      value.traits |= is_from_host ? on_argument : on_data;
      value.argument = is_from_host ? access.object : -1;
      if (access.space == Space::local && access.object >= 0) {
        const Stored& stored = stored_[access.object];
        value.traits = address.traits | stored.traits | on_argument;
        value.argument = stored.argument;
        if ((value.traits & (on_thread | scattered)) == on_thread) value.traits |= untraced;
      }
      for (int lane = 0; lane < lane_count; ++lane) {
        value.lanes[lane] = mixed(address.lanes[lane], mixed(access.object, element));
      }
      if (differs) value.traits |= on_data | scattered;
      if (access.space == Space::local && (value.traits & scattered) != 0) scatter(value);
      value.range = range_of(access.type);
      value.access = static_cast<int>(trace_.accesses.size()) - 1;
      if (is_fixed) value.lanes.fill(access.type.bits > 16 ? 4096 + value.lanes[0] % 32 * 256 : 64);
      if (is_fixed && access.type.bits == 64 && access.type.kind != 'f') {
        value.lanes.fill(object_start);
        value.range = {0, 0};
        value.object = object_at(address.object, address.range.low + 8.0 * element);
      }
      paths_.write(op.results[element], value);
    }
  }

  void store(const Op& op, std::span<const Value> inputs) {
    Access& access = add_access(op, inputs[0], op.name == "st" ? inputs.size() - 1 : 1);
    if (op.name != "st") access.stored_traits = on_thread | untraced;
    for (const Value& value : inputs.subspan(1)) {
      access.stored_traits |= value.traits;
      if (value.access >= 0) access.copied_loads.push_back(value.access);
      access.stored_bits = mixed(access.stored_bits, value.lanes[0]);
      if (access.space != Space::local) continue;
      Stored& stored = stored_[access.object];
      stored.traits |= (value.traits | access.traits) & ~(on_loop | striding);
      stored.argument = std::max(stored.argument, value.argument);
    }
    for (const int result : op.results) paths_.write(result, number_value(0, on_data | untraced));
  }

  void compute(const Op& op, std::span<const Value> inputs) {
    Value value = evaluate(*op.instruction, inputs);
    if (op.name == "tex" || op.name == "tld4" || op.name == "suld") {
      value.traits = (value.traits | on_data) & ~untraced;
      if (varies(value.lanes)) value.traits |= scattered;
    }
    // Each variable of a frame has its address made by one such addition.
    if (op.name == "add" && is_fixed_place(value) && op.inputs.size() == 2 &&
        op.inputs[1].reg < 0 && trace_.objects[value.object].space == Space::local) {
      value = pointer_to(object_at(value.object, value.range.low));
    }
    if (op.guard >= 0) value.traits |= paths_.read(op.guard).traits;
    trace_.arithmetic.push_back(
        {op.instruction, op.location, block_, {}, value.traits, value.argument, value.depth});
    for (std::size_t at = 0; at < op.results.size(); ++at) {
      paths_.write(op.results[at], op.results.size() == 1 || (at == 0 && op.name != "mov")
                                       ? value
                                       : opaque({&value, 1}, at));
    }
  }

  void visit(const Op& op) {
    if (op.instruction == nullptr || op.name == "call" || !op.targets.empty()) return;
    inputs_.clear();
    for (const Input& input : op.inputs) inputs_.push_back(value_of(input));
    const bool has_address = !inputs_.empty();
    if (op.name == "copy") {
      for (std::size_t at = 0; at < op.results.size() && at < inputs_.size(); ++at) {
        paths_.write(op.results[at], inputs_[at]);
      }
    } else if (has_address && (op.name == "ld" || op.name == "ldu")) {
      load(op, inputs_[0]);
    } else if (has_address && (op.name == "st" || op.name == "atom" || op.name == "red")) {
      store(op, inputs_);
    } else {
      compute(op, inputs_);
    }
  }

  struct Stored {
    Traits traits = 0;
    int argument = -1;
  };

  const Flow& flow_;
  int threads_;
  Paths paths_;
  Trace trace_;
  int block_ = 0;
  std::vector<Value> inputs_;
  std::map<std::pair<int, std::int64_t>, int> parts_;
  std::map<int, Stored> stored_;  // all that any pass has put in each local object
};

}  // namespace

Trace trace(const Flow& flow, int parameters, BlockShape shape) {
  return Walker(flow, parameters, shape).run();
}

}  // namespace perch::audit
