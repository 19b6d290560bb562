#pragma once

namespace perch {

// Call it before opening a file that is written or stays open. If the process has closed standard
// input, output or error, that file would get the number, and with it whatever anyone prints. So
// the number goes to a stand-in, on which reading and writing still fail, and which `exec` closes.
void reserve_standard_descriptors() noexcept;

}  // namespace perch
