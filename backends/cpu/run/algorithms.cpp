#include "backends/cpu/run/algorithms.h"

#include <algorithm>

#include "backends/cpu/run/key_order.h"
#include "backends/cpu/run/sort.h"
#include "core/base/system/stop.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t elements_a_task = 8192;

// Calls `work(start, count)` for batches of `count` rows, from element `start`.
template <class Work>
void for_each_batch(const Rows& rows, double cost, Scheduler& scheduler, const Work& work) {
  const std::int64_t batch = divide_up(elements_a_task, rows.length);
  const std::int64_t tasks = divide_up(rows.count, batch);
  const std::size_t slots = scheduler.threads_for(tasks, cost * rows.count * rows.length);
  scheduler.run(slots, tasks, [&](std::size_t, std::int64_t task) {
    check_for_stop(cost * static_cast<double>(batch * rows.length));
    work(task * batch * rows.length, std::min(batch, rows.count - task * batch));
  });
}

template <class Key>
void sort_as(const Rows& rows, Memory& scratch, Scheduler& scheduler) {
  const auto* keys = static_cast<const Key*>(rows.source);
  auto* out = static_cast<Key*>(rows.result);
  if (rows.count == 1 || rows.length > std::int64_t{longest_whole_sort}) {
    for (std::int64_t start = 0; start < rows.count * rows.length; start += rows.length) {
      sort_keys(keys + start, out + start, rows.length, scratch, scheduler);
    }
    return;
  }
  for_each_batch(rows, 50, scheduler, [&](std::int64_t start, std::int64_t count) {
    for (; count > 0; --count, start += rows.length) {
      sort_keys(keys + start, out + start, rows.length);
    }
  });
}

// A plan that expects long rows makes the keys itself.
template <class Key>
void sort_values(const Rows& rows, Memory& scratch, Scheduler& scheduler) {
  if (!is_float(rows.type) && !is_signed_integer(rows.type)) {
    return sort_as<Key>(rows, scratch, scheduler);
  }
  const KeyOrder<Key> order(rows.type);
  for_each_batch(rows, 50, scheduler, [&](std::int64_t start, std::int64_t count) {
    Key* const keys = static_cast<Key*>(rows.result) + start;
    order.to_keys(static_cast<const Key*>(rows.source) + start, keys, count * rows.length);
    Memory spare;
    Scheduler alone(1);
    sort_as<Key>({keys, keys, type_of<Key>(), count, rows.length}, spare, alone);
    order.to_bits(keys, count * rows.length);
  });
}

}  // namespace

void scan_each(const Rows& rows, Combiner combiner, Scheduler& scheduler) {
  if (rows.length == 0) return;
  const auto scan = host_combiner(combiner, rows.type).scan;
  for_each_batch(rows, 10, scheduler, [&](std::int64_t start, std::int64_t count) {
    const std::size_t offset = start * size_of(rows.type);
    scan(static_cast<const std::byte*>(rows.source) + offset,
         static_cast<std::byte*>(rows.result) + offset, count, rows.length);
  });
}

void sort_each(const Rows& rows, Memory& scratch, Scheduler& scheduler) {
  if (rows.length == 0) return;
  if (size_of(rows.type) == 4) return sort_values<std::uint32_t>(rows, scratch, scheduler);
  sort_values<std::uint64_t>(rows, scratch, scheduler);
}

}  // namespace perch::cpu
