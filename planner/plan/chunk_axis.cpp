#include "planner/plan/chunk_axis.h"

#include <algorithm>
#include <numeric>

namespace perch {

std::optional<Rate> Rate::times(std::int64_t factor, std::int64_t divisor) const {
  Rate product;
  if (factor <= 0 || divisor <= 0 ||
      __builtin_mul_overflow(positions, factor, &product.positions) ||
      __builtin_mul_overflow(rows, divisor, &product.rows)) {
    return std::nullopt;
  }
  const std::int64_t common = std::gcd(product.positions, product.rows);
  return Rate{product.positions / common, product.rows / common};
}

std::int64_t Rows::position(std::int64_t row, const CutAxis& cut) const {
  const std::int64_t place = cut.rate.positions_in(whole_multiple(row, granule));
  return open_ended ? place : std::min(place, cut.extent);
}

RowRange Rows::share_of(int rank, int ranks) const {
  const std::int64_t granules = padded() / granule;
  const auto start = [&](std::int64_t of) {
    const std::int64_t before = granules / ranks * of + std::min(granules % ranks, of);
    return std::min(before * granule, count);
  };
  return {start(rank), start(rank + 1)};
}

}  // namespace perch
