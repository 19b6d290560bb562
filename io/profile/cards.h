#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "planner/plan/target.h"

namespace perch {

// What sets one GPU apart from others of its architecture. A figure that is not known is 0.
struct Card {
  std::string name;
  int capability = 0;
  double memory_megabytes = 0;
  double multiprocessors = 0;
  double megahertz = 0;
  double peak_gigabytes_per_second = 0;
  double l2_bytes = 0;
  Limits limits{};
};

// Letters and digits in lower case, so that "RTX 4090" is "rtx4090".
[[nodiscard]] std::string card_key(std::string_view name);
// Whether the names differ only in their brands, as "Tesla T4" and "NVIDIA T4" do.
[[nodiscard]] bool is_same_card(std::string_view one, std::string_view other);

// The entry of configs/cards.toml with that name.
[[nodiscard]] std::optional<Card> listed_card(std::string_view name);

// The target with each figure that is known of the card. Its clock and bandwidth serve only
// estimates, so that a plan keeps the choices that were tuned for the profile.
[[nodiscard]] Target with_figures(Target target, const Card& card);
// Lets those two decide as well.
[[nodiscard]] Target at_own_rates(Target target);

}  // namespace perch
