#include "io/profile/cards.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "io/profile/profile_format.h"
#include "planner/plan/costs.h"

namespace perch {

namespace embedded {
std::string_view cards();
}  // namespace embedded

namespace {

// Of the data sheet's rate, what a kernel that copies reaches: 4,080 of 4,800 GB/s on an H200.
constexpr double copy_share = 0.85;

std::string model_of(std::string_view name) {
  std::string key = card_key(name);
  for (const std::string_view brand : {"nvidia", "tesla", "geforce", "jetson"}) {
    if (key.starts_with(brand)) key.erase(0, brand.size());
  }
  return key;
}

}  // namespace

std::string card_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

bool is_same_card(std::string_view one, std::string_view other) {
  return model_of(one) == model_of(other);
}

std::optional<Card> listed_card(std::string_view name) {
  const TomlValue document = parse_toml(std::string(embedded::cards()), "configs/cards.toml");
  for (const TomlValue& entry : document.as_table()) {
    const std::vector<TomlValue>& row = entry.as_array();
    constexpr std::size_t figures = 6;  // other names follow them
    const auto is_named = [&](const TomlValue& other) { return is_same_card(other.text, name); };
    if (!is_same_card(entry.key, name) && std::none_of(row.begin() + figures, row.end(), is_named))
      continue;
    return Card{.name = entry.key,
                .capability = static_cast<int>(row[0].as_integer()),
                .memory_megabytes = row[1].as_number(),
                .multiprocessors = row[2].as_number(),
                .megahertz = row[3].as_number(),
                .peak_gigabytes_per_second = row[4].as_number(),
                .l2_bytes = row[5].as_number() * (1 << 20)};
  }
  return std::nullopt;
}

Target with_figures(Target target, const Card& card) {
  const auto take = [](auto& figure, auto known) {
    if (known > 0) figure = known;
  };
  Costs costs = *target.costs;
  costs.memory_megabytes = card.memory_megabytes;
  take(costs.multiprocessors, card.multiprocessors);
  take(costs.clock_factor, card.megahertz / costs.megahertz);
  take(costs.bandwidth_factor,
       card.peak_gigabytes_per_second * copy_share / costs.gigabytes_per_second);
  take(costs.l2_bytes, card.l2_bytes);
  target.costs = std::make_shared<const Costs>(costs);

  Limits& limits = target.limits;
  if (card.limits.shared_bytes > 0) {
    limits.shared_bytes = card.limits.shared_bytes;
    limits.shared_bytes_per_sm = limits.shared_bytes + limits.shared_reserved_bytes;
  }
  for (const auto limit : {&Limits::shared_bytes_per_sm, &Limits::threads_per_sm,
                           &Limits::blocks_per_sm, &Limits::registers_per_sm}) {
    take(limits.*limit, card.limits.*limit);
  }
  return target;
}

Target at_own_rates(Target target) {
  Costs costs = *target.costs;
  costs.megahertz *= std::exchange(costs.clock_factor, 1);
  costs.gigabytes_per_second *= std::exchange(costs.bandwidth_factor, 1);
  target.costs = std::make_shared<const Costs>(costs);
  return target;
}

}  // namespace perch
