// Compiled once for each instruction set, which PERCH_ISA names.
#include "backends/cpu/simd/loop_set.h"

#include "backends/cpu/simd/arithmetic.h"
#include "backends/cpu/simd/casts.h"
#include "backends/cpu/simd/channels.h"
#include "backends/cpu/simd/filter.h"
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/idioms.h"
#include "backends/cpu/simd/lanes.h"
#include "backends/cpu/simd/movement.h"
#include "backends/cpu/simd/sections.h"
#include "backends/cpu/simd/shuffles.h"
#include "backends/cpu/simd/sleef_calls.h"
#include "backends/cpu/simd/summary.h"
#include "backends/cpu/simd/taps.h"
#include "backends/cpu/simd/transpose.h"
#include "backends/cpu/simd/widths.h"

#define PERCH_SPELL(name) #name
#define PERCH_NAME_OF(name) PERCH_SPELL(name)

namespace perch::cpu::PERCH_ISA {
namespace {

Loop find_loop(Prim prim, Type type, Type operand) {
  if (prim == Prim::load) return find_gather_loop(type, operand);
  if (const Loop loop = find_widening_loop(prim, type, operand)) return loop;
  if (prim == Prim::cast) return find_cast_loop(type, operand);
  if (is_approximate(prim)) return find_function_loop(prim, type);
  return find_arithmetic_loop(prim, operand);
}

}  // namespace

extern constinit const LoopSet loops{
    .name = PERCH_NAME_OF(PERCH_ISA),
    .find_loop = find_loop,
    .idioms = idioms,
    .gather_rows = gather_rows,
    .find_filter_loop = find_filter_loop,
    .find_tap_loop = find_tap_loop,
    .find_word_gather = find_word_gather,
    .call_sleef = call_sleef,
    .find_in_sleef = find_in_sleef,
    .filter_section = filter_section,
    .fill = fill,
    .count = count,
    .pick = pick,
    .interleave = interleave,
    .transpose = transpose,
    .find_shuffle_loop = find_shuffle_loop,
    .copy_uncached = copy_uncached,
    .flush_uncached = flush_uncached,
    .summarize = summarize,
    .integer_sum = integer_sum,
    .sum_rows = sum_rows,
    .finish_sums = finish_sums,
    .add_to_batch = add_to_batch,
    .add_all_to_batch = add_all_to_batch,
    .add_to_sums = add_to_sums,
    .add_to_moments = add_to_moments,
    .add_to_extremes = add_to_extremes,
};

}  // namespace perch::cpu::PERCH_ISA
