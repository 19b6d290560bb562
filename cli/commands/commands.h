#pragma once
#include "cli/command.h"

// Each command has its own file.
namespace perch::cli {

[[nodiscard]] Command run_command();
[[nodiscard]] Command plan_command();
[[nodiscard]] Command audit_command();
[[nodiscard]] Command ops_command();
[[nodiscard]] Command schema_command();
[[nodiscard]] Command devices_command();
[[nodiscard]] Command place_command();
[[nodiscard]] Command bench_command();
[[nodiscard]] Command calibrate_command();
[[nodiscard]] Command cache_command();

}  // namespace perch::cli
