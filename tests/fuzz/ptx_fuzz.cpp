#include "audit/audit.h"
#include "planner/plan/costs.h"
#include "tests/fuzz/fuzz_target.h"

void perch::fuzz::exercise(const std::string& bytes) {
  // Enough of a profile that every kind of finding can be made.
  const Costs costs{.multiprocessors = 100,
                    .megahertz = 1000,
                    .warp = 32,
                    .gigabytes_per_second = 4000,
                    .additions_per_cycle = 128,
                    .divide = 10,
                    .constant_address = 2,
                    .global_broadcast = 3,
                    .global_line = 1,
                    .launch = 5,
                    .threads = 256,
                    .staged_threads = 512,
                    .staged_blocks = 2};
  const Target target{.capability = 90,
                      .limits = {.args_bytes = 4096,
                                 .constant_bytes = 65536,
                                 .shared_bytes = 49152,
                                 .shared_bytes_per_sm = 49152,
                                 .threads_per_block = 1024,
                                 .threads_per_sm = 2048,
                                 .blocks_per_sm = 32},
                      .costs = std::make_shared<Costs>(costs)};
  const ptx::Module module =
      ptx::parse(std::make_shared<SourceFile>(SourceFile{"fuzz.ptx", bytes}));
  const audit::Report reports[] = {audit::audit(module, target, {})};
  if (audit::report_text(reports).empty() || audit::report_json(reports).empty()) std::abort();
}
