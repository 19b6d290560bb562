#pragma once
#include <vector>

#include "backends/cpu/raster/raster_plan.h"

namespace perch::cpu {

// One thread's lines and registers for a raster plan, and the loop over rows.
class RasterWorker {
 public:
  explicit RasterWorker(const RasterPlan& plan);

  void begin_run();
  // Computes and stores those rows. It reads nothing outside the span that each of them reads.
  void run(std::int64_t first, std::int64_t end);

 private:
  // The results of a line stage for the last few starts.
  struct Ring {
    struct Slot {
      std::int64_t start = 0;
      std::int64_t used = -1;  // the last turn that needed it
    };

    std::vector<Slot> slots;
    std::vector<std::size_t> chosen;  // the slot of each use
    Memory memory;
  };

  [[nodiscard]] std::byte* address(const Source& source, std::int64_t column) const {
    return origins_[source.origin] + (source.offset + column * source.advance);
  }
  [[nodiscard]] std::int64_t start_of(const LineWork::Use& use, std::size_t lane) const {
    return static_cast<const std::int64_t*>(lanes_[use.start].data)[lane];
  }
  [[nodiscard]] std::byte* entry(const LineStage::Line& line, std::int64_t index) const {
    return plan_.binding.operands[line.operand] + index * line.bytes;
  }
  void run_row(std::int64_t row, std::size_t lane);
  void point_at_middle(std::size_t lane);
  void set_scalars(std::size_t lane);
  void update(const LineStage& own, Ring& ring, std::size_t lane);
  void point_at(const LineStage& own, const Ring& ring, std::size_t use, std::size_t slot,
                std::int64_t start);
  [[nodiscard]] std::size_t variant_for(std::size_t lane) const;
  void run_variant(std::size_t variant, std::int64_t first, std::int64_t end);
  template <class Visitor>
  static void for_each_block(const Stage& stage, std::int64_t first, std::int64_t end,
                             const Visitor& visit);
  void find_destinations(std::int64_t row);
  void store(const Stage& stage, std::int64_t column, std::size_t n);

  // In passes.cpp.
  void look_ahead(std::size_t lane);
  [[nodiscard]] Lines take_ahead();
  bool run_passes(const Stage& stage, std::int64_t column, std::size_t n);
  [[nodiscard]] bool passes_check(const Pass& pass, std::int64_t column, std::size_t n) const;
  void perform(const Pass& pass, std::int64_t column, std::size_t n);
  void add_taps(const Pass& pass, std::int64_t column, std::size_t n);

  const RasterPlan& plan_;
  const LoopSet& loops_;
  std::vector<Register> scalars_;  // the terms that `tabulator_` computes
  Tabulator tabulator_;
  std::vector<std::size_t> row_scalars_;  // those of them that passes read and that follow the row
  std::vector<Value> lanes_;              // for each of those terms, its value in a batch of rows
  std::vector<std::byte*> origins_;       // see `Source`
  std::vector<Ring> rings_;
  std::int64_t turn_ = 0;
  std::vector<Tap> taps_;
  std::vector<Lines> ahead_;  // what the next row will read for the first time
  std::size_t share_ = 0;     // of that for each pass, in bytes
  Memory registers_;
  Memory splats_;
  Memory staging_;
};

}  // namespace perch::cpu
