#pragma once
#include <memory>
#include <span>

#include "perch/pipeline.hpp"
#include "runtime/engine/cached_runner.h"
#include "runtime/engine/lru_cache.h"
#include "runtime/engine/state_buffers.h"
#include "runtime/ports/ports.h"
#include "runtime/streaming/host_runs.h"

namespace perch::detail {

// What is behind one Pipeline, and its runs.
class Engine {
 public:
  Engine(Graph graph, Options options);
  Engine(const Engine& other);
  Engine& operator=(const Engine&) = delete;

  // Throws for a pipeline that was moved from.
  [[nodiscard]] static Engine& of(const Pipeline& pipeline);

  [[nodiscard]] const SharedState& shared() const { return *shared_; }
  [[nodiscard]] ParameterSet& parameters() { return parameters_; }
  [[nodiscard]] Ports& ports() { return ports_; }
  [[nodiscard]] StateBuffers& state() { return state_; }
  // The slot of a uniform or table. Throws for any other name.
  [[nodiscard]] std::size_t slot_named(std::string_view name) const;

  // A run is `prepare`, which finds or makes the plan and says what the outputs are, and then
  // `finish` or `finish_into`.
  const CachedRunner& prepare(NamedViews inputs);
  [[nodiscard]] Results finish(Stream stream);
  void finish_into(NamedViews outputs, Stream stream);

  [[nodiscard]] Dims last_shape(std::size_t output) const;
  [[nodiscard]] std::int64_t last_chunks() const { return host_runs_.last_chunks(); }
  void update(Stream stream);
  void set_profiler(Profiler profiler);
  [[nodiscard]] const Profiler& profiler() const { return profiler_; }

 private:
  // The runner that served the last call, and the version of the ports that it served.
  struct Choice {
    std::shared_ptr<CachedRunner> runner;
    std::uint64_t version = 0;
  };

  const std::shared_ptr<CachedRunner>& select(Choice& choice, std::uint64_t version,
                                              const RunArrays& arrays);
  const std::shared_ptr<CachedRunner>& runner_for_outputs();
  void run_whole(PlanRunner& runner, std::span<const View> arrays, Stream stream);
  [[nodiscard]] CachedRunner& last_run() const;

  std::shared_ptr<SharedState> shared_;
  ParameterSet parameters_;
  Ports ports_;
  StateBuffers state_;
  Profiler profiler_;

  LruCache<CachedRunner, 32> runners_;
  Choice dense_;      // with dense outputs, and all ports aligned
  Choice irregular_;  // with the outputs' own strides, and the ports' own alignment
  std::shared_ptr<CachedRunner> checked_;
  std::shared_ptr<CachedRunner> last_run_;
  std::vector<void*> addresses_;
  streaming::HostRuns host_runs_;
};

}  // namespace perch::detail
