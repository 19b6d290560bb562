#pragma once
#include "audit/names.h"
#include "audit/prices.h"

// The CUDA that a finding advises. People paste it, so it keeps their types and sizes.
namespace perch::audit {

// Puts a table in a better place. `load` reads it, and none reads beyond its first `bytes`.
[[nodiscard]] std::vector<std::string> table_declaration(const Table& table, const Touch& load,
                                                         std::int64_t bytes, Placement place,
                                                         BlockShape shape, Sources& sources);

// The loop in which a block's threads share the work of `store` on the first `bytes` of `table`,
// which are 0 if they are not known. `source` is the table that it is a plain copy of, if any.
[[nodiscard]] std::vector<std::string> shared_fill(const Table& table, const Touch& store,
                                                   std::int64_t bytes, const Table* source,
                                                   BlockShape shape, Sources& sources);

}  // namespace perch::audit
