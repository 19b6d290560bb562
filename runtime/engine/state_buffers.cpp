#include "runtime/engine/state_buffers.h"

#include <algorithm>
#include <cstring>

#include "backends/cuda/transfer.h"
#include "core/base/text.h"

namespace perch {
namespace {

constexpr std::size_t state_alignment = 256;  // of each buffer, and so the room for the first byte

std::size_t state_bytes(const View& array) { return array.size() * size_of(array.type); }

// An empty array has an address of its own too.
std::size_t room_for(const View& array) {
  return (state_bytes(array) / state_alignment + 1) * state_alignment;
}

bool are_alike(const View& a, const View& b) { return a.type == b.type && a.shape == b.shape; }

}  // namespace

template <class Queue>
void StateBuffers::use(Stream stream, const Queue& queue) const {
  if (on_gpu_) return on_gpu_->use(bytes(), stream, std::cref(queue));
  queue(static_cast<std::byte*>(on_host_.view().data));
}

StateBuffers::StateBuffers(const StateBuffers& other) : device_(other.device_) {
  if (other.layouts_.empty() || other.bytes_to_clear_ > 0) return;
  lay_out(other.layouts_);
  const auto stream = new_stream();
  other.use(stream.get(), [&](const std::byte* from) {
    use(stream.get(), [&](std::byte* to) {
      if (!on_gpu_) return static_cast<void>(std::memcpy(to, from, bytes()));
      cuda::copy_on_device(*device_.context(), to, from, bytes(), stream.get());
      device_.synchronize(stream.get());
    });
  });
  bytes_to_clear_ = 0;
  has_run_ = other.has_run_;
  is_swapped_ = other.is_swapped_;
}

std::size_t StateBuffers::bytes() const { return state_alignment + 2 * set_bytes_; }

std::byte* StateBuffers::set_in(std::byte* memory, bool is_next) const {
  return memory + state_alignment + (is_next == is_swapped_ ? 0 : set_bytes_);
}

void StateBuffers::fill(std::byte* memory, std::uint8_t byte, std::size_t count,
                        Stream stream) const {
  if (on_gpu_) return cuda::fill_on_device(*device_.context(), memory, byte, count, stream);
  std::memset(memory, byte, count);
}

std::shared_ptr<CUstream_st> StateBuffers::new_stream() const {
  return on_gpu_ ? cuda::make_stream(device_.context()) : nullptr;
}

void StateBuffers::require_fit(const PlanRunner& runner) const {
  constexpr const char* help = "call reset() to start again, or use a copy for each shape.";
  const std::span<const View> states = runner.states();
  if (states.size() != layouts_.size()) {
    fail("this run does not keep the same states as the last one", help);
  }
  const Plan& plan = *runner.plan();
  for (std::size_t at = 0; at < states.size(); ++at) {
    if (are_alike(states[at], layouts_[at])) continue;
    const Port& port = plan.ports[plan.input_count - states.size() + at];
    fail(plan.buffers[port.buffer].span,
         fmt::format("the state {} is {}{} from the last run, but this run needs {}{}",
                     quote(port.name), layouts_[at].type, layouts_[at].shape, states[at].type,
                     states[at].shape),
         help);
  }
}

void StateBuffers::lay_out(std::span<const View> states) {
  layouts_.clear();
  set_bytes_ = 0;
  for (const View& state : states) {
    set_bytes_ += room_for(state);
    if (set_bytes_ >= too_many_elements) fail_machine("out of memory: the state is too large");
  }
  // The first run loads what it then ignores, so that must not be left unset.
  bytes_to_clear_ = bytes();
  if (!device_.is_gpu()) {
    on_host_ = {};
    on_host_ = Array(Type::u8, {static_cast<std::int64_t>(bytes())});
  } else if (!on_gpu_) {
    on_gpu_ = cuda::make_scratch(device_.context(), device_.allocator());
  }
  layouts_.assign(states.begin(), states.end());
}

void StateBuffers::clear(Stream stream) {
  use(stream, [&](std::byte* memory) { fill(memory, 0, bytes_to_clear_, stream); });
  bytes_to_clear_ = 0;
}

void StateBuffers::list_ports(const PlanRunner& runner, std::span<const View> arrays,
                              std::byte* memory) {
  const Memory place = on_gpu_ ? Memory::device : Memory::host;
  const auto add_set = [&](std::byte* next) {
    for (const View& layout : layouts_) {
      ports_.push_back({next, layout.type, layout.shape, {}, place, true});
      next += room_for(layout);
    }
  };
  const auto outputs = arrays.end() - std::ssize(runner.outputs());
  ports_.assign(arrays.begin(), outputs);
  ports_.push_back({.data = memory, .type = Type::boolean, .memory = place});
  add_set(set_in(memory, false));
  ports_.insert(ports_.end(), outputs, arrays.end());
  add_set(set_in(memory, true));
}

void StateBuffers::run(const PlanRunner& runner, std::span<const View> arrays, Stream stream,
                       const Work& work) {
  if (!std::ranges::equal(layouts_, runner.states(), are_alike)) {
    if (has_run_) require_fit(runner);
    lay_out(runner.states());
  }
  const bool is_capturing = on_gpu_ && cuda::is_capturing(*device_.context(), stream);
  // A graph that held the clearing would start again at each replay.
  if (bytes_to_clear_ > 0) clear(is_capturing ? new_stream().get() : stream);
  const bool copies_back = is_captured_ || is_capturing;
  use(stream, [&](std::byte* memory) {
    list_ports(runner, arrays, memory);
    work(ports_);
    if (copies_back) {
      cuda::copy_on_device(*device_.context(), set_in(memory, false), set_in(memory, true),
                           set_bytes_, stream);
    }
    if (copies_back || !has_run_) fill(memory, 1, 1, stream);
  });
  if (!copies_back) is_swapped_ = !is_swapped_;
  is_captured_ = copies_back;
  has_run_ = true;
}

void StateBuffers::reset(Stream stream) {
  bytes_to_clear_ = std::max<std::size_t>(bytes_to_clear_, 1);
  has_run_ = false;
  if (is_captured_ && !layouts_.empty()) clear(stream);  // what comes next may be a replay
}

std::vector<Array> StateBuffers::values() const {
  std::vector<Array> copies;
  if (layouts_.empty() || bytes_to_clear_ > 0) return copies;
  const auto stream = new_stream();
  const auto read = [&](void* to, const std::byte* from, std::size_t count) {
    if (on_gpu_) return cuda::copy_to_host(*device_.context(), to, from, count, stream.get());
    if (count > 0) std::memcpy(to, from, count);
  };
  use(stream.get(), [&](std::byte* memory) {
    bool has_started = false;
    read(&has_started, memory, 1);
    if (!has_started) return;
    const std::byte* next = set_in(memory, false);
    for (const View& layout : layouts_) {
      read(copies.emplace_back(layout.type, layout.shape).view().data, next, state_bytes(layout));
      next += room_for(layout);
    }
  });
  return copies;
}

void StateBuffers::restore(std::span<const Array> values) {
  if (values.empty()) return;
  std::vector<View> layouts;
  for (const Array& value : values)
    layouts.push_back({.type = value.type(), .shape = value.shape()});
  lay_out(layouts);
  const auto stream = new_stream();
  clear(stream.get());
  use(stream.get(), [&](std::byte* memory) {
    std::byte* next = set_in(memory, false);
    for (const Array& value : values) {
      const View& from = value.view();
      if (on_gpu_) {
        cuda::copy_to_device(*device_.context(), next, from.data, state_bytes(from), stream.get());
      } else if (from.size() > 0) {
        std::memcpy(next, from.data, state_bytes(from));
      }
      next += room_for(from);
    }
    fill(memory, 1, 1, stream.get());
  });
  has_run_ = true;
}

}  // namespace perch
