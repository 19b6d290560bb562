#include "runtime/files/temporaries.h"

#include <unistd.h>

namespace perch::files {
namespace {

// A handler may walk the list at any time, so slots are used again and never freed. Whoever empties
// a slot owns its path.
struct PathSlot {
  std::atomic<const std::string*> path;
  PathSlot* next;
};
std::atomic<PathSlot*> path_slots = nullptr;

std::atomic<const std::string*>* slot_for(const std::string* path) {
  for (PathSlot* slot = path_slots; slot != nullptr; slot = slot->next) {
    const std::string* empty = nullptr;
    if (slot->path.compare_exchange_strong(empty, path)) return &slot->path;
  }
  auto* const slot = new PathSlot{path, path_slots};
  while (!path_slots.compare_exchange_weak(slot->next, slot)) continue;
  return &slot->path;
}

}  // namespace

NamedTemporary::NamedTemporary(const std::string& path) : slot_(slot_for(new std::string(path))) {}

NamedTemporary::~NamedTemporary() { delete slot_->exchange(nullptr); }

void remove_temporaries() noexcept {
  for (PathSlot* slot = path_slots; slot != nullptr; slot = slot->next) {
    if (const std::string* path = slot->path.exchange(nullptr)) ::unlink(path->c_str());
  }
}

}  // namespace perch::files
