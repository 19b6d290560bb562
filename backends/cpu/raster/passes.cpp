// A raster worker's passes over one block, and what it fetches ahead between them.
#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/raster/raster_worker.h"

namespace perch::cpu {

// Left to itself, the processor would wait for memory in the fetches and leave it idle in the rest.
void RasterWorker::look_ahead(std::size_t lane) {
  std::size_t bytes = 0;
  for (const LineStage& own : plan_.line_stages) {
    if (own.ahead.empty()) continue;
    std::int64_t furthest = INT64_MIN;
    for (const LineWork::Use& use : own.uses) furthest = std::max(furthest, start_of(use, lane));
    for (const LineWork::Use& use : own.uses) {
      const std::int64_t start = start_of(use, lane + 1);
      if (start <= furthest) continue;
      for (const LineStage::Span& span : own.ahead) {
        const std::uintptr_t first =
            reinterpret_cast<std::uintptr_t>(plan_.binding.operands[span.operand]) +
            start * span.element_bytes + span.begin;
        ahead_.push_back({first, first + span.end - span.begin});
        bytes += span.end - span.begin;
      }
    }
  }
  const Stage& last = plan_.last_stages.front();
  const std::size_t shares =
      std::max<std::size_t>(last.passes.size(), 1) * divide_up(plan_.grid().columns, last.block);
  share_ = divide_up(bytes, shares * cache_line) * cache_line;
}

Lines RasterWorker::take_ahead() {
  std::size_t bytes = share_;
  for (; !ahead_.empty(); ahead_.pop_back()) {
    Lines& lines = ahead_.back();
    if (lines.end - lines.next >= bytes || ahead_.size() == 1) return lines.take(bytes);
    bytes -= lines.end - lines.next;
    lines.fetch_rest();
  }
  return {};
}

// A last group overlaps those before, so no lane reads or writes past the end.
[[gnu::always_inline]] inline void RasterWorker::perform(const Pass& pass, std::int64_t column,
                                                         std::size_t n) {
  Value args[3];
  for (std::size_t k = 0; k < 3; ++k) {
    args[k] = {address(pass.args[k], column), pass.args[k].bytes != 0 ? group_length : 0};
  }
  if (pass.kind == Pass::Kind::gather) args[0] = {plan_.binding.operands[pass.table]};
  std::byte* out = address(pass.result, column);
  pass.operation.loop(out, args[0], args[1], args[2], n / group_length * group_length,
                      pass.operation);
  if (n % group_length == 0) return;
  const std::size_t skipped = n - group_length;
  for (std::size_t k = pass.kind == Pass::Kind::gather ? 1 : 0; k < 3; ++k) {
    args[k].data = static_cast<const std::byte*>(args[k].data) + skipped * pass.args[k].bytes;
  }
  pass.operation.loop(out + skipped * pass.result.bytes, args[0], args[1], args[2], group_length,
                      pass.operation);
}

// False if a check fails.
bool RasterWorker::run_passes(const Stage& stage, std::int64_t column, std::size_t n) {
  for (const Pass& pass : stage.passes) {
    // The blocks push the passes themselves out of the first-level cache.
    if (&pass != &stage.passes.back()) {
      __builtin_prefetch(&(&pass)[1].kind);
      __builtin_prefetch(&(&pass)[1].operation);
    }
    if (pass.kind == Pass::Kind::taps) {
      add_taps(pass, column, n + pass.extra);
    } else if (pass.kind != Pass::Kind::check) {
      if (!ahead_.empty()) take_ahead().fetch_rest();
      perform(pass, column, n + pass.extra);
    } else if (!passes_check(pass, column, n + pass.extra)) {
      return false;
    }
  }
  return true;
}

bool RasterWorker::passes_check(const Pass& pass, std::int64_t column, std::size_t n) const {
  Summary found;
  loops_.summarize(found, address(pass.args[0], column), nullptr, Type::i32, n, {.range = true},
                   {});
  return found.range.least >= pass.bounds.least && found.range.greatest <= pass.bounds.greatest;
}

void RasterWorker::add_taps(const Pass& pass, std::int64_t column, std::size_t n) {
  const bool single = pass.operation.type == Type::f32;
  const Word sign = single ? std::bit_cast<std::uint32_t>(-0.0F) : std::bit_cast<Word>(-0.0);
  const Word one = single ? std::bit_cast<std::uint32_t>(1.0F) : std::bit_cast<Word>(1.0);
  taps_.resize(std::max(taps_.size(), pass.taps.size()));
  Tap* next = taps_.data();
  for (const auto& [samples, weights, is_negated] : pass.taps) {
    Tap tap{address(samples, column), one};
    if (weights.bytes != 0) {
      tap.weights = address(weights, column);
    } else if (weights.origin != no_register) {
      std::memcpy(&tap.weight, origins_[weights.origin], sizeof tap.weight);
      if (pass.skips_zeros && from_word<float>(tap.weight) == 0) continue;
    }
    if (is_negated) tap.weight ^= sign;
    *next++ = tap;
  }
  const Source& start = pass.args[0];
  pass.add_taps(address(pass.result, column),
                start.origin == no_register
                    ? Value{&sign}
                    : Value{address(start, column), start.bytes != 0 ? group_length : 0},
                {taps_.data(), next}, n, take_ahead());
}

}  // namespace perch::cpu
