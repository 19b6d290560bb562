#include "planner/kernels/table_layout.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/ir/walk.h"
#include "planner/cost/launch.h"

namespace perch::planner {
namespace {

constexpr std::int64_t entry_bytes = 4;
constexpr std::int64_t padded_width = 4;
// Lookups for each row that repay a rearranged copy.
constexpr double lookups_to_repay = 8;

// An address as `row * width + channel`.
struct RowAddress {
  ExprId row = no_expr;
  std::int64_t channel = 0;
};

struct RowReads {
  BufferId table = no_buffer;
  std::int64_t width = 0;
  std::int64_t rows = 0;
  std::map<ExprId, RowAddress> loads;
};

ExprId i32_constant(ExprPool& pool, std::int64_t value) {
  return pool.constant(Type::i32, to_word(static_cast<std::int32_t>(value)));
}

ExprId scaled(ExprPool& pool, ExprId value, std::int64_t factor, std::int64_t offset = 0) {
  const ExprId product = pool.scalar(Prim::mul, Type::i32, {value, i32_constant(pool, factor)});
  return pool.scalar(Prim::add, Type::i32, {product, i32_constant(pool, offset)});
}

std::optional<RowAddress> split_address(ExprPool& pool, ExprId address, std::int64_t width,
                                        int depth = 16) {
  const ExprNode& node = pool[address];
  if (node.type != Type::i32 || depth == 0) return std::nullopt;
  if (node.prim == Prim::constant) {
    const auto value = from_word<std::int32_t>(node.immediate);
    if (value < 0) return std::nullopt;
    return RowAddress{i32_constant(pool, value / width), value % width};
  }
  if (node.prim == Prim::mul && pool[node.args[1]].prim == Prim::constant) {
    const auto factor = from_word<std::int32_t>(pool[node.args[1]].immediate);
    if (factor % width == 0) return RowAddress{scaled(pool, node.args[0], factor / width)};
  }
  if (node.prim != Prim::add) return std::nullopt;
  const std::optional<RowAddress> a = split_address(pool, node.args[0], width, depth - 1);
  const std::optional<RowAddress> b = a ? split_address(pool, node.args[1], width, depth - 1) : a;
  if (!b || a->channel + b->channel >= width) return std::nullopt;
  return RowAddress{pool.scalar(Prim::add, Type::i32, {a->row, b->row}), a->channel + b->channel};
}

std::optional<RowReads> as_row_reads(ExprPool& pool, const Storage& storage, BufferId table,
                                     const std::vector<ExprId>& loads) {
  const Buffer& buffer = storage[table];
  if (!storage.is_steady(table) || buffer.pin || buffer.fixed_bytes <= 0 ||
      size_of(buffer.type) != entry_bytes) {
    return std::nullopt;
  }
  const std::int64_t entries = buffer.fixed_bytes / entry_bytes;
  for (const std::int64_t width : {4, 3, 2}) {
    if (entries % width != 0 || entries > highest_of(Type::i32) / padded_width) continue;
    RowReads reads{table, width, entries / width};
    std::set<ExprId> rows;
    for (const ExprId load : loads) {
      const ExprId address = pool[load].args[0];
      const std::optional<RowAddress> split = split_address(pool, address, width);
      if (!split || pool[split->row].variation != Variation::element) break;
      reads.loads[load] = *split;
      rows.insert(split->row);
    }
    if (reads.loads.size() == loads.size() && 2 * rows.size() <= loads.size()) return reads;
  }
  return std::nullopt;
}

class TableLayout {
 public:
  TableLayout(const Problem& problem, Storage& storage, Draft& draft)
      : problem_(problem), storage_(storage), pool_(problem.pool), draft_(draft) {}

  std::vector<Draft> run() {
    std::set<BufferId> tables;
    for (const auto& [buffer, loads] : loads_by_buffer()) {
      if (storage_[buffer].origin == Buffer::Origin::input) {
        smooth_ = smooth_ && problem_.typed.inputs[storage_[buffer].index].smooth;
      }
      if (as_row_reads(pool_, storage_, buffer, loads)) tables.insert(buffer);
    }
    // Each rewrite gives the loads after it new ids.
    for (const BufferId table : tables) {
      if (const auto reads = as_row_reads(pool_, storage_, table, loads_by_buffer()[table]))
        choose(*reads);
    }
    return std::move(copies_);
  }

 private:
  [[nodiscard]] std::map<BufferId, std::vector<ExprId>> loads_by_buffer() const {
    std::map<BufferId, std::vector<ExprId>> loads;
    for (const ExprId id : reachable(pool_, draft_.values())) {
      if (pool_[id].prim == Prim::load) loads[buffer_of(pool_[id])].push_back(id);
    }
    return loads;
  }

