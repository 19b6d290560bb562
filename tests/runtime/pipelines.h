#pragma once
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "perch/perch.hpp"

namespace perch::test {

using Floats = std::vector<float>;

// A pipeline on the CPU. `sections` follow its list of outputs.
inline Pipeline cpu_pipeline(const std::string& outputs, const std::string& sections,
                             Options options = {}) {
  options.device = "cpu";
  return Pipeline::parse("[pipeline]\noutputs = [" + outputs + "]\n" + sections,
                         std::move(options));
}

// y = `formula` of the f32 input x.
inline Pipeline of_x(const std::string& formula, const std::string& sections = {},
                     Options options = {}) {
  return cpu_pipeline("'y'",
                      "[inputs]\nx = 'f32'\n" + sections + "\n[nodes]\ny = '" + formula + "'",
                      std::move(options));
}

inline Floats y_of(Pipeline& pipeline, const Floats& x) {
  return pipeline.run({{"x", view(x)}})["y"].to_vector<float>();
}

}  // namespace perch::test

#define EXPECT_REFUSED(statement, text)              \
  EXPECT_THAT([&] { static_cast<void>(statement); }, \
              testing::ThrowsMessage<perch::Error>(testing::HasSubstr(text)))
