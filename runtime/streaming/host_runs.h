#pragma once
#include <memory>
#include <vector>

#include "runtime/ports/ports.h"

namespace perch::streaming {

// The runs of one pipeline on host arrays that are too large, or too slow, to do in one piece.
class HostRuns {
 public:
  HostRuns(const SharedState& shared, const ParameterSet& parameters, const Ports& ports);
  HostRuns(const HostRuns&) = delete;
  HostRuns& operator=(const HostRuns&) = delete;
  ~HostRuns();

  // Carries out the call that the ports hold, unless one whole run is right for it.
  [[nodiscard]] bool run(const Plan& whole, Stream stream);
  // Of each output, if the last call was carried out here; otherwise empty.
  [[nodiscard]] const std::vector<Dims>& last_shapes() const { return last_shapes_; }
  // How many chunks the last call computed here, in all its passes.
  [[nodiscard]] std::int64_t last_chunks() const { return last_chunks_; }

 private:
  class State;

  void store_merged(const std::vector<Array>& merged, std::span<const View> outputs);

  const SharedState& shared_;
  const ParameterSet& parameters_;
  const Ports& ports_;
  std::unique_ptr<State> state_;
  std::vector<Dims> last_shapes_;
  std::int64_t last_chunks_ = 0;
};

}  // namespace perch::streaming
