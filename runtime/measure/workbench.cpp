#include "runtime/measure/workbench.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <random>

#include "backends/cuda/memory.h"
#include "core/base/types/types.h"

namespace perch::measure {

Array random_array(Type type, const Dims& shape, std::int64_t bound, std::uint64_t seed) {
  Array array(type, shape);
  std::mt19937_64 random(seed);
  const std::int64_t count = array.size();
  for (std::int64_t index = 0; index < count; ++index) {
    Word word = random();
    if (is_float(type)) {
      word = convert(to_word(static_cast<double>(word >> 40U) * 0x1p-24), Type::f64, type);
    } else if (type == Type::boolean) {
      word &= 1U;
    } else if (bound > 0) {
      word %= static_cast<Word>(bound);
    }
    store_word(array.view().data, type, index, word);
  }
  return array;
}

Workbench::Workbench(const std::string& device) {
  if (device != "cpu")
    context_ = cuda::open_context(std::stoi(device.substr(device.find(':') + 1)));
}

std::string Workbench::card() const {
  return context_ ? cuda::device_of(*context_).name : "the CPU";
}

Array Workbench::allocate(Type type, const Dims& shape) const {
  if (!context_) return {type, shape};
  View view{nullptr, type, shape, {}, Memory::device, true};
  const auto bytes = view.size() * size_of(type);
  auto memory = cuda::allocate(context_, std::max<std::size_t>(bytes, 1), nullptr);
  view.data = memory->data();
  return {view, std::move(memory)};
}

Array Workbench::filled(const Array& pattern, const Dims& shape) const {
  Array array = allocate(pattern.type(), shape);
  const std::size_t bytes = array.size() * size_of(array.type());
  const std::size_t period = pattern.size() * size_of(array.type());
  auto* data = static_cast<std::byte*>(array.view().data);
  for (std::size_t done = 0; done < bytes; done += period) {
    const std::size_t part = std::min(period, bytes - done);
    if (!context_) {
      std::memcpy(data + done, pattern.view().data, part);
    } else if (done == 0) {
      cuda::copy_to_device(*context_, data, pattern.view().data, part, nullptr);
    } else {
      cuda::copy_on_device(*context_, data + done, data, part, nullptr);
    }
  }
  return array;
}

Array Workbench::random(Type type, const Dims& shape, std::int64_t bound,
                        std::uint64_t seed) const {
  constexpr std::int64_t longest_period = std::int64_t{1} << 22;
  const std::int64_t count = View{.shape = shape}.size();
  return filled(random_array(type, {std::min(count, longest_period)}, bound, seed), shape);
}

double Workbench::microseconds(const std::function<void()>& work) const {
  if (context_) return 1e3 * cuda::time_on_device(*context_, nullptr, work);
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace perch::measure
