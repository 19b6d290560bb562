#include "planner/kernels/assemble/kernel_assembly.h"

#include <algorithm>
#include <iterator>

#include "core/base/text.h"
#include "core/ir/analysis/linearize.h"
#include "planner/kernels/assemble/access.h"
#include "planner/kernels/assemble/patterns.h"
#include "planner/kernels/assemble/window_body.h"

namespace perch::planner {
namespace {

class KernelAssembler {
 public:
  KernelAssembler(const Problem& problem, const Storage& storage, const Draft& draft,
                  const Plan& plan, SizeProgram& sizes)
      : problem_(problem),
        pool_(problem.pool),
        storage_(storage),
        draft_(draft),
        plan_(plan),
        sizes_(sizes) {}

  Kernel run() {
    describe_range();
    const Linear body = linearize(
        pool_, draft_.values(), [&](ExprId id) { return affine_load(id).has_value(); },
        [&](ExprId id, Instruction& step, Program& program) { finish(id, step, program); });
    kernel_.body = body.program;
    kernel_.filters = body.filters;
    kernel_.natives = pool_.natives();
    add_results(body);
    if (draft_.window) {
      kernel_.window = assemble_window(pool_, *draft_.window, sizes_,
                                       [&](ExprId id, Instruction& step, Program& program) {
                                         finish_lookup(id, step, program);
                                       });
    }
    attribute(body);
    narrow_indices();
    find_patterns(problem_, storage_, plan_, draft_, kernel_);
    return std::move(kernel_);
  }

 private:
  void describe_range() {
    kernel_.name = fmt::format("k{}", plan_.kernels.size());
    kernel_.form = draft_.form;
    kernel_.kept_axes = draft_.kept_axes;
    kernel_.parts = draft_.parts;
    kernel_.schedule = draft_.schedule;
    kernel_.launch = draft_.launch;
    kernel_.teams = draft_.teams;
    kernel_.transposition = draft_.transposition;
    for (const auto& [name, size] : draft_.grid) kernel_.grid[name] = sizes_[size];
    kernel_.typical_count = draft_.typical_count;
    for (const Size& extent : draft_.domain) kernel_.extents.push_back(sizes_[extent]);
    kernel_.count = sizes_[element_count(draft_.domain)];
    const auto kept = static_cast<std::ptrdiff_t>(draft_.kept_axes);
    kernel_.result_count =
        sizes_[element_count({draft_.domain.begin(), draft_.domain.begin() + kept})];
  }

  // Loads that follow the coordinates become accesses, whose addresses the back end works out.
  const std::optional<Affine>& affine_load(ExprId id) {
    const auto [entry, added] = affine_loads_.try_emplace(id);
    const ExprNode& node = pool_[id];
    if (added && node.prim == Prim::load && !pool_[node.args[0]].is_size_formula()) {
      entry->second = affine_form(pool_, node.args[0], draft_.domain.size());
    }
    return entry->second;
  }

  std::int32_t operand_for(BufferId buffer, bool written) {
    const auto [entry, added] =
        operands_.try_emplace(buffer, static_cast<std::int32_t>(kernel_.operands.size()));
    if (added) {
      kernel_.operands.push_back(
          {.buffer = buffer,
           .written = written,
           .row_width = draft_.row_widths.contains(buffer) ? draft_.row_widths.at(buffer) : 0,
           .slices = buffer == draft_.sliced ? draft_.parts : 1});
    }
    if (written) kernel_.operands[entry->second].written = true;
    return entry->second;
  }

  std::int32_t add_access(BufferId buffer, ExprId address, const Affine& affine, bool written) {
    const auto index = static_cast<std::int32_t>(kernel_.accesses.size());
    Access& access =
        kernel_.accesses.emplace_back(access_for(storage_, sizes_, buffer, affine, draft_.domain));
    access.operand = operand_for(buffer, written);
    if (const auto wide = draft_.wide_arrays.find({buffer, address});
        wide != draft_.wide_arrays.end()) {
      access.wide_array = static_cast<std::int32_t>(kernel_.wide_arrays.size());
      kernel_.wide_arrays.push_back({access.operand, index, wide->second});
    }
    return index;
  }

