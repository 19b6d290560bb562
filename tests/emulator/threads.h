#pragma once

// What a kernel that was compiled for the host needs of the emulator. It includes nothing, so that
// kernels compile quickly.
namespace perch::emulator {

struct Index {
  unsigned x = 0;
};

struct Device {
  Index thread;
  Index block;
  Index threads;
  Index blocks;
  void (*wait_for_block)() = nullptr;
  // Gives the `word` of the warp's lane `source`, once all lanes have got here.
  unsigned (*exchange)(unsigned word, unsigned source) = nullptr;
};

using Entry = void (*)(Device* device, const void* arguments);

// Runs one block after another. Each thread is a coroutine, and each warp runs on until it waits
// for the block, so a missing barrier shows. False if threads wait for others that never come.
[[nodiscard]] bool run_grid(Entry entry, const void* arguments, unsigned blocks, unsigned threads);

}  // namespace perch::emulator
