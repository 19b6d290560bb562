#include "io/profile/profile_format.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/text.h"
#include "io/profile/profile.h"
#include "planner/plan/costs.h"

namespace perch {
namespace {

constexpr std::int64_t profile_format = 1;

struct LimitKey {
  std::string_view name;
  std::int64_t Limits::*member;
  std::int64_t least;
};

constexpr LimitKey limit_keys[] = {
    {"args_bytes", &Limits::args_bytes, 8},
    {"constant_bytes", &Limits::constant_bytes, 0},
    {"shared_bytes", &Limits::shared_bytes, 0},
    {"shared_bytes_per_sm", &Limits::shared_bytes_per_sm, 0},
    {"shared_reserved_bytes", &Limits::shared_reserved_bytes, 0},
    {"threads_per_block", &Limits::threads_per_block, 256},
    {"threads_per_sm", &Limits::threads_per_sm, 256},
    {"blocks_per_sm", &Limits::blocks_per_sm, 1},
    {"registers_per_sm", &Limits::registers_per_sm, 1},
};

struct CostKey {
  enum class Range : std::uint8_t { from_zero, from_one, count, power_of_two, block_size };

  std::string_view section;
  std::string_view name;
  double Costs::*member;
  Range range = Range::from_zero;
  bool optional = false;  // a profile that lacks it takes the value of `default_profile`
};

constexpr std::string_view default_profile = "sm_90";

constexpr CostKey optional_key(std::string_view section, std::string_view name,
                               double Costs::*member, CostKey::Range range = {}) {
  return {section, name, member, range, true};
}

constexpr auto whole_count = CostKey::Range::count;
constexpr auto power_of_two = CostKey::Range::power_of_two;
constexpr auto from_one = CostKey::Range::from_one;
constexpr auto block_size = CostKey::Range::block_size;

constexpr CostKey cost_keys[] = {
    {"device", "multiprocessors", &Costs::multiprocessors, from_one},
    {"device", "megahertz", &Costs::megahertz, from_one},
    {"device", "warp", &Costs::warp, from_one},
    {"device", "gigabytes_per_second", &Costs::gigabytes_per_second, from_one},
    {"device", "constant_cache_bytes", &Costs::constant_cache_bytes},
    {"device", "l1_bytes", &Costs::l1_bytes},
    {"device", "l2_bytes", &Costs::l2_bytes},
    optional_key("device", "memory_megabytes", &Costs::memory_megabytes),
    {"arithmetic", "additions_per_cycle", &Costs::additions_per_cycle, from_one},
    {"arithmetic", "integer", &Costs::integer},
    {"arithmetic", "f64", &Costs::f64},
    {"arithmetic", "convert", &Costs::convert},
    {"arithmetic", "divide", &Costs::divide},
    {"arithmetic", "function", &Costs::function},
    optional_key("arithmetic", "lookup", &Costs::lookup),
    {"cycles", "constant_address", &Costs::constant_address},
    {"cycles", "constant_miss", &Costs::constant_miss},
    {"cycles", "constant_broadcast", &Costs::constant_broadcast},
    {"cycles", "shared_broadcast", &Costs::shared_broadcast},
    {"cycles", "global_broadcast", &Costs::global_broadcast},
    {"cycles", "shared_bank", &Costs::shared_bank},
    {"cycles", "global_bank", &Costs::global_bank},
    {"cycles", "global_line", &Costs::global_line},
    {"cycles", "l1_miss", &Costs::l1_miss},
    {"cycles", "l2_miss", &Costs::l2_miss},
    {"cycles", "constant_cold", &Costs::constant_cold},
    {"cycles", "global_cold", &Costs::global_cold},
    {"cycles", "stage_kilobyte", &Costs::stage_kilobyte},
    {"cycles", "block_argument", &Costs::block_argument},
    {"microseconds", "launch", &Costs::launch},
    {"microseconds", "resident", &Costs::resident},
    {"microseconds", "args_kilobyte", &Costs::args_kilobyte},
    {"microseconds", "upload", &Costs::upload},
    {"microseconds", "upload_kilobyte", &Costs::upload_kilobyte},
    {"microseconds", "first_load", &Costs::first_load},
    {"microseconds", "barrier", &Costs::barrier},
    {"fractions", "persistent", &Costs::persistent},
    {"fractions", "crowding", &Costs::crowding},
    {"fractions", "kept", &Costs::kept},
    {"fractions", "rarely", &Costs::rarely},
    optional_key("estimates", "specials_per_cycle", &Costs::specials_per_cycle, from_one),
    optional_key("estimates", "stall", &Costs::stall),
    optional_key("estimates", "dependent", &Costs::dependent),
    optional_key("estimates", "round_trip", &Costs::round_trip),
    optional_key("estimates", "gap", &Costs::gap),
    {"launch", "threads", &Costs::threads, block_size},
    {"launch", "thread_bytes", &Costs::thread_bytes},
    {"launch", "thread_work", &Costs::thread_work},
    {"launch", "unrolled", &Costs::unrolled},
    {"launch", "staging_ratio", &Costs::staging_ratio},
    {"launch", "staged_threads", &Costs::staged_threads, block_size},
    {"launch", "staged_blocks", &Costs::staged_blocks, from_one},
    {"launch", "staged_thread_bytes", &Costs::staged_thread_bytes},
    {"launch", "reduce_threads", &Costs::reduce_threads, block_size},
    {"launch", "reduce_blocks", &Costs::reduce_blocks, from_one},
    {"launch", "reduce_thread_bytes", &Costs::reduce_thread_bytes},
    {"launch", "axis_threads", &Costs::axis_threads, block_size},
    optional_key("launch", "most_vectors", &Costs::most_vectors, power_of_two),
    optional_key("launch", "light_work", &Costs::light_work, from_one),
    optional_key("launch", "row_value_factor", &Costs::row_value_factor, from_one),
    optional_key("launch", "half_block_factor", &Costs::half_block_factor, from_one),
    optional_key("launch", "staged_tile_ratio", &Costs::staged_tile_ratio),
    optional_key("launch", "resident_work", &Costs::resident_work),
    optional_key("launch", "resident_accumulators", &Costs::resident_accumulators),
    optional_key("launch", "resident_registers", &Costs::resident_registers, from_one),
    optional_key("launch", "reduce_unrolled", &Costs::reduce_unrolled),
    optional_key("launch", "wide_arrays", &Costs::wide_arrays),
    optional_key("launch", "short_loop_rounds", &Costs::short_loop_rounds),
    optional_key("launch", "long_loop_unrolled", &Costs::long_loop_unrolled, power_of_two),
    optional_key("launch", "axis_warps", &Costs::axis_warps, whole_count),
    optional_key("launch", "axis_single_threads", &Costs::axis_single_threads, whole_count),
    optional_key("launch", "axis_thread_elements", &Costs::axis_thread_elements, whole_count),
    optional_key("launch", "axis_thread_merges", &Costs::axis_thread_merges, whole_count),
    optional_key("launch", "axis_blocks", &Costs::axis_blocks, whole_count),
    optional_key("launch", "axis_staged_bytes", &Costs::axis_staged_bytes),
    optional_key("launch", "axis_unrolled", &Costs::axis_unrolled, power_of_two),
    optional_key("launch", "axis_unrolled_instructions", &Costs::axis_unrolled_instructions),
    optional_key("launch", "row_thread_bytes", &Costs::row_thread_bytes, whole_count),
    optional_key("launch", "row_team_bytes", &Costs::row_team_bytes, whole_count),
    optional_key("launch", "redone_work", &Costs::redone_work),
    optional_key("launch", "window_elements", &Costs::window_elements),
    optional_key("launch", "window_threads", &Costs::window_threads, block_size),
    optional_key("launch", "window_registers", &Costs::window_registers),
    optional_key("launch", "window_instructions", &Costs::window_instructions),
    optional_key("launch", "strip_elements", &Costs::strip_elements, whole_count),
    optional_key("launch", "strip_ratio", &Costs::strip_ratio, whole_count),
    optional_key("launch", "strip_warps", &Costs::strip_warps, whole_count),
    optional_key("launch", "strip_unrolled", &Costs::strip_unrolled, power_of_two),
    optional_key("launch", "shuffle", &Costs::shuffle),
    optional_key("launch", "function_factor", &Costs::function_factor, from_one),
    optional_key("launch", "prefetch_rows", &Costs::prefetch_rows, whole_count),
    optional_key("launch", "prefetch_bytes", &Costs::prefetch_bytes),
    optional_key("launch", "transposed_side", &Costs::transposed_side, power_of_two),
};

constexpr std::int64_t largest_setting = std::int64_t{1} << 30;
// These two go into generated code, as 32-bit steps and as copies of a body.
constexpr std::int64_t largest_count = std::int64_t{1} << 20;
constexpr std::int64_t largest_power_of_two = 64;

// The entry, or null if it is left out and may be.
const TomlValue* setting(const TomlValue& root, std::string_view section, std::string_view name,
                         bool optional) {
  if (!optional) return &root.at(section).at(name);
  const TomlValue* table = root.find(section);
  return table != nullptr ? table->find(name) : nullptr;
}

void refuse_unknown_settings(const TomlValue& section) {
  std::vector<std::string> valid;
  if (section.key == "limits") {
    for (const LimitKey& key : limit_keys) valid.emplace_back(key.name);
    valid.emplace_back("args_in_shared");
  }
  for (const CostKey& key : cost_keys) {
    if (key.section == section.key) valid.emplace_back(key.name);
  }
  if (valid.empty()) return;
  for (const TomlValue& entry : section.as_table()) {
    if (std::find(valid.begin(), valid.end(), entry.key) != valid.end()) continue;
    fail(entry.key_span, fmt::format("[{}] has no key {}", section.key, quote(entry.key)),
         suggest(entry.key, valid));
  }
}

void check_block_size(const TomlValue& entry) {
  const double threads = entry.as_number();
  if (threads != 128 && threads != 256 && threads != 512 && threads != 1024)
    entry.refuse("128, 256, 512 or 1024");
}

void check_range(const TomlValue& entry, std::int64_t least, std::int64_t most = largest_setting) {
  const double value = entry.as_number();
  if (std::isnan(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    fail(entry.span, fmt::format("{} must be from {} to {}", quote(entry.key), least, most));
  }
}

void read_limits(const TomlValue& root, bool has_base, Limits& limits) {
  for (const LimitKey& key : limit_keys) {
    const TomlValue* entry = setting(root, "limits", key.name, has_base);
    if (entry == nullptr) continue;
    check_range(*entry, key.least);
    if (key.member == &Limits::threads_per_block) check_block_size(*entry);
    limits.*key.member = entry->as_integer();
  }
  if (const TomlValue* entry = setting(root, "limits", "args_in_shared", has_base)) {
    limits.args_in_shared = entry->as_boolean();
  }
}

void check_cost(const TomlValue& entry, CostKey::Range range) {
  if (range == whole_count || range == power_of_two) {
    check_range(entry, 1, range == whole_count ? largest_count : largest_power_of_two);
    const auto value = static_cast<std::uint64_t>(entry.as_integer());
    if (range == power_of_two && !std::has_single_bit(value)) entry.refuse("a power of two");
    return;
  }
  check_range(entry, range == from_one ? 1 : 0);
  if (range == block_size) check_block_size(entry);
}

void read_costs(const TomlValue& root, bool has_base, Costs& costs) {
  std::shared_ptr<const Costs> defaults;
  for (const CostKey& key : cost_keys) {
    if (const TomlValue* entry = setting(root, key.section, key.name, has_base || key.optional)) {
      check_cost(*entry, key.range);
      costs.*key.member = entry->as_number();
    } else if (key.member == &Costs::memory_megabytes) {
      costs.memory_megabytes = 0;  // another card's would give false warnings
    } else if (!has_base) {
      if (!defaults) defaults = find_target(std::string(default_profile)).costs;
      costs.*key.member = (*defaults).*key.member;
    }
  }
}

void read_identity(const TomlValue& root, bool has_base, Target& target) {
  const auto entry = [&](std::string_view name) {
    return has_base ? root.find(name) : &root.at(name);
  };
  if (const TomlValue* name = entry("name")) target.name = name->as_text();
  if (const TomlValue* capability = entry("capability")) {
    check_range(*capability, 0);
    target.capability = static_cast<int>(capability->as_integer());
    target.is_gpu = target.capability > 0;
  }
  if (const TomlValue* buildable = root.find("buildable"))
    target.buildable = buildable->as_boolean();
  if (const TomlValue* card = root.find("card")) target.card = card->as_text();

  // These two describe the file itself, so a base does not pass them on.
  target.cards.clear();
  if (const TomlValue* cards = root.find("cards")) {
    for (const TomlValue& card : cards->as_array()) target.cards.push_back(card.as_text());
  }
  target.measured = false;
  if (const TomlValue* costs = root.find("costs")) {
    target.measured = costs->as_text() == "measured";
    if (!target.measured && costs->text != "estimated")
      costs->refuse(R"("measured" or "estimated")");
  }
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? ' ' : letter;
  }
  return quoted + '"';
}

std::string_view toml_boolean(bool value) { return value ? "true" : "false"; }

}  // namespace

Target read_profile(const TomlValue& root, const Target* base) {
  const TomlValue& format = root.at("format");
  if (format.as_integer() != profile_format) {
    fail(format.span, fmt::format("this profile has format {}, and Perch {} reads format {}",
                                  format.integer, PERCH_VERSION, profile_format));
  }
  root.allow_keys({"format", "base", "name", "capability", "buildable", "card", "cards", "costs",
                   "limits", "device", "arithmetic", "cycles", "microseconds", "fractions",
                   "estimates", "launch"});
  for (const TomlValue& section : root.as_table()) refuse_unknown_settings(section);

  const bool has_base = base != nullptr;
  Target target = has_base ? *base : Target{};
  Costs costs = has_base ? *base->costs : Costs{};
  read_identity(root, has_base, target);
  read_limits(root, has_base, target.limits);
  read_costs(root, has_base, costs);
  target.costs = std::make_shared<const Costs>(costs);
  return target;
}

std::string profile_text(const Target& target) {
  std::vector<std::string> cards(target.cards.size());
  std::transform(target.cards.begin(), target.cards.end(), cards.begin(), toml_string);
  std::string text = fmt::format(
      "format = {}\nname = {}\ncapability = {}\nbuildable = {}\ncard = {}\ncards = [{}]\ncosts = "
      "{}\n\n[limits]\n",
      profile_format, toml_string(target.name), target.capability, toml_boolean(target.buildable),
      toml_string(target.card), join(cards, ", "),
      toml_string(target.measured ? "measured" : "estimated"));
  for (const LimitKey& key : limit_keys)
    text += fmt::format("{} = {}\n", key.name, target.limits.*key.member);
  text += fmt::format("args_in_shared = {}\n", toml_boolean(target.limits.args_in_shared));

  std::string_view section;
  for (const CostKey& key : cost_keys) {
    if (key.section != section) text += fmt::format("\n[{}]\n", key.section);
    section = key.section;
    text += fmt::format("{} = {}\n", key.name, (*target.costs).*key.member);
  }
  return text;
}

}  // namespace perch
