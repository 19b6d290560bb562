#include "backends/cpu/raster/raster_worker.h"

#include <algorithm>

#include "core/base/system/stop.h"

namespace perch::cpu {
namespace {

constexpr std::size_t splat_bytes = group_length * sizeof(Word);
// They keep a line through the rows of a window that do not read it.
constexpr std::size_t spare_slots = 2;

std::vector<Register> scalars_of(const RowTerms& row) {
  std::vector<Register> scalars;
  for (Register id{}; id < std::ssize(row.terms); ++id) {
    if (row.terms[id].kind == Term::Kind::scalar && !row.reach[id].empty()) scalars.push_back(id);
  }
  return scalars;
}

std::vector<Register> sources_of(const RowTerms& row, std::vector<Register> scalars) {
  for (Register& id : scalars) id = static_cast<Register>(row.terms[id].immediate);
  return scalars;
}

}  // namespace

RasterWorker::RasterWorker(const RasterPlan& plan)
    : plan_(plan),
      loops_(plan.loops),
      scalars_(scalars_of(plan.row)),
      tabulator_(plan.formula, sources_of(plan.row, scalars_), plan.loops),
      lanes_(plan.row.terms.size()),
      origins_(origin_of_stores(plan.row, plan.destinations.size())),
      rings_(plan.line_stages.size()) {
  std::size_t register_bytes =
      std::ranges::max_element(plan.last_stages, {}, &Stage::register_bytes)->register_bytes;
  for (std::size_t at = 0; at < rings_.size(); ++at) {
    const LineStage& own = plan.line_stages[at];
    register_bytes = std::max(register_bytes, own.stage.register_bytes);
    rings_[at].chosen.resize(own.uses.size());
    rings_[at].slots.resize(own.uses.size() + (own.uses.size() > 1 ? spare_slots : 0));
    rings_[at].memory.reserve(rings_[at].slots.size() * own.slot_bytes);
  }
  origins_[origin_of_registers(plan.row)] = registers_.reserve(register_bytes);
  const std::int64_t block = std::ranges::max_element(plan.last_stages, {}, &Stage::block)->block;
  staging_.reserve(2 * widest_interleave * block * sizeof(Word));

  std::vector<bool> is_read(origins_.size());
  const auto mark = [&](const Source& source) {
    if (source.origin != no_register) is_read[source.origin] = true;
  };
  for (const Stage& stage : plan.last_stages) {
    std::ranges::for_each(stage.outputs, mark);
    for (const Pass& pass : stage.passes) {
      std::ranges::for_each(pass.args, mark);
      for (const Pass::Tap& tap : pass.taps) mark(tap.weight);
    }
  }
  splats_.reserve(scalars_.size() * splat_bytes);
  for (std::size_t at = 0; at < scalars_.size(); ++at) {
    const Register id = scalars_[at];
    lanes_[id] = tabulator_.result(at);
    const bool follows_row = lanes_[id].step != 0;
    origins_[id] = follows_row ? splats_.data() + at * splat_bytes
                               : static_cast<std::byte*>(const_cast<void*>(lanes_[id].data));
    if (follows_row && is_read[id]) row_scalars_.push_back(at);
  }
  for (std::size_t id = 0; id < plan.row.terms.size(); ++id) {
    if (const Term& term = plan.row.terms[id]; term.kind == Term::Kind::table) {
      origins_[id] = const_cast<std::byte*>(plan.row.tables[term.immediate].entries.data());
    }
  }
}

void RasterWorker::begin_run() {
  for (Ring& ring : rings_) std::ranges::fill(ring.slots, Ring::Slot{});
}

void RasterWorker::run(std::int64_t first, std::int64_t end) {
  for (; first < end; first += Tabulator::batch) {
    const std::int64_t rows = std::min(Tabulator::batch, end - first);
    tabulator_.compute(first, rows, plan_.binding.operands);
    for (std::int64_t lane = 0; lane < rows; ++lane, ++turn_) {
      ahead_.clear();
      if (lane + 1 < rows) look_ahead(lane);
      run_row(first + lane, lane);
    }
  }
}

void RasterWorker::run_row(std::int64_t row, std::size_t lane) {
  check_for_stop(plan_.cost);
  set_scalars(lane);
  for (std::size_t at = 0; at < rings_.size(); ++at)
    update(plan_.line_stages[at], rings_[at], lane);
  find_destinations(row);
  const std::size_t variant = variant_for(lane);
  if (plan_.middle_begin > 0) {
    run_variant(variant, 0, plan_.middle_begin);
    run_variant(variant, plan_.middle_end, plan_.grid().columns);
    point_at_middle(lane);
  }
  run_variant(variant, plan_.middle_begin, plan_.middle_end);
}

// Column 0 may then lie before the operand, but is not read.
void RasterWorker::point_at_middle(std::size_t lane) {
  for (const LineStage& own : plan_.line_stages) {
    const LineStage::Line& line = own.lines.front();
    if (line.ends.empty()) continue;
    const std::int64_t first = line.places[plan_.middle_begin] - plan_.middle_begin;
    for (const LineWork::Use& use : own.uses) {
      origins_[use.terms[line.index]] = entry(line, start_of(use, lane) + first);
    }
  }
}

void RasterWorker::set_scalars(std::size_t lane) {
  for (const std::size_t at : row_scalars_) {
    const Register id = scalars_[at];
    const Type type = plan_.row.terms[id].type;
    loops_.fill(origins_[id], load_word(lanes_[id].data, type, lane), size_of(type), group_length);
  }
}

// Gives each use a slot with the lines of its start. Most have the one that the next use had.
void RasterWorker::update(const LineStage& own, Ring& ring, std::size_t lane) {
  const std::size_t uses = own.uses.size();
  const std::size_t none = ring.slots.size();
  const auto find = [&](std::int64_t start, std::size_t likely) {
    const auto holds = [&](const Ring::Slot& slot) {
      return slot.start == start && slot.used >= 0;
    };
    if (likely != none && holds(ring.slots[likely])) return likely;
    return static_cast<std::size_t>(std::ranges::find_if(ring.slots, holds) - ring.slots.begin());
  };
  for (std::size_t use = 0; use < uses; ++use) {
    ring.chosen[use] =
        find(start_of(own.uses[use], lane), ring.chosen[std::min(use + 1, uses - 1)]);
    if (ring.chosen[use] != none) ring.slots[ring.chosen[use]].used = turn_;
  }
  for (std::size_t use = 0; use < uses; ++use) {
    const std::int64_t start = start_of(own.uses[use], lane);
    std::size_t& slot = ring.chosen[use];
    if (slot != none || (slot = find(start, none)) != none) continue;
    slot = std::ranges::min_element(ring.slots, {}, &Ring::Slot::used) - ring.slots.begin();
    ring.slots[slot] = {start, turn_};
    point_at(own, ring, 0, slot, start);
    for (const LineStage::Line& line : own.lines) {
      if (!line.fetch || line.fetch->is_dense()) continue;
      const Register id = own.uses[0].terms[line.index];
      if (!line.is_kept) origins_[id] = ring.memory.data() + line.place;
      if (line.ends.empty())
        line.fetch->copy(origins_[id], entry(line, start + line.fetch->lowest()));
      for (const auto& [column, end] : line.ends) {
        end.copy(origins_[id] + column * line.bytes, entry(line, start + end.lowest()));
      }
    }
    if (own.stage.passes.empty()) continue;
    for_each_block(own.stage, 0, plan_.grid().columns,
                   [&](std::int64_t column, std::size_t n) { run_passes(own.stage, column, n); });
  }
  for (std::size_t use = 0; use < uses; ++use) {
    point_at(own, ring, use, ring.chosen[use], start_of(own.uses[use], lane));
  }
}

void RasterWorker::point_at(const LineStage& own, const Ring& ring, std::size_t use,
                            std::size_t slot, std::int64_t start) {
  for (const LineStage::Line& line : own.lines) {
    if (!line.is_kept && use > 0) continue;
    origins_[own.uses[use].terms[line.index]] =
        line.fetch && line.fetch->is_dense()
            ? entry(line, start + line.fetch->lowest())
            : ring.memory.data() + slot * own.slot_bytes + line.place;
  }
}

std::size_t RasterWorker::variant_for(std::size_t lane) const {
  const auto serves = [&](Register when) {
    return when == no_register || static_cast<const std::uint8_t*>(lanes_[when].data)[lane] != 0;
  };
  return std::ranges::find_if(plan_.row.conditions, serves) - plan_.row.conditions.begin();
}

// A last block that would be less than a group overlaps the one before.
template <class Visitor>
void RasterWorker::for_each_block(const Stage& stage, std::int64_t first, std::int64_t end,
                                  const Visitor& visit) {
  for (; first < end; first += stage.block) {
    const std::int64_t column = std::min(first, end - std::int64_t{group_length});
    visit(column, static_cast<std::size_t>(std::min(stage.block, end - column)));
  }
}

void RasterWorker::run_variant(std::size_t variant, std::int64_t first, std::int64_t end) {
  const Stage& stage = plan_.last_stages[variant];
  for_each_block(stage, first, end, [&](std::int64_t column, std::size_t n) {
    if (run_passes(stage, column, n)) return store(stage, column, n);
    run_variant(variant + 1, column, column + static_cast<std::int64_t>(n));
  });
}

void RasterWorker::find_destinations(std::int64_t row) {
  const std::int64_t first = plan_.grid().first_of(row);
  std::byte** origin = &origins_[origin_of_stores(plan_.row, 0)];
  for (const Destination& to : plan_.destinations) {
    *origin++ = plan_.binding.operands[to.operand] + to.walk->address(first) * to.bytes;
  }
}

void RasterWorker::store(const Stage& stage, std::int64_t column, std::size_t n) {
  const Source* output = stage.outputs.data();
  const std::size_t pitch = stage.block * sizeof(Word);
  std::byte* const* origin = &origins_[origin_of_stores(plan_.row, 0)];
  for (const auto& [type, bytes, width, operand, walk] : plan_.destinations) {
    const void* channels[widest_interleave] = {};
    for (std::size_t channel = 0; channel < width; ++channel, ++output) {
      channels[channel] = address(*output, column);
      if (output->bytes != 0) continue;
      loops_.fill(staging_.data() + channel * pitch, load_word(channels[channel], type, 0), bytes,
                  n);
      channels[channel] = staging_.data() + channel * pitch;
    }
    std::byte* out = *origin++ + column * width * bytes;
    const bool bypasses_cache = plan_.binding.bypasses_cache;
    if (width > 1) {
      std::byte* joined = bypasses_cache ? staging_.data() + widest_interleave * pitch : out;
      loops_.interleave(joined, channels, width, bytes, n);
      channels[0] = joined;
    }
    if (bypasses_cache) {
      loops_.copy_uncached(out, channels[0], n * width * bytes);
    } else if (channels[0] != out) {
      loops_.pick(out, channels[0], 1, bytes, n);
    }
  }
}

}  // namespace perch::cpu
