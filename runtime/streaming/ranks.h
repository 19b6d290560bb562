#pragma once
#include <functional>
#include <string>
#include <vector>

#include "perch/array.hpp"
#include "perch/options.hpp"

// Collectives, all built on `Ranks::all_gather`. Every rank must make the same calls.
namespace perch::streaming {

// Each rank's bytes, in the order of the ranks.
[[nodiscard]] std::vector<std::string> gather(const Ranks& ranks, const std::string& mine);
// The same for dense host arrays.
[[nodiscard]] std::vector<std::vector<Array>> gather(const Ranks& ranks,
                                                     const std::vector<Array>& mine);

inline void wait_for_all(const Ranks& ranks) { static_cast<void>(gather(ranks, "")); }

// Calls `work`. If that throws on any rank, this throws on all, so that none is left waiting.
void all_or_none(const Ranks& ranks, const std::function<void()>& work);

}  // namespace perch::streaming