  void choose(const RowReads& reads) {
    const std::int64_t room = problem_.target.limits.shared_bytes - collective_bytes;
    const auto fits = [&](std::int64_t width) {
      return (reads.rows * width + padded_width) * entry_bytes <= room;
    };
    const bool repaid = draft_.typical_count >= lookups_to_repay * static_cast<double>(reads.rows);
    // A CPU stages nothing, so planes would only spread a row over more cache lines.
    const bool staged = problem_.target.is_gpu;
    if (staged && repaid && !smooth_ && !fits(reads.width) && fits(1) && assign_parts(reads)) {
      use_planes(reads);
    } else if (reads.width != 3) {
      use_rows(reads, reads.table, reads.width);
    } else if (repaid && (!staged || fits(reads.width) == fits(padded_width))) {
      const BufferId padded =
          add_copy(reads, {reads.rows, padded_width}, 0, ", in rows padded to 16 bytes");
      use_rows(reads, padded, padded_width);
    }
  }

  // Gives each write to the block that holds its channel. False if any needs several channels.
  bool assign_parts(const RowReads& reads) {
    if (draft_.sliced >= 0 || draft_.schedule != Schedule::flat || !draft_.totals.empty())
      return false;
    std::vector<Draft::Write> writes = draft_.writes;
    for (Draft::Write& write : writes) {
      std::set<std::int64_t> channels;
      for (const ExprId id : reachable(pool_, {write.value})) {
        if (reads.loads.contains(id)) channels.insert(reads.loads.at(id).channel);
      }
      if (channels.size() > 1) return false;
      write.part = channels.empty() ? 0 : static_cast<std::int32_t>(*channels.begin());
    }
    draft_.writes = std::move(writes);
    return true;
  }

  // A copy of the table whose rows lie along `row_axis` and whose channels lie along the other.
  BufferId add_copy(const RowReads& reads, const Shape& shape, Word row_axis,
                    std::string_view how) {
    Buffer buffer = storage_[reads.table];
    buffer = {.name = buffer.name + (row_axis == 0 ? ".rows" : ".planes"),
              .type = buffer.type,
              .changes = buffer.changes,
              .from = fmt::format("{}{}", buffer.name, how),
              .span = buffer.span};
    const BufferId copy = storage_.add(std::move(buffer), shape);
    const auto within = [&](Word axis, std::int64_t count) {
      const ExprId position = pool_.scalar(Prim::coordinate, Type::i64, {}, axis);
      return pool_.scalar(Prim::min, Type::i64, {position, pool_.integer(count - 1)});
    };
    const auto flat = [&](ExprId outer, const Size& pitch, ExprId inner) {
      return pool_.scalar(Prim::add, Type::i64,
                          {pool_.scalar(Prim::mul, Type::i64, {outer, pitch.id(pool_)}), inner});
    };
    // Named one by one, so that their order in the code does not depend on the compiler.
    const ExprId channel = within(1 - row_axis, reads.width);
    const ExprId from = flat(within(row_axis, reads.rows), reads.width, channel);
    const ExprId inner = pool_.scalar(Prim::coordinate, Type::i64, {}, 1);
    const ExprId to = flat(pool_.scalar(Prim::coordinate, Type::i64, {}, 0), shape[1], inner);
    copies_.push_back({.domain = shape,
                       .writes = {{copy, to, storage_.load(reads.table, from)}},
                       .typical_count = static_cast<double>(element_count(shape).sample())});
    return copy;
  }

  void use_rows(const RowReads& reads, BufferId table, std::int64_t width) {
    draft_.row_widths[table] = static_cast<std::int32_t>(width);
    redirect(reads, table, width, 1);
  }

  void use_planes(const RowReads& reads) {
    const std::int64_t plane = (reads.rows + padded_width - 1) / padded_width * padded_width;
    draft_.sliced =
        add_copy(reads, {reads.width, plane}, 1, ", a plane for each channel; a block holds one");
    draft_.parts = static_cast<std::int32_t>(reads.width);
    // Other blocks still read a pixel after this one has stored its channel.
    for (const auto& [buffer, loads] : loads_by_buffer()) draft_.read_elsewhere.insert(buffer);
    redirect(reads, draft_.sliced, 1, plane);
  }

  void redirect(const RowReads& reads, BufferId table, std::int64_t row_pitch,
                std::int64_t channel_pitch) {
    std::unordered_map<ExprId, ExprId> replacements;
    for (const ExprId id : reachable(pool_, draft_.values())) {
      if (!reads.loads.contains(id)) {
        substitute(pool_, {id}, replacements);
        continue;
      }
      const RowAddress at = *split_address(pool_, replacements.at(pool_[id].args[0]), reads.width);
      replacements[id] =
          storage_.load(table, scaled(pool_, at.row, row_pitch, at.channel * channel_pitch));
    }
    draft_.replace_values(replacements);
  }

  const Problem& problem_;
  Storage& storage_;
  ExprPool& pool_;
  Draft& draft_;
  bool smooth_ = true;
  std::vector<Draft> copies_;
};

}  // namespace

Drafts lay_out_tables(const Problem& problem, Drafts drafts) {
  drafts.rewrite_kernels(
      [&](Draft& draft) { return TableLayout(problem, drafts.storage, draft).run(); });
  return drafts;
}

}  // namespace perch::planner
