#include "tests/emulator/threads.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace perch::emulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr std::size_t stack_bytes = 256 << 10;

enum class State : std::uint8_t { ready, waits_for_warp, waits_for_block, done };

struct Thread {
  State state = State::done;
  std::array<unsigned, 2> words{};  // by turns, as a lane may be one exchange ahead of another
  unsigned exchanges = 0;
  std::jmp_buf resume{};
  std::unique_ptr<char[]> stack{new char[stack_bytes]};
};

struct Machine {
  Device device;
  Entry entry = nullptr;
  const void* arguments = nullptr;
  std::vector<std::unique_ptr<Thread>> threads;
  std::jmp_buf scheduler{};

  Thread& current() { return *threads[device.thread.x]; }
};

Machine machine;

// Unlike swapcontext, these jumps make no system call.
void pause_as(State state) {
  machine.current().state = state;
  if (_setjmp(machine.current().resume) == 0) _longjmp(machine.scheduler, 1);
}

void resume(unsigned thread) {
  machine.device.thread.x = thread;
  if (_setjmp(machine.scheduler) == 0) _longjmp(machine.current().resume, 1);
}

[[noreturn]] void serve() {
  for (;;) {
    pause_as(State::done);
    machine.entry(&machine.device, machine.arguments);
  }
}

void add_thread() {
  machine.device.thread.x = machine.threads.size();
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {machine.threads.emplace_back(new Thread)->stack.get(), 0, stack_bytes};
  makecontext(&context, serve, 0);
  if (_setjmp(machine.scheduler) == 0) setcontext(&context);
}

unsigned exchange(unsigned word, unsigned source) {
  const unsigned turn = machine.current().exchanges++ % 2;
  machine.current().words[turn] = word;
  pause_as(State::waits_for_warp);
  return machine.threads[machine.device.thread.x / warp_size * warp_size + source]->words[turn];
}

// Lets the threads go on if all of them are in `state`.
bool release(std::span<const std::unique_ptr<Thread>> threads, State state) {
  if (!std::ranges::all_of(threads, [&](const auto& one) { return one->state == state; }))
    return false;
  for (const auto& one : threads) one->state = State::ready;
  return true;
}

bool run_block(std::span<const std::unique_ptr<Thread>> threads, bool backwards) {
  const auto count = static_cast<unsigned>(threads.size());
  for (const auto& one : threads) one->exchanges = 0;
  do {
    for (unsigned turn = 0; turn < count; turn += warp_size) {
      const unsigned first = backwards ? count - warp_size - turn : turn;
      do {
        for (unsigned lane = 0; lane < warp_size; ++lane)
          resume(first + (backwards ? warp_size - 1 - lane : lane));
      } while (release(threads.subspan(first, warp_size), State::waits_for_warp));
    }
  } while (release(threads, State::waits_for_block));
  return release(threads, State::done);
}

}  // namespace

bool run_grid(Entry entry, const void* arguments, unsigned blocks, unsigned threads) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  while (machine.threads.size() < threads) add_thread();
  machine.entry = entry;
  machine.arguments = arguments;
  machine.device = {.threads = {threads},
                    .blocks = {blocks},
                    .wait_for_block = [] { pause_as(State::waits_for_block); },
                    .exchange = exchange};
  for (unsigned block = 0; block < blocks; ++block) {
    machine.device.block.x = block;
    if (run_block(std::span(machine.threads).first(threads), block % 2 == 1)) continue;
    machine.threads.clear();
    return false;
  }
  return true;
}

}  // namespace perch::emulator
