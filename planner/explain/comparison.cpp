#include "planner/explain/comparison.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"

namespace perch::explain {
namespace {

// The same thing in each plan, or null where a plan lacks it.
template <class Item>
using Across = std::vector<const Item*>;

// Gathers items by key, in the order that keys first appear.
template <class Item>
class Matcher {
 public:
  explicit Matcher(std::size_t plans) : plans_(plans) {}

  void add(std::size_t plan, const std::string& key, const Item& item) {
    std::vector<std::size_t>& candidates = rows_of_key_[key];
    auto row = std::find_if(candidates.begin(), candidates.end(),
                            [&](std::size_t index) { return rows[index][plan] == nullptr; });
    if (row == candidates.end()) {
      row = candidates.insert(row, rows.size());
      rows.emplace_back(plans_);
    }
    rows[*row][plan] = &item;
  }

  std::vector<Across<Item>> rows;

 private:
  std::size_t plans_;
  std::map<std::string, std::vector<std::size_t>> rows_of_key_;
};

template <class Item>
const Item& first_of(const Across<Item>& items) {
  return **std::find_if(items.begin(), items.end(), [](const Item* item) { return item; });
}

template <class Item, class Describe>
Row row_of(std::string label, const Across<Item>& items, Describe describe) {
  Row row{std::move(label)};
  for (const Item* item : items) row.push_back(item != nullptr ? describe(*item) : "-");
  return row;
}

bool differs(const Across<Value>& values) {
  return std::any_of(values.begin(), values.end(), [&](const Value* value) {
    return value == nullptr || value->placement != first_of(values).placement;
  });
}

// Made values are numbered by each plan on its own, so their work identifies them.
std::string identity_of(const Value& value) {
  return value.from.empty() ? value.name : fmt::format("{} = {}", value.name, value.from);
}

void add_kernel_rows(const Across<KernelSummary>& kernels, std::vector<Row>& rows) {
  const bool everywhere = std::count(kernels.begin(), kernels.end(), nullptr) == 0;
  rows.emplace_back();
  rows.push_back(row_of(everywhere ? "  kernel" : "* kernel", kernels, [](const KernelSummary& k) {
    return fmt::format("{}{}", k.kernel->name, k.setup ? " (setup)" : "");
  }));
  const std::vector<Space>& spaces = first_of(kernels).spaces;
  for (std::size_t space = 0; space < spaces.size(); ++space) {
    rows.push_back(row_of(fmt::format("    {}", name_of(spaces[space].placement)), kernels,
                          [&](const KernelSummary& k) { return k.spaces[space].budget_text(); }));
  }
  rows.push_back(row_of("    moves", kernels,
                        [](const KernelSummary& k) { return bytes_text(k.bytes_moved); }));
  rows.push_back(row_of("    predicted", kernels,
                        [](const KernelSummary& k) { return time_text(k.microseconds); }));
  const auto compiled = [](const KernelSummary* k) { return k && k->resources; };
  if (std::any_of(kernels.begin(), kernels.end(), compiled)) {
    rows.push_back(row_of("    registers", kernels, [](const KernelSummary& k) {
      if (k.resources == nullptr) return std::string("-");
      const std::int64_t spilled = k.resources->spill_bytes;
      return fmt::format("{}{}", k.resources->registers,
                         spilled ? fmt::format(", {} spilled", bytes_text(spilled)) : "");
    }));
  }
}

std::string reasons_text(std::span<const Plan> plans, const Across<Value>& values) {
  std::string text = '\n' + paragraph("* ", identity_of(first_of(values)));
  for (std::size_t plan = 0; plan < plans.size(); ++plan) {
    if (const Value* value = values[plan]) {
      text += paragraph(fmt::format("    {}: ", plans[plan].target.name),
                        fmt::format("{}: {}", name_of(value->placement), value->reason));
    }
  }
  return text;
}

}  // namespace

std::string comparison_text(std::span<const Plan> plans, std::span<const Summary> summaries) {
  Matcher<KernelSummary> kernels(plans.size());
  Matcher<Value> values(plans.size());
  std::vector<Row> rows{{""}, {"  card"}, {"  costs"}, {"  whole run"}, {"  device memory"}};
  for (std::size_t plan = 0; plan < plans.size(); ++plan) {
    rows[0].push_back(plans[plan].target.name);
    rows[1].push_back(printable(plans[plan].target.card));
    rows[2].emplace_back(plans[plan].target.measured ? "measured" : "estimated");
    const estimate::RunCost& cost = summaries[plan].cost;
    rows[3].push_back(time_text(cost.microseconds));
    rows[4].push_back(plans[plan].target.is_gpu ? bytes_text(cost.device_bytes) : "-");
    for (const KernelSummary& kernel : summaries[plan].kernels) {
      kernels.add(plan,
                  fmt::format("{}{}", kernel.setup ? "setup " : "", join(kernel.kernel->ops, " ")),
                  kernel);
    }
    for (const Value* value : summaries[plan].values()) {
      values.add(plan, identity_of(*value), *value);
    }
  }
  for (const Across<KernelSummary>& kernel : kernels.rows) add_kernel_rows(kernel, rows);

  std::string reasons;
  if (!values.rows.empty()) rows.emplace_back();
  const bool name_kernels = kernels.rows.size() > 1;
  for (const Across<Value>& across : values.rows) {
    const Value& first = first_of(across);
    const std::string label =
        fmt::format("{}{} ({})", differs(across) ? "* " : "  ", first.name, first.op);
    rows.push_back(row_of(label, across, [&](const Value& value) {
      const bool named = name_kernels && !value.kernel.empty();
      return fmt::format("{}{}", named ? fmt::format("{} ", value.kernel) : "", value.place_text());
    }));
    if (differs(across)) reasons += reasons_text(plans, across);
  }
  return join(aligned(rows), "") +
         (reasons.empty() ? "\nEvery value has the same place on each.\n" : reasons);
}

}  // namespace perch::explain
