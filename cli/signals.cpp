#include "cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace perch::cli {
namespace {

// A handler may walk the list at any time, so it only grows and is never freed.
struct Doomed {
  std::string path;
  const Doomed* next;
};
std::atomic<const Doomed*> doomed_files = nullptr;

void remove_and_end(int signal) {
  for (const Doomed* file = doomed_files; file != nullptr; file = file->next) {
    ::unlink(file->path.c_str());
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void remove_on_signal(const std::string& path) {
  doomed_files = new Doomed{path, doomed_files};
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, remove_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace perch::cli
