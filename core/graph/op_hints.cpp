#include "core/graph/op_hints.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/base/types/type_names.h"

namespace perch {
namespace {

// A call of NumPy, SciPy, PyTorch or C, and an expression with the same values.
constexpr std::pair<std::string_view, std::string_view> translations[] = {
    {"bitwise_invert(k)", "~k"},
    {"bitwise_left_shift(k, n)", "k << n"},
    {"bitwise_right_shift(k, n)", "k >> n"},
    {"bucketize(x, edges)", "searchsorted(edges, x)"},
    {"cat([a, b])", "concatenate([a, b])"},
    {"clamp(x, lo, hi)", "clip(x, lo, hi)"},
    {"concat([a, b])", "concatenate([a, b])"},
    {"cumulative_sum(x)", "cumsum(x)"},
    {"div(a, b)", "a / b"},
    {"exp10(x)", "10.0 ** x"},
    {"expit(x)", "1 / (1 + exp(-x))"},
    {"extract(x > 0, x)", "compress(x > 0, x)"},
    {"flatnonzero(x)", "nonzero(ravel(x))[0]"},
    {"flatten(x)", "ravel(x)"},
    {"fliplr(m)", "flip(m, 1)"},
    {"flipud(m)", "flip(m, 0)"},
    {"gaussian_filter1d(m, 2)", "gaussian_filter(m, 2, axes=-1)"},
    {"grey_dilation(m, 3)", "maximum_filter(m, 3)"},
    {"grey_erosion(m, 3)", "minimum_filter(m, 3)"},
    {"lerp(a, b, w)", "a + w * (b - a)"},
    {"ln(x)", "log(x)"},
    {"maximum_filter1d(m, 3)", "maximum_filter(m, 3, axes=-1)"},
    {"minimum_filter1d(m, 3)", "minimum_filter(m, 3, axes=-1)"},
    {"mul(a, b)", "a * b"},
    {"neg(x)", "-x"},
    {"numel(x)", "size(x)"},
    {"ones(3)", "broadcast_to(1.0, 3)"},
    {"permute(m, [1, 0])", "transpose(m, [1, 0])"},
    {"permute_dims(m, [1, 0])", "transpose(m, [1, 0])"},
    {"range(3)", "arange(3)"},
    {"relu(x)", "maximum(x, 0)"},
    {"rsqrt(x)", "1 / sqrt(x)"},
    {"sgn(x)", "sign(x)"},
    {"sigmoid(x)", "1 / (1 + exp(-x))"},
    {"sobel(m)", "correlate_nd(m, [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])"},
    {"sub(a, b)", "a - b"},
    {"uniform_filter1d(m, 3)", "uniform_filter(m, 3, axes=-1)"},
    {"unsqueeze(x, 0)", "x[None, ...]"},
    {"zeros(3)", "broadcast_to(0.0, 3)"},
};

// Functions of those libraries that look like a slip for an op, and mean something else.
constexpr std::string_view lookalikes[] = {"arcsine", "exp1", "insert", "int_",
                                           "isin",    "mood", "tmax",   "tmin"};

}  // namespace

std::string missing_op_help(const Registry& ops, std::string_view name) {
  if (is_ambiguous_type(name)) return type_help(name);
  for (const auto& [theirs, ours] : translations) {
    if (theirs.substr(0, theirs.find('(')) == name) {
      return fmt::format("for {}, write {}.", theirs, ours);
    }
  }
  if (std::ranges::count(lookalikes, name) > 0) return {};
  std::vector<std::string> names;
  for (const auto& entry : ops.all()) names.push_back(entry.first);
  return suggest(name, names);
}

}  // namespace perch
