#pragma once
#include <functional>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "planner/arrays/storage.h"

namespace perch::planner {

using WindowDraft = WindowTile<ExprId, Size>;

// Everything that a tile must compute.
[[nodiscard]] std::vector<ExprId> values_of(const WindowDraft& window);

// A kernel whose body is still scalar expressions, which a stage can rewrite.
struct Draft {
  struct Write {
    BufferId buffer = no_buffer;
    ExprId address = no_expr;
    ExprId value = no_expr;
    std::int32_t part = 0;
    bool per_row = false;  // see `Store`
  };

  // A `reduce`, a `scan` or a `bincount`, and what each element gives it: one term for each
  // channel.
  struct Total {
    struct Term {
      ExprId value = no_expr;
      ExprId mask = no_expr;  // for a `bincount`, what it combines in the bin `value`
    };

    ExprId reduction = no_expr;
    BufferId buffer = no_buffer;
    std::vector<Term> terms;
    std::int32_t phase = 0;  // see `Accumulator`
  };

  // See `perch::Carried`.
  struct Carried {
    ExprId start = no_expr;
    ExprId next = no_expr;
  };

  Kernel::Form form = Kernel::Form::flat;
  Shape domain;
  std::size_t kept_axes = 0;
  std::vector<Write> writes;
  std::vector<Total> totals;
  std::vector<Carried> carried{};
  std::int64_t segment = 0;  // see `RecurrenceForm`

  std::set<std::int32_t> owners;      // the nodes whose work it does
  std::set<std::size_t> literals;     // the parameters whose values are built into it
  std::set<BufferId> read_elsewhere;  // those read at another position than the element's own
  bool fills_tables = false;          // for the next kernel
  bool needs_window = false;          // see `Timing`
  double typical_count = 0;

  // From table layout: see `Operand` and `Kernel::parts`.
  std::map<BufferId, std::int32_t> row_widths;
  BufferId sliced = no_buffer;
  std::int32_t parts = 1;

  // From its schedule: see `Kernel`.
  Schedule schedule = Schedule::flat;
  Launch launch{};
  std::map<GridSize, Size> grid{};
  std::map<std::pair<BufferId, ExprId>, WideArray::Route> wide_arrays{};  // by their addresses
  Teams teams{};
  std::optional<WindowDraft> window{};
  Transposition transposition{};

  // Everything that the body must compute.
  [[nodiscard]] std::vector<ExprId> values() const;
  void replace_values(const std::unordered_map<ExprId, ExprId>& replacements);
  // Without what it reads and writes only once a segment, if it carries values.
  [[nodiscard]] Draft only_rounds() const;
  [[nodiscard]] std::vector<BufferId> written() const;
  [[nodiscard]] std::vector<ExprId> loads(const ExprPool& pool) const;
};

// See `Algorithm`.
struct AlgorithmDraft {
  ExprId id = no_expr;
  std::vector<BufferId> reads;  // one for each operand
  std::vector<BufferId> writes;
};

// See `HostTask`.
struct HostDraft {
  ExprId element = no_expr;
  std::int64_t count = 1;
  BufferId result = no_buffer;
  std::string failure{};
  Span span{};
};

// All that a run does, as scalar expressions.
struct Drafts {
  Storage storage;
  std::vector<HostDraft> host_tasks{};
  std::map<ExprId, BufferId> host_values{};  // where the host keeps what it computes
  std::vector<std::variant<Draft, AlgorithmDraft>> steps{};
  std::set<std::size_t> frozen{};  // parameters whose values are built into the plan
  std::vector<Intermediate> intermediates{};

  // Calls `rewrite` on each kernel of the user's work. It returns those that fill its new tables.
  void rewrite_kernels(const std::function<std::vector<Draft>(Draft&)>& rewrite);
};

[[nodiscard]] std::string drafts_listing(const Problem& problem, const Drafts& drafts);
// Throws unless every expression is a scalar, and every buffer is written before it is read.
void check_drafts(const Problem& problem, const Drafts& drafts);

}  // namespace perch::planner
