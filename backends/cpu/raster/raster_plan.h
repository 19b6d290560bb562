#pragma once
#include <memory>
#include <vector>

#include "backends/cpu/formula/tabulator.h"
#include "backends/cpu/raster/lines.h"
#include "backends/cpu/raster/row_fetch.h"
#include "backends/cpu/raster/stage.h"

namespace perch::cpu {

// Line work, made ready to run. Its stage names the terms of the first use.
struct LineStage {
  // A term that has a whole row.
  struct Line {
    std::size_t index = 0;   // among a use's terms
    std::size_t place = 0;   // in bytes, within a slot of the ring
    bool is_kept = false;    // whether the last stage reads it
    std::int64_t bytes = 0;  // of an element
    Word operand = 0;        // that it fetches, if it does
    std::span<const std::int64_t> places;
    std::optional<RowFetch> fetch;
    // If the middle of the row is read where it is, these copy only the two ends.
    std::vector<std::pair<std::int64_t, RowFetch>> ends;  // by their first column
  };

  // Bytes of an operand that the fetches read, from a row's start.
  struct Span {
    Word operand = 0;
    std::int64_t element_bytes = 0;
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  std::vector<LineWork::Use> uses;
  std::vector<Line> lines;
  Stage stage;
  std::size_t slot_bytes = 0;
  std::vector<Span> ahead;  // those that are worth fetching a row ahead
};

// A group of stores.
struct Destination {
  Type type = Type::f32;
  std::int64_t bytes = 0;  // of an element
  std::size_t width = 1;   // the channels that it joins
  std::int32_t operand = 0;
  const Walk* walk = nullptr;
};

// How a kernel runs row by row at its current sizes. The threads share it.
class RasterPlan {
 public:
  // Null if the kernel is better interpreted a block at a time.
  [[nodiscard]] static std::unique_ptr<RasterPlan> make(const Kernel& kernel,
                                                        const Binding& binding,
                                                        const LoopSet& loops);
  RasterPlan(const Kernel& kernel, const Binding& own_binding, const LoopSet& own_loops,
             Formula own_formula);

  // Fills the tables, once the binding has its operands.
  void begin_run();
  [[nodiscard]] const Grid& grid() const { return formula.grid; }

  const Binding& binding;
  const LoopSet& loops;
  Formula formula;
  RowTerms row;
  std::vector<Destination> destinations;
  std::vector<LineStage> line_stages;
  std::vector<Stage> last_stages;  // of each variant
  // The columns for which lines with `ends` are not copied. They are all if there is no such line.
  std::int64_t middle_begin = 0;
  std::int64_t middle_end = 0;
  double cost = 0;  // of a row, in additions

 private:
  void add_line_stage(LineWork work, const std::vector<bool>& is_kept,
                      std::vector<Register>& homes);
  void add_last_stage(std::size_t variant, std::span<const Register> terms,
                      std::vector<Register> homes);
  void make_fetches();
  void find_middle();
  void find_spans_ahead();

  std::vector<std::size_t> run_tables_;  // those that each run fills
  std::optional<Tabulator> tabulator_;   // of those
  std::vector<Memory> fresh_entries_;    // where it puts them first
  std::vector<std::byte*> fresh_places_;
  bool has_fetches_ = false;
};

}  // namespace perch::cpu