  void finish(ExprId id, Instruction& step, Program& program) {
    if (const std::optional<Affine>& address = affine_load(id)) {
      step.prim = Prim::read;
      step.immediate = add_access(buffer_of(pool_[id]), pool_[id].args[0], *address, false);
    } else {
      finish_lookup(id, step, program);
    }
  }

  void finish_lookup(ExprId id, Instruction& step, Program& program) {
    if (step.prim == Prim::load) {
      step.immediate = operand_for(static_cast<BufferId>(step.immediate), false);
    } else if (pool_[id].is_size_formula() && step.prim != Prim::constant) {
      sizes_.read(id, step, program);
    }
  }

  void add_results(const Linear& body) {
    for (const Draft::Write& write : draft_.writes) {
      const std::optional<Affine> address = affine_form(pool_, write.address, draft_.domain.size());
      if (!address) fail_machine("the planner could not address a result");
      kernel_.stores.push_back({add_access(write.buffer, write.address, *address, true),
                                body.registers.at(write.value), write.part, write.per_row});
    }
    for (const auto [start, next] : draft_.carried) {
      kernel_.carried.push_back({body.registers.at(start), body.registers.at(next)});
    }
    for (const Draft::Total& total : draft_.totals) {
      if (pool_[total.reduction].prim != Prim::bincount) add_accumulator(total, body);
    }
    for (const Draft::Total& total : draft_.totals) {
      if (pool_[total.reduction].prim == Prim::bincount) add_histogram(total, body);
    }
  }

  // Statistics of the same terms, such as var and std, share an accumulator.
  void add_accumulator(const Draft::Total& total, const Linear& body) {
    const ExprNode& node = pool_[total.reduction];
    const Reduction reduction = node.prim == Prim::scan
                                    ? Reduction{plain_statistic(combiner_of(node))}
                                    : reduction_of(node);
    Accumulator added{
        .combiner = combiner_of(node), .type = pool_[node.args[0]].type, .phase = total.phase};
    for (const auto& [value, mask] : total.terms) {
      added.terms.push_back(
          {body.registers.at(value), mask != no_expr ? body.registers.at(mask) : no_register});
    }
    auto held = std::ranges::find_if(kernel_.accumulators, [&](const Accumulator& other) {
      return other.combiner == added.combiner && other.terms == added.terms &&
             other.phase == added.phase;
    });
    if (held == kernel_.accumulators.end()) held = kernel_.accumulators.insert(held, added);
    held->results.push_back({reduction.statistic, reduction.ddof, operand_for(total.buffer, true),
                             reduction.unfinished});
  }

  void add_histogram(const Draft::Total& total, const Linear& body) {
    const ExprNode& node = pool_[total.reduction];
    Histogram histogram{.combiner = combiner_of(node),
                        .bins = node.shape[0].sample(),
                        .operand = operand_for(total.buffer, true)};
    for (const auto& [bin, value] : total.terms) {
      histogram.terms.push_back(body.registers.at(bin));
      if (value == no_expr) continue;
      histogram.values.push_back(body.registers.at(value));
      histogram.type = pool_[value].type;
    }
    kernel_.histograms.push_back(std::move(histogram));
  }

