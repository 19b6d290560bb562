#pragma once
#include <functional>
#include <span>
#include <vector>

#include "runtime/streaming/pass/chunk_buffer.h"
#include "runtime/streaming/pass/elements.h"
#include "runtime/streaming/pass/merger.h"
#include "runtime/streaming/pass/pass_runners.h"

namespace perch::streaming {

// What one trip over this rank's rows works with.
struct PassContext {
  const Device& device;
  const ChunkPlan& chunks;
  const ChunkPass& pass;
  PassRunners& runners;
  std::span<const ElementReader> readers;  // by input of the whole run
  std::span<const ElementWriter> writers;  // by output of the whole run
  std::span<const ParameterValue> values;
  RowRange& rows;
  // The inputs that are not cut and the earlier results, by their port in the pass's plan.
  std::span<const View> fixed;
  std::vector<Array>& totals;  // of the carries: at `rows.begin`, and afterwards at the end
  std::span<Array> gains;      // if there are any: they take what the totals gain
  std::vector<Merger>& mergers;
  std::function<void(std::int64_t rows_done, std::int64_t bytes)> progress;
};

// Takes each chunk from its readers to its writers and mergers. Each worker has one of `buffers`.
void run_pass(const PassContext& context, std::vector<ChunkBuffer>& buffers);

}  // namespace perch::streaming
