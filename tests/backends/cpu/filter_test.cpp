#include <gmock/gmock.h>

#include "backends/cpu/compile/routine.h"
#include "core/base/text.h"
#include "perch/perch.hpp"
#include "runtime/inspect/inspect.h"

namespace perch {
namespace {

std::size_t filters_run_for(std::string_view formula, Type type) {
  Pipeline pipeline = Pipeline::parse(
      fmt::format("pipeline.outputs = ['y']\ninputs.x = '{}'\n"
                  "tables.t = {{ expr = '1 / (i + 1)', size = 40 }}\nnodes.y = '{}'",
                  type, formula),
      {.device = "cpu"});
  const Array x(type, {300, 200});
  const std::shared_ptr<const Plan> plan = plan_for(pipeline, {{"x", x.view()}});
  std::size_t filters = 0;
  for (const Kernel& kernel : plan->kernels) {
    const cpu::Routine routine =
        cpu::make_routine(kernel, *cpu::available_loop_sets().back(), plan->target);
    filters += std::ranges::count(routine.body, cpu::Action::Kind::filter, &cpu::Action::kind);
  }
  return filters;
}

TEST(CpuFilter, FirReachesTheTunedLoop) {
  for (const Type type : {Type::u8, Type::i16, Type::f32, Type::f64}) {
    for (const char* formula : {"fir(x, t)", "fir(x, t, axis=0)", "abs(fir(x * 2, t)) + 1",
                                "fir(x, t, axis=0)[59:]", "sum(fir(x[5:, 1:], t))"}) {
      EXPECT_EQ(filters_run_for(formula, type), 1U) << formula << " on " << name_of(type);
    }
  }
  EXPECT_EQ(filters_run_for("fir(fir(x, t), t, axis=0)", Type::f32), 2U);
  EXPECT_EQ(filters_run_for("poly(x, t)", Type::f32), 0U);
}

}  // namespace
}  // namespace perch
