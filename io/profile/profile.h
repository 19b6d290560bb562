#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "io/profile/cards.h"

namespace perch {

// The compiled-in profiles: "cpu", then the architectures from the oldest.
[[nodiscard]] std::vector<std::string> profile_names();

// The target that `--arch` names: a profile ("sm_90", "cpu"), a card ("a100") or a profile file.
// An architecture with no profile of its own takes the nearest one, with a note.
[[nodiscard]] Target find_target(std::string_view name);

// The target for an installed GPU: its calibrated profile if there is one, else that of its
// architecture, with the figures that the driver gives.
[[nodiscard]] Target target_for_gpu(const Card& gpu);

// The file in which `target_for_gpu` looks for a calibrated profile; empty if there is no home.
[[nodiscard]] std::string calibrated_profile_path(std::string_view card);

// A complete profile file, which `find_target` reads back as `target`.
[[nodiscard]] std::string profile_text(const Target& target);

}  // namespace perch
