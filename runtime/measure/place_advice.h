#pragma once
#include <string>
#include <vector>

#include "planner/plan/plan.h"

namespace perch::measure {

// One value, and how a kernel reads it.
struct PlaceQuestion {
  Type type = Type::f32;
  Dims shape;
  Pattern pattern = Pattern::uniform;
  Changes changes = Changes::rarely;
  std::int64_t length = 0;  // of the array that the kernel works on

  [[nodiscard]] std::int64_t entries() const { return View{.shape = shape}.size(); }
  [[nodiscard]] std::int64_t bytes() const {
    return entries() * static_cast<std::int64_t>(size_of(type));
  }
};

struct PlaceAdvice {
  Placement placement = Placement::global;
  std::string reason;
  double microseconds = 0;
  std::vector<Rejection> rejected;
  std::vector<std::string> declaration;  // lines of CUDA
};

// Plans the smallest pipeline that reads such a value.
[[nodiscard]] PlaceAdvice advise(const PlaceQuestion& question, const Target& target);

}  // namespace perch::measure
