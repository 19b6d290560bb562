#include "io/arrays/array_source.h"

#include <algorithm>

#include "core/base/system/stop.h"

namespace perch {

Array ArraySource::read_all() {
  constexpr std::int64_t least_piece = 1 << 21;
  Array values(type, shape);
  const std::int64_t piece = (least_piece / std::max<std::int64_t>(granule, 1) + 1) * granule;
  for (std::int64_t first = 0; first < values.size(); first += piece) {
    check_for_stop();
    read(first, std::min(piece, values.size() - first),
         static_cast<std::byte*>(values.view().data) + first * size_of(type));
  }
  return values;
}

}  // namespace perch
