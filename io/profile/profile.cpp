#include "io/profile/profile.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <optional>

#include "core/base/text.h"
#include "io/profile/profile_format.h"
#include "planner/plan/costs.h"

namespace perch {

#define PERCH_PROFILE(name)          \
  namespace embedded {               \
  std::string_view profile_##name(); \
  }
#include "profiles.inc"
#undef PERCH_PROFILE

namespace {

struct BuiltinProfile {
  std::string_view name;
  std::string_view (*text)();
};

constexpr BuiltinProfile builtin_profiles[] = {
#define PERCH_PROFILE(name) {#name, embedded::profile_##name},
#include "profiles.inc"
#undef PERCH_PROFILE
};

const BuiltinProfile* builtin_named(std::string_view name) {
  for (const BuiltinProfile& profile : builtin_profiles) {
    if (profile.name == name) return &profile;
  }
  return nullptr;
}

TomlValue document_of(const BuiltinProfile& profile) {
  return parse_toml(std::string(profile.text()), fmt::format("configs/arch/{}.toml", profile.name));
}

Target target_of(const TomlValue& document) {
  const TomlValue* base_name = document.find("base");
  if (base_name == nullptr) return read_profile(document, nullptr);
  const BuiltinProfile* profile = builtin_named(base_name->as_text());
  if (profile == nullptr) {
    fail(base_name->span, fmt::format("there is no built-in profile {}", quote(base_name->text)),
         fmt::format("the profiles are {}.", join(profile_names(), ", ")));
  }
  const Target base = target_of(document_of(*profile));
  return read_profile(document, &base);
}

// 90 for "sm_90", "sm90", "compute_90", "sm_90a" and "9.0".
std::optional<int> capability_named(std::string_view name) {
  if (name.size() >= 3 && name[name.size() - 2] == '.')
    return capability_named(fmt::format("sm_{}{}", name.substr(0, name.size() - 2), name.back()));
  if (!name.starts_with("sm") && !name.starts_with("compute")) return std::nullopt;
  name.remove_prefix(name.starts_with("sm") ? 2 : 7);
  if (name.starts_with('_')) name.remove_prefix(1);
  if (name.ends_with('a') || name.ends_with('f')) name.remove_suffix(1);
  int capability = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data(), end, capability);
  if (error != std::errc{} || stop != end || capability < 10) return std::nullopt;
  return capability;
}

// One of the same generation if there is one. Of two as near, the older.
const BuiltinProfile& nearest_profile(int capability) {
  const auto distance = [capability](const BuiltinProfile& profile) {
    const int other = capability_named(profile.name).value_or(0);
    return std::tuple(other == 0, other / 10 != capability / 10, std::abs(other - capability));
  };
  return *std::min_element(std::begin(builtin_profiles), std::end(builtin_profiles),
                           [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
}

Target target_with_capability(int capability) {
  Target target = target_of(document_of(nearest_profile(capability)));
  if (target.capability == capability) return target;
  const std::string name = fmt::format("sm_{}", capability);
  target.note = fmt::format(
      "there is no profile for {}, so this plan uses the nearest, {}; `perch calibrate` measures "
      "an installed GPU",
      name, target.name);
  target.buildable = target.buildable && capability > 74;
  target.name = name;
  target.capability = capability;
  target.measured = false;
  target.cards.clear();
  return target;
}

// What a profile may call the card that nvidia-smi calls "NVIDIA A100-SXM4-40GB": each run of its
// words, and first all of them. So "RTX 6000 Ada Generation" is "ada", and "A100" is never "a10".
std::vector<std::string> card_keys(std::string_view card) {
  std::vector<std::string> words(1);
  for (const char letter : card) {
    const std::string part = card_key({&letter, 1});
    if (part.empty() && !words.back().empty()) words.emplace_back();
    words.back() += part;
  }
  constexpr std::size_t most_words = 3;  // "rtx pro 6000"
  std::vector<std::string> keys{card_key(card)};
  for (std::size_t count = std::min(most_words, words.size()); count > 0; --count) {
    for (std::size_t first = 0; first + count <= words.size(); ++first)
      keys.push_back(join(std::span(words).subspan(first, count), ""));
  }
  return keys;
}

// The profile that lists the card.
Target profile_for_card(std::string_view name) {
  const std::vector<std::string> keys = card_keys(name);
  std::map<std::string, const BuiltinProfile*> profiles;  // by card
  for (const BuiltinProfile& profile : builtin_profiles) {
    const TomlValue document = document_of(profile);
    for (const TomlValue& card : document.at("cards").as_array()) {
      if (card.text == keys[0]) return target_of(document);
      profiles.emplace(card.text, &profile);
    }
  }
  const BuiltinProfile* found = nullptr;
  bool is_one_card = true;
  // These span several architectures, so within a card's name they settle nothing.
  for (const char* generation : {"fermi", "kepler", "maxwell", "pascal", "ampere", "blackwell"})
    profiles.erase(generation);
  for (const std::string& key : keys) {
    const auto match = profiles.find(key);
    if (match == profiles.end()) continue;
    is_one_card = is_one_card && (found == nullptr || found == match->second);
    found = match->second;
  }
  if (found != nullptr && is_one_card) return target_of(document_of(*found));
  // A name that is one letter from another is another card, so none is suggested.
  fail(fmt::format("{} is not an architecture, a card or a profile file", quote(name)),
       capability_named(fmt::format("sm_{}", name)) && name.size() <= 3
           ? fmt::format("write sm_{}", name)
           : fmt::format("name its architecture, as in sm_90. `nvidia-smi --query-gpu=compute_cap "
                         "--format=csv` prints it. The profiles are {}.",
                         join(profile_names(), ", ")));
}

// The profile of a card's architecture, made to describe that card.
Target borrowed_by(const Card& card, Target target) {
  const bool is_own = is_same_card(card.name, target.card);
  target = with_figures(std::move(target), card);
  if (is_own) return target;
  target.note += fmt::format(
      "{}{} has its own size and rates in this plan, and borrows the other costs of {}; `perch "
      "calibrate` measures an installed GPU",
      target.note.empty() ? "" : ". ", card.name, target.name);
  target.card = card.name;
  target.measured = false;
  return target;
}

Target target_with_card(std::string_view name) {
  if (const std::optional<Card> card = listed_card(name))
    return borrowed_by(*card, target_with_capability(card->capability));
  Target target = profile_for_card(name);
  if (is_same_card(name, target.card)) return target;
  target.note = fmt::format(
      "there are no figures for {}, so this plan borrows those of {}, and does not check its "
      "memory",
      quote(name), target.card);
  Costs costs = *target.costs;
  costs.memory_megabytes = 0;
  target.costs = std::make_shared<const Costs>(costs);
  return target;
}

Card with_rates_of(const Card& other, Card card) {
  card.megahertz = other.megahertz;
  card.peak_gigabytes_per_second = other.peak_gigabytes_per_second;
  return card;
}

std::string environment_path(const char* name, std::string_view below) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? fmt::format("{}{}", value, below) : std::string();
}

}  // namespace

std::vector<std::string> profile_names() {
  std::vector<std::string> names;
  for (const BuiltinProfile& profile : builtin_profiles) names.emplace_back(profile.name);
  return names;
}

Target find_target(std::string_view name) {
  const std::string lower = lower_case(name);
  if (const BuiltinProfile* profile = builtin_named(lower)) return target_of(document_of(*profile));
  if (const auto capability = capability_named(lower)) return target_with_capability(*capability);
  if (lower.ends_with(".toml") || name.find('/') != std::string_view::npos) {
    return target_of(load_toml(name));
  }
  return target_with_card(name);
}

std::string calibrated_profile_path(std::string_view card) {
  std::string folder = environment_path("PERCH_CACHE_DIR", "");
  if (folder.empty()) folder = environment_path("XDG_CONFIG_HOME", "/perch");
  if (folder.empty()) folder = environment_path("HOME", "/.config/perch");
  return folder.empty() ? folder : fmt::format("{}/profiles/{}.toml", folder, card_key(card));
}

Target target_for_gpu(const Card& gpu) {
  const std::string path = calibrated_profile_path(gpu.name);
  std::string fault;
  if (std::error_code unreadable; std::filesystem::exists(path, unreadable)) {
    try {
      Target target = target_of(load_toml(path));
      if (target.capability != gpu.capability) fail("it is for another architecture");
      target.note = fmt::format("this plan uses the calibrated profile {}", path);
      return with_figures(std::move(target), with_rates_of({}, gpu));
    } catch (const Error& error) {
      fault = error.message();
    }
  }
  // The driver's rates come last: for a GPU that shares the host's memory, they are wrong.
  Target target = target_with_capability(gpu.capability);
  Card card = gpu;
  if (is_same_card(gpu.name, target.card)) {
    card = with_rates_of({}, gpu);
  } else if (const std::optional<Card> listed = listed_card(gpu.name)) {
    card = with_rates_of(*listed, gpu);
  }
  target = borrowed_by(card, std::move(target));
  if (!fault.empty())
    target.note = fmt::format("the calibrated profile {} is not used: {}", path, fault);
  return target;
}

}  // namespace perch
