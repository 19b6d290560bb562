#pragma once

namespace perch {

// The numbers behind a target's predictions and launches. docs/placement.md defines each one.
struct Costs {
  // The card.
  double multiprocessors = 0;
  double megahertz = 0;
  double warp = 0;
  double gigabytes_per_second = 0;
  double constant_cache_bytes = 0;
  double l1_bytes = 0;  // with shared memory, where the two are one
  double l2_bytes = 0;
  double memory_megabytes = 0;  // 0 if it is not known

  // Arithmetic. All but the first are in f32 additions.
  double additions_per_cycle = 0;
  double integer = 0;
  double f64 = 0;
  double convert = 0;
  double divide = 0;
  double function = 0;
  double lookup = 0;  // with its address

  // Cycles of one SM.
  double constant_address = 0;  // for each different address in a warp's read
  double constant_miss = 0;
  double constant_broadcast = 0;  // for a read of one address by the whole warp
  double shared_broadcast = 0;
  double global_broadcast = 0;
  double shared_bank = 0;  // for each turn that the busiest bank takes
  double global_bank = 0;
  double global_line = 0;  // for each different cache line in a warp's read
  double l1_miss = 0;      // for each thread that misses
  double l2_miss = 0;
  double constant_cold = 0;  // waited for each 64 bytes of a first sweep
  double global_cold = 0;
  double stage_kilobyte = 0;
  double block_argument = 0;  // for each byte of arguments, in each block

  // Microseconds.
  double launch = 0;
  double resident = 0;  // added to a launch that reads any value outside its arguments
  double args_kilobyte = 0;
  double upload = 0;
  double upload_kilobyte = 0;
  double first_load = 0;  // before a value arrives from global memory
  double barrier = 0;     // to start staging, and to wait for it

  // Fractions.
  double persistent = 0;  // of the memory time, added by a persistent grid
  double crowding = 0;    // likewise, if shared memory took all of L1
  double kept = 0;        // of the counted arithmetic, which the compiler does not fold away
  double rarely = 0;      // of runs, in which such a value has changed

  // Only for estimates of a finished plan, so they change no decision.
  double specials_per_cycle = 0;
  double stall = 0;       // the fraction that waiting adds to the time of the busiest unit
  double dependent = 0;   // cycles from one of a thread's instructions to its next
  double round_trip = 0;  // microseconds that a thread waits for memory
  double gap = 0;         // microseconds from one launch to the next, on the device

  // The rates of the card that a plan is for, over those above, which its choices are tuned to.
  // These two are in no profile.
  double clock_factor = 1;
  double bandwidth_factor = 1;

  // Launch tuning.
  double threads = 0;
  double thread_bytes = 0;  // to have in flight
  double thread_work = 0;   // the most additions' worth of work on those bytes
  double unrolled = 0;      // of which this much is written out, and the rest is a loop
  double staging_ratio = 0;
  double staged_threads = 0;
  double staged_blocks = 0;
  double staged_thread_bytes = 0;
  double reduce_threads = 0;
  double reduce_blocks = 0;
  double reduce_thread_bytes = 0;
  double axis_threads = 0;
  double most_vectors = 0;
  double light_work = 0;  // for each element; a thread with more needs more loads in flight
  double row_value_factor = 0;
  double half_block_factor = 0;
  double staged_tile_ratio = 0;
  double resident_work = 0;
  double resident_accumulators = 0;
  double resident_registers = 0;
  double reduce_unrolled = 0;
  double wide_arrays = 0;
  double short_loop_rounds = 0;
  double long_loop_unrolled = 0;
  double axis_warps = 0;
  double axis_single_threads = 0;
  double axis_thread_elements = 0;
  double axis_thread_merges = 0;
  double axis_blocks = 0;
  double axis_staged_bytes = 0;
  double axis_unrolled = 0;
  double axis_unrolled_instructions = 0;
  double row_thread_bytes = 0;
  double row_team_bytes = 0;
  double redone_work = 0;
  double window_elements = 0;
  double window_threads = 0;
  double window_registers = 0;
  double window_instructions = 0;
  double strip_elements = 0;
  double strip_ratio = 0;
  double strip_warps = 0;
  double strip_unrolled = 0;
  double shuffle = 0;
  double function_factor = 0;
  double prefetch_rows = 0;
  double prefetch_bytes = 0;
  double transposed_side = 0;
};

}  // namespace perch
