#include "planner/chunks/plan_chunks.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "planner/chunks/chunk_size.h"
#include "planner/chunks/cut_choices.h"
#include "planner/chunks/passes.h"

namespace perch {
namespace {

// Below this many bytes of inputs and outputs, an overlap does not repay its set-up.
constexpr std::int64_t least_bytes_to_overlap = std::int64_t{64} << 20;

constexpr int cpu_buffers = 3;  // one is read, one computed and one written
// Feeding a GPU's link takes many cores' worth of copying into pinned memory.
constexpr int most_gpu_buffers = 16;

// A chunk of any length may be planned for later, so this counts all that could become literals.
std::vector<std::size_t> frozen_in_passes(const TypedGraph& typed, const PlanRequest& planning) {
  std::vector<std::size_t> frozen = typed.frozen;
  for (std::size_t at = 0; at < typed.parameters.size(); ++at) {
    const TypedParameter& each = typed.parameters[at];
    const auto asked = planning.pins.find(each.name);
    const std::optional<Placement> pin = asked != planning.pins.end() ? asked->second : each.pin;
    if (pin == Placement::literal || each.changes == Changes::never) frozen.push_back(at);
  }
  return frozen;
}

class ChunkChooser {
 public:
  ChunkChooser(TypedGraph typed, const Plan& whole, const PlanRequest& planning,
               const ChunkRequest& request)
      : typed_(std::make_shared<const TypedGraph>(std::move(typed))),
        target_(whole.target),
        planning_(planning),
        request_(request),
        use_(memory_use(whole)),
        whole_bytes_(moves_data() ? use_.total() : use_.between) {}

  [[nodiscard]] ChunkPlan run() const {
    if (request_.keeps_state) {
      const TypedInput& state = typed_->inputs.back();
      return cannot_cut(fmt::format("{} is kept between runs", quote(state.name)), state.span);
    }
    if (!must_cut()) {
      if (const std::string why = why_not_overlap(); !why.empty()) return whole_run(why);
    }
    std::optional<ChunkPlan> first_failure;
    for (const CutRequest& cut : cuts_to_try(*typed_, request_)) {
      ChunkPlan chunks = try_cut(cut_graph(typed_, cut));
      if (chunks.is_cut() || !must_cut()) return chunks;
      if (!first_failure) first_failure = std::move(chunks);
    }
    return first_failure ? *first_failure : cannot_cut("no input has an axis to cut");
  }

 private:
  // Whether a whole run would copy its inputs and outputs into memory of its own.
  [[nodiscard]] bool moves_data() const {
    return request_.site == DataSite::files || request_.on_gpu;
  }
  [[nodiscard]] bool whole_fits() const {
    return !request_.open_ended && whole_bytes_ <= request_.memory;
  }
  [[nodiscard]] bool must_cut() const { return !whole_fits() || request_.across_ranks; }

  // Why a run that fits is not worth cutting so that moving and computing overlap; empty if it is.
  [[nodiscard]] std::string why_not_overlap() const {
    if (!moves_data()) return "the CPU works on the arrays where they are";
    if (use_.ports < least_bytes_to_overlap) return "it is too small for chunks to make it faster";
    if (request_.uses_thrust) return "the Thrust launcher would take longer to build a pass";
    if (planning_.capturable) return "a CUDA graph may capture it";
    if (request_.own_allocator) return "the allocator is used by one thread only";
    return "";
  }

  [[nodiscard]] int most_buffers() const {
    if (request_.own_allocator) return 1;
    return request_.on_gpu ? std::clamp(request_.cores, cpu_buffers, most_gpu_buffers)
                           : cpu_buffers;
  }

  [[nodiscard]] std::string reason_to_cut() const {
    if (request_.across_ranks) return "ranks share the rows";
    if (request_.open_ended) return "the length of the pipe is not known";
    if (!whole_fits()) return fmt::format("one whole run would need {}", bytes_text(whole_bytes_));
    return "one whole run would fit, but in chunks, moving the data overlaps with computing";
  }

  [[nodiscard]] ChunkPlan try_cut(CutGraph graph) const {
    std::optional<NodeLabel> obstacle = graph.obstacle;
    if (!obstacle && request_.across_ranks)
      obstacle = graph.collects ? graph.collects : graph.recurs;
    if (obstacle) {
      return cannot_cut(fmt::format("{} needs the whole array at once", quote(obstacle->name)),
                        obstacle->span);
    }
    if (!must_cut() && (graph.rows.sliced || graph.collects || graph.passes != 1)) {
      return whole_run("chunks would cost it more than their overlap saves");
    }
    ChunkPlan chunks = divide_into_passes(std::move(graph));
    chunks.memory = request_.memory;
    if (request_.unsupported_reason) {
      const std::string why = request_.unsupported_reason(chunks, whole_fits());
      if (!why.empty()) return cannot_cut(why);
    }
    if (!size_chunks(chunks, most_buffers(), target_, planning_)) {
      const std::string why = "even the smallest chunk is too large";
      if (!must_cut()) return whole_run(why);
      const bool whole_is_less = !request_.open_ended && whole_bytes_ < chunks.bytes;
      return too_large(why, {}, whole_is_less ? whole_bytes_ : chunks.bytes);
    }
    chunks.reason = reason_to_cut();
    chunks.frozen = frozen_in_passes(*typed_, planning_);
    return chunks;
  }

  [[nodiscard]] ChunkPlan whole_run(const std::string& why_not_cut) const {
    return {request_.memory, whole_bytes_, fmt::format("one whole run fits, and {}", why_not_cut)};
  }

  [[nodiscard]] ChunkPlan cannot_cut(const std::string& why, const Span& span = {}) const {
    if (!must_cut()) return whole_run(why);
    if (request_.across_ranks) {
      return refused(span, fmt::format("{}, so ranks cannot share the run", why),
                     "run it in one process.");
    }
    if (!request_.open_ended) return too_large(why, span, whole_bytes_);
    return refused(span,
                   fmt::format("{}, and the pipe is too long to hold within {}", why,
                               bytes_text(request_.memory)),
                   "allow it more memory, or save the data to a file first.");
  }

  [[nodiscard]] ChunkPlan too_large(const std::string& why, const Span& span,
                                    std::int64_t needed) const {
    return refused(span,
                   fmt::format("{}: the run needs {} of memory, and may use {}", why,
                               bytes_text(needed), bytes_text(request_.memory)),
                   "allow it more memory, or run it on less data at a time.");
  }

  [[nodiscard]] ChunkPlan refused(const Span& span, const std::string& message,
                                  const char* help) const {
    return {request_.memory, whole_bytes_, message,
            Error(Error::Kind::input, place_of(span), message, help)};
  }

  std::shared_ptr<const TypedGraph> typed_;
  const Target& target_;
  const PlanRequest& planning_;
  const ChunkRequest& request_;
  MemoryUse use_;
  std::int64_t whole_bytes_;
};

}  // namespace

bool may_need_chunks(std::int64_t port_bytes, bool has_limit, bool across_ranks) {
  return port_bytes >= least_bytes_to_overlap || has_limit || across_ranks;
}

ChunkPlan plan_chunks(TypedGraph typed, const Plan& whole, const PlanRequest& planning,
                      const ChunkRequest& request) {
  return ChunkChooser(std::move(typed), whole, planning, request).run();
}

}  // namespace perch
