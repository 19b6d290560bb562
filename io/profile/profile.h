#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "planner/plan/target.h"

namespace perch {

// The compiled-in profiles: "cpu", then the architectures from the oldest.
[[nodiscard]] std::vector<std::string> profile_names();

// The target that `--arch` names: a profile ("sm_90", "cpu"), a card ("a100") or a profile file.
// An architecture with no profile of its own takes the nearest one, with a note.
[[nodiscard]] Target find_target(std::string_view name);

// The target for an installed GPU: its calibrated profile if there is one, else as `find_target`.
// `shared_bytes` is the most that the driver allows a block, or 0 if that is not known.
[[nodiscard]] Target target_for_gpu(int capability, std::string_view card,
                                    std::int64_t shared_bytes = 0);

// The file in which `target_for_gpu` looks for a calibrated profile; empty if there is no home.
[[nodiscard]] std::string calibrated_profile_path(std::string_view card);

// A complete profile file, which `find_target` reads back as `target`.
[[nodiscard]] std::string profile_text(const Target& target);

}  // namespace perch
