#include "backends/cpu/run/algorithms.h"

#include <algorithm>

#include "backends/cpu/run/radix_sort.h"
#include "core/base/stop.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t elements_a_task = 8192;

template <class Work>
void for_each_row(const Rows& rows, double cost, Scheduler& scheduler, const Work& work) {
  const std::int64_t batch = divide_up(elements_a_task, rows.length);
  const std::int64_t tasks = divide_up(rows.count, batch);
  const std::size_t slots = scheduler.threads_for(tasks, cost * rows.count * rows.length);
  scheduler.run(slots, tasks, [&](std::size_t, std::int64_t task) {
    check_for_stop(cost * static_cast<double>(batch * rows.length));
    const std::int64_t end = std::min(rows.count, (task + 1) * batch);
    for (std::int64_t row = task * batch; row < end; ++row) work(row * rows.length);
  });
}

template <class T, class Sum>
void scan_as(const Rows& rows, Scheduler& scheduler) {
  for_each_row(rows, 10, scheduler, [&](std::int64_t start) {
    const T* in = static_cast<const T*>(rows.source) + start;
    T* out = static_cast<T*>(rows.result) + start;
    Sum sum = out[0] = in[0];
    in_stoppable_pieces(rows.length - 1, [&](std::int64_t begin, std::int64_t end) {
      Sum running = sum;
      for (std::int64_t i = begin + 1; i <= end; ++i) out[i] = static_cast<T>(running += in[i]);
      sum = running;
    });
  });
}

template <class Key>
void sort_as(const Rows& rows, Memory& scratch, Scheduler& scheduler) {
  const auto* keys = static_cast<const Key*>(rows.source);
  auto* out = static_cast<Key*>(rows.result);
  if (rows.count == 1) return sort_keys(keys, out, scratch, rows.length, scheduler);
  auto* spare = reinterpret_cast<Key*>(scratch.reserve(rows.count * rows.length * sizeof(Key)));
  for_each_row(rows, 50, scheduler, [&](std::int64_t start) {
    sort_keys(keys + start, out + start, spare + start, rows.length);
  });
}

}  // namespace

void scan_each(const Rows& rows, Scheduler& scheduler) {
  if (rows.length == 0) return;
  if (rows.type == Type::f32) return scan_as<float, double>(rows, scheduler);
  if (rows.type == Type::f64) return scan_as<double, double>(rows, scheduler);
  scan_as<std::uint64_t, std::uint64_t>(rows, scheduler);
}

void sort_each(const Rows& rows, Memory& scratch, Scheduler& scheduler) {
  if (rows.length == 0) return;
  if (size_of(rows.type) == 4) return sort_as<std::uint32_t>(rows, scratch, scheduler);
  sort_as<std::uint64_t>(rows, scratch, scheduler);
}

}  // namespace perch::cpu
