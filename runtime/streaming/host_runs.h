#pragma once
#include <memory>

#include "perch/pipeline.hpp"

namespace perch::detail {
class Engine;
}

namespace perch::streaming {

// The runs of one pipeline on host arrays that are too large, or too slow, to do in one piece.
class HostRuns {
 public:
  HostRuns();
  HostRuns(const HostRuns&) = delete;
  HostRuns& operator=(const HostRuns&) = delete;
  ~HostRuns();

  // Carries out the call that the engine's ports hold, unless one whole run is right for it.
  [[nodiscard]] bool run(detail::Engine& engine, Stream stream);
  // Of each output, if the last call was carried out here; otherwise empty.
  [[nodiscard]] const std::vector<Dims>& last_shapes() const { return last_shapes_; }

 private:
  class State;
  std::unique_ptr<State> state_;
  std::vector<Dims> last_shapes_;
};

}  // namespace perch::streaming
