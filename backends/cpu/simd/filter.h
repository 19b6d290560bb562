#pragma once
#include <algorithm>
#include <cmath>

#include "backends/cpu/simd/map.h"

// Sliding weighted sums, which stay in registers from the first weight to the last.
namespace perch::cpu::PERCH_ISA {

template <class T, class Sample>
class FilterSums {
 public:
  FilterSums(void* out, const FilterArgs& args) : out_(static_cast<T*>(out)), args_(args) {}

  void run(std::size_t n) const {
    if (args_.addresses.data == nullptr) {
      return n >= wide ? slide<wide>(n) : n >= narrow ? slide<narrow>(n) : slide<1>(n);
    }
    for (std::size_t i = 0; i < n;) {
      const std::int64_t address = at(args_.addresses, i);
      if (i + wide <= n && are_alike<wide>(i)) {
        i += add_up<wide>(i, address, args_.length);
      } else if (i + narrow <= n && are_alike<narrow>(i)) {
        i += add_up<narrow>(i, address, args_.length);
      } else {
        i += add_up<1>(i, address, std::min(args_.length, at(args_.positions, i) + 1));
      }
    }
  }

 private:
  static constexpr std::size_t wide = 256 / sizeof(T);  // enough sums to hide their latency
  static constexpr std::size_t narrow = 32 / sizeof(T);

  static std::int64_t at(const Value& value, std::size_t i) {
    return static_cast<const std::int64_t*>(value.data)[value.step != 0 ? i : 0];
  }

  // The last sums overlap those before.
  template <std::size_t count>
  void slide(std::size_t n) const {
    for (std::size_t i = 0; i < n; i += count) {
      const std::size_t first = std::min(i, n - count);
      add_up<count>(first, static_cast<std::int64_t>(first), args_.length);
    }
  }

  // Whether these elements are neighbours in memory, and use every weight.
  template <std::size_t count>
  [[nodiscard]] bool are_alike(std::size_t first) const {
    const std::int64_t last = args_.length - 1;
    const std::int64_t start = at(args_.addresses, first);
    if (at(args_.positions, first) < last ||
        at(args_.addresses, first + count - 1) - start != count - 1) {
      return false;
    }
    const auto* addresses = static_cast<const std::int64_t*>(args_.addresses.data) + first;
    const auto* positions = static_cast<const std::int64_t*>(args_.positions.data);
    std::int64_t apart = 0;
    std::int64_t early = 0;
    for (std::int64_t i = 0; i < std::int64_t{count}; ++i) apart |= addresses[i] ^ (start + i);
    if (args_.positions.step != 0) {
      for (std::size_t i = 0; i < count; ++i) early |= positions[first + i] - last;
    }
    return apart == 0 && early >= 0;
  }

  template <std::size_t count>
  std::size_t add_up(std::size_t first, std::int64_t address, std::int64_t length) const {
    const Sample* newest = static_cast<const Sample*>(args_.samples) + address;
    T sums[count];
    const auto add = [&](std::int64_t k, auto before) {
      const T weight = sizeof(T) == sizeof(float) || args_.weight_type == Type::f32
                           ? static_cast<const float*>(args_.weights)[k]
                           : static_cast<const T*>(args_.weights)[k];
      const Sample* samples = newest - k * args_.stride;
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) {
        sums[i] = std::fma(weight, static_cast<T>(samples[i]), before(i));
      }
    };
    add(0, [](std::size_t) { return T{0}; });
    for (std::int64_t k = 1; k < length; ++k) add(k, [&](std::size_t i) { return sums[i]; });
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) out_[first + i] = sums[i];
    return count;
  }

  T* out_;
  FilterArgs args_;
};

template <class T, class Sample>
[[gnu::flatten]] void apply_filter(void* out, const FilterArgs& args, std::size_t n) {
  FilterSums<T, Sample>(out, args).run(n);
}

inline FilterLoop find_filter_loop(Type type, Type sample) {
  if (sample == Type::boolean || is_only_stored(sample)) return nullptr;
  return visit_number(sample, [&]<class Sample>(Sample) -> FilterLoop {
    if constexpr (sizeof(Sample) <= 2 || std::is_same_v<Sample, float>) {
      if (type == Type::f32) return apply_filter<float, Sample>;
    }
    return type == Type::f64 ? apply_filter<double, Sample> : nullptr;
  });
}

}  // namespace perch::cpu::PERCH_ISA
