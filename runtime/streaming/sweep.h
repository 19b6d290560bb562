#pragma once
#include <span>
#include <vector>

#include "runtime/streaming/chunked_run.h"
#include "runtime/streaming/merger.h"

namespace perch::streaming {

// One pass over this rank's rows.
struct Sweep {
  const ChunkedRun& run;
  PassRunner& runner;
  std::span<const Source> sources;
  std::span<const Sink> sinks;
  RowRange& rows;
  // Of the inputs that are not cut and the earlier results, by their place in the pass's graph.
  std::span<const View> fixed;
  std::vector<Array>& totals;  // of the running sums: at `rows.begin`, and afterwards at the end
  std::vector<Merger>& mergers;
  std::function<void(std::int64_t rows_done, std::int64_t bytes)> progress;
};

void carry_out(const Sweep& sweep, std::vector<Lane>& lanes);

}  // namespace perch::streaming