  // Names the node behind each instruction, and the first node that uses each operand.
  void attribute(const Linear& body) {
    std::set<std::int32_t> owners = draft_.owners;
    const auto owner_of = [&](ExprId id) {
      return is_elementwise(pool_[id].prim) && !pool_[id].is_size_formula() ? pool_[id].owner : -1;
    };
    for (const ExprId id : body.sources) owners.insert(owner_of(id));
    owners.erase(-1);
    std::unordered_map<std::int32_t, std::int32_t> positions{{-1, -1}};
    for (const std::int32_t owner : owners) {
      if (!problem_.typed.nodes[owner].live) continue;
      positions[owner] = static_cast<std::int32_t>(kernel_.ops.size());
      kernel_.ops.push_back(problem_.owner_name(owner));
    }
    for (const ExprId id : body.sources) {
      kernel_.owners.push_back(positions.try_emplace(owner_of(id), -1).first->second);
    }

    const auto name_user = [&](Register used, const std::string& user) {
      const Instruction& step = kernel_.body[used];
      if (step.prim != Prim::load && step.prim != Prim::read) return;
      Operand& operand =
          kernel_.operands[step.prim == Prim::load ? static_cast<std::int32_t>(step.immediate)
                                                   : kernel_.accesses[step.immediate].operand];
      if (operand.op.empty()) operand.op = user;
    };
    for (std::size_t at = 0; at < kernel_.body.size(); ++at) {
      const Instruction& step = kernel_.body[at];
      // A lookup belongs to the node that worked out its index.
      if (step.prim == Prim::load && kernel_.owners[step.args[0]] >= 0) {
        name_user(static_cast<Register>(at), kernel_.ops[kernel_.owners[step.args[0]]]);
      }
      for (const Register arg : step.args) {
        if (arg != no_register && kernel_.owners[at] >= 0)
          name_user(arg, kernel_.ops[kernel_.owners[at]]);
      }
    }
    for (Operand& operand : kernel_.operands) {
      const Buffer& buffer = storage_[operand.buffer];
      if (operand.written && buffer.origin == Buffer::Origin::output &&
          std::find(kernel_.ops.begin(), kernel_.ops.end(), buffer.name) == kernel_.ops.end()) {
        kernel_.ops.push_back(buffer.name);
      }
      if (operand.written || buffer.tabulated) operand.op = buffer.op;
    }
    // A kernel that only fills or copies a table works for the node that reads the result.
    for (const Operand& operand : kernel_.operands) {
      if (!operand.written || !kernel_.ops.empty()) continue;
      kernel_.ops.push_back(operand.op.empty() ? storage_[operand.buffer].name : operand.op);
    }
    for (Operand& operand : kernel_.operands) {
      if (operand.op.empty() && !kernel_.ops.empty()) operand.op = kernel_.ops.back();
    }
  }

  // 32-bit coordinates are much cheaper on a GPU. A kernel that has none needs no guard for them.
  void narrow_indices() {
    if (kernel_.form == Kernel::Form::flat && !kernel_.uses_coordinates()) return;
    Size reach = element_count(draft_.domain);
    for (const Size& extent : draft_.domain) reach = maximum(reach, extent);
    for (const Operand& operand : kernel_.operands) {
      const Shape strides = storage_.strides_of(operand.buffer);
      Size span = 0;
      for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        span = span + maximum(strides[axis], strides[axis] * -1) *
                          (storage_.shape_of(operand.buffer)[axis] - 1);
      }
      reach = maximum(reach, span);
    }
    // Half the range, which leaves room for a loop's last step past the end.
    const Size limit = highest_of(Type::i32) / 2;
    if (reach.sample() < limit.sample() && less(reach, limit)) kernel_.index_type = Type::i32;
  }

  const Problem& problem_;
  ExprPool& pool_;
  const Storage& storage_;
  const Draft& draft_;
  const Plan& plan_;
  SizeProgram& sizes_;
  Kernel kernel_;
  std::unordered_map<ExprId, std::optional<Affine>> affine_loads_;
  std::unordered_map<BufferId, std::int32_t> operands_;
};

}  // namespace

Kernel assemble_kernel(const Problem& problem, const Storage& storage, const Draft& draft,
                       const Plan& plan, SizeProgram& sizes) {
  return KernelAssembler(problem, storage, draft, plan, sizes).run();
}

}  // namespace perch::planner
