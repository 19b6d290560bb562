#include "planner/kernels/assemble/access.h"

namespace perch::planner {

Access access_for(const Storage& storage, SizeProgram& sizes, BufferId buffer,
                  const Affine& address, const Shape& domain) {
  Access access{.offset = sizes[address.offset]};
  for (const Size& stride : address.strides) access.strides.push_back(sizes[stride]);

  // Only a real channel axis promises that an element's neighbours are in range too.
  const Shape& shape = storage.shape_of(buffer);
  const bool interleaved = shape.size() > 1 && shape.back().is_fixed() &&
                           shape.back().sample() > 1 && shape.back().sample() <= most_channels &&
                           address.offset.is_fixed() && storage.is_dense(buffer);
  if (interleaved && advances_by(shape.back().sample(), address, domain)) {
    access.width = static_cast<std::int32_t>(shape.back().sample());
    access.channel = static_cast<std::int32_t>(address.offset.sample() % access.width);
  } else if (advances_by(1, address, domain)) {
    access.width = 1;
  }
  return access;
}

}  // namespace perch::planner
