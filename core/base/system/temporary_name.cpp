#include "core/base/system/temporary_name.h"

#include <unistd.h>

#include <utility>

namespace perch {
namespace {

// A handler may walk the list at any time, so slots are used again and never freed. Whoever empties
// a slot owns its path.
struct PathSlot {
  std::atomic<const std::string*> path;
  PathSlot* next;
};
std::atomic<PathSlot*> path_slots = nullptr;
std::atomic<int> empty_slots = 0;  // spares a folder of frames a search for each

std::atomic<const std::string*>* slot_for(const std::string* path) {
  for (PathSlot* slot = path_slots; slot != nullptr && empty_slots > 0; slot = slot->next) {
    const std::string* empty = nullptr;
    if (!slot->path.compare_exchange_strong(empty, path)) continue;
    --empty_slots;
    return &slot->path;
  }
  auto* const slot = new PathSlot{path, path_slots};
  while (!path_slots.compare_exchange_weak(slot->next, slot)) continue;
  return &slot->path;
}

}  // namespace

TemporaryName::TemporaryName(std::string path)
    : path_(new std::string(std::move(path))), slot_(slot_for(path_)) {}

TemporaryName::~TemporaryName() {
  ::unlink(path_->c_str());
  const std::string* mine = path_;
  if (!slot_->compare_exchange_strong(mine, nullptr)) return;
  ++empty_slots;
  delete path_;
}

void remove_temporary_names() noexcept {
  for (PathSlot* slot = path_slots; slot != nullptr; slot = slot->next) {
    const std::string* const path = slot->path.exchange(nullptr);
    if (path == nullptr) continue;
    ::unlink(path->c_str());
    const std::string* empty = nullptr;
    slot->path.compare_exchange_strong(empty, path);
  }
}

}  // namespace perch
