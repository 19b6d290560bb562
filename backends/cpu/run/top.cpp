#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/run/algorithms.h"
#include "core/base/system/stop.h"
#include "core/ir/expr.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t elements_a_task = 1 << 16;
constexpr int run_length = 32;
constexpr double additions_a_value = 4;

// The largest values of a row so far, in falling order, and their positions.
template <class T>
class Leaders {
 public:
  Leaders(const T* row, std::int64_t* positions, std::int64_t wanted)
      : row_(row), positions_(positions), last_(wanted - 1) {
    for (std::int64_t at = 0; at < wanted; ++at) insert(at, at);
  }

  void offer(std::int64_t begin, std::int64_t end) {
    for (; begin + run_length <= end; begin += run_length) {
      if (may_enter(row_ + begin)) offer_each(begin, begin + run_length);
    }
    offer_each(begin, end);
  }

 private:
  static bool is_above(T a, T b) { return !(a <= b) && !std::isnan(b); }

  [[nodiscard]] bool may_enter(const T* run) const {
    const T least = values_[last_];
    int above = 0;
#pragma omp simd reduction(| : above)
    for (int i = 0; i < run_length; ++i) above |= run[i] <= least ? 0 : -1;
    return above != 0 && !std::isnan(least);
  }

  void offer_each(std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) {
      if (is_above(row_[at], values_[last_])) insert(at, last_);
    }
  }

  // In place of what is at `place`, or further up.
  void insert(std::int64_t at, std::int64_t place) {
    for (; place > 0 && is_above(row_[at], values_[place - 1]); --place) {
      values_[place] = values_[place - 1];
      positions_[place] = positions_[place - 1];
    }
    values_[place] = row_[at];
    positions_[place] = at;
  }

  const T* row_;
  std::int64_t* positions_;
  std::int64_t last_;
  std::array<T, most_top_positions> values_{};
};

template <class T>
void top_as(const Rows& rows, std::int64_t wanted, Scheduler& scheduler) {
  const std::int64_t batch = divide_up(elements_a_task, rows.length);
  const std::int64_t tasks = divide_up(rows.count, batch);
  const double cost = additions_a_value * static_cast<double>(rows.length);
  const auto search = [&](std::size_t, std::int64_t task) {
    check_for_stop(cost * static_cast<double>(batch));
    for (std::int64_t row = task * batch; row < std::min((task + 1) * batch, rows.count); ++row) {
      Leaders<T> leaders(static_cast<const T*>(rows.source) + row * rows.length,
                         static_cast<std::int64_t*>(rows.result) + row * wanted, wanted);
      in_stoppable_pieces(rows.length, [&](std::int64_t begin, std::int64_t end) {
        leaders.offer(std::max(begin, wanted), end);
      });
    }
  };
  scheduler.run(scheduler.threads_for(tasks, cost * static_cast<double>(rows.count)), tasks,
                search);
}

}  // namespace

void top_of_each(const Rows& rows, std::int64_t position_count, Scheduler& scheduler) {
  if (position_count == 0) return;
  const std::int64_t wanted = position_count / rows.count;
  switch (rows.type) {
    case Type::f32: return top_as<float>(rows, wanted, scheduler);
    case Type::f64: return top_as<double>(rows, wanted, scheduler);
    case Type::i32: return top_as<std::int32_t>(rows, wanted, scheduler);
    case Type::u32: return top_as<std::uint32_t>(rows, wanted, scheduler);
    case Type::i64: return top_as<std::int64_t>(rows, wanted, scheduler);
    default: return top_as<std::uint64_t>(rows, wanted, scheduler);
  }
}

}  // namespace perch::cpu
