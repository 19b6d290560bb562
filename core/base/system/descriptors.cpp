#include "core/base/system/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

namespace perch {

void reserve_standard_descriptors() noexcept {
  // A folder, so that opening it again as /dev/stdout fails too.
  int stand_in = 0;
  while (stand_in >= 0 && stand_in <= STDERR_FILENO) stand_in = ::open("/", O_PATH | O_CLOEXEC);
  if (stand_in >= 0) ::close(stand_in);
}

}  // namespace perch
