#pragma once
#include <map>
#include <string>

#include "bindings/python/src/arrays.h"
#include "perch/pipeline.hpp"

namespace perch::python {

// The GPU arrays that a pipeline has bound, by name.
using BoundArrays = std::map<std::string, Borrowed, std::less<>>;

// `pipeline(**keywords)`: inputs, values that last this call, and `out`. Returns each output by its
// name in `output_names`.
[[nodiscard]] nb::dict call(Pipeline& pipeline, const BoundArrays& bound,
                            const nb::tuple& output_names, const nb::dict& keywords);

}  // namespace perch::python
