#pragma once
#include "audit/audit.h"
#include "audit/names.h"
#include "audit/trace/trace.h"

namespace perch::audit {

// The values, findings and notes of one trace of `kernel`.
[[nodiscard]] KernelReport examine(const ptx::Function& kernel, const Trace& trace,
                                   const Target& target, Sources& sources);

}  // namespace perch::audit
