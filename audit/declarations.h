#pragma once
#include "audit/prices.h"

namespace perch::audit {

// `name` if CUDA could spell it, and otherwise the stand-in.
[[nodiscard]] std::string identifier(std::string_view name, std::string_view stand_in);

// The CUDA that puts `bytes` of a table, which `load` reads, in a better place.
[[nodiscard]] std::vector<std::string> table_declaration(const Table& table, const Touch& load,
                                                         std::int64_t bytes, Placement place,
                                                         BlockShape shape);

// The loop in which a block's threads share a copy to `table`.
[[nodiscard]] std::vector<std::string> shared_copy(std::string_view table, std::string_view source,
                                                   std::string_view entries, BlockShape shape);

}  // namespace perch::audit
