#include "io/profile/profile.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "core/base/text.h"
#include "io/profile/profile_format.h"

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
  return parse_toml(std::string(profile.text()), cat("configs/arch/", profile.name, ".toml"));
}

Target target_of(const TomlValue& document) {
  const TomlValue* base_name = document.find("base");
  if (base_name == nullptr) return read_profile(document, nullptr);
  const BuiltinProfile* profile = builtin_named(base_name->as_text());
  if (profile == nullptr) {
    fail(base_name->span, cat("there is no built-in profile ", quote(base_name->text)),
         suggest(base_name->text, profile_names()));
  }
  const Target base = target_of(document_of(*profile));
  return read_profile(document, &base);
}

// 90 for "sm_90", "sm90", "compute_90", "sm_90a" and "9.0".
std::optional<int> capability_named(std::string_view name) {
  if (name.size() >= 3 && name[name.size() - 2] == '.')
    return capability_named(cat("sm_", name.substr(0, name.size() - 2), name.back()));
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
  const std::string name = cat("sm_", capability);
  target.note = cat("there is no profile for ", name, ", so this plan uses the nearest, ",
                    target.name, "; `perch calibrate` measures an installed GPU");
  target.buildable = target.buildable && capability > 74;
  target.name = name;
  target.capability = capability;
  target.measured = false;
  target.cards.clear();
  return target;
}

// Letters and digits in lower case, so that "RTX 4090" is "rtx4090".
std::string card_key(std::string_view card) {
  std::string key = lower_case(card);
  std::erase_if(key, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

Target target_with_card(std::string_view name) {
  std::vector<std::string> valid = profile_names();
  for (const BuiltinProfile& profile : builtin_profiles) {
    const TomlValue document = document_of(profile);
    for (const TomlValue& card : document.at("cards").as_array()) {
      if (card.text == card_key(name)) return target_of(document);
      valid.push_back(card.text);
    }
  }
  fail(cat(quote(name), " is not an architecture, a card or a profile file"),
       capability_named(cat("sm_", name)) && name.size() <= 3 ? cat("write sm_", name)
                                                              : suggest(name, valid));
}

std::string environment_path(const char* name, std::string_view below) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? cat(value, below) : std::string();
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
  return folder.empty() ? folder : cat(folder, "/profiles/", card_key(card), ".toml");
}

Target target_for_gpu(int capability, std::string_view card, std::int64_t shared_bytes) {
  const std::string path = calibrated_profile_path(card);
  std::optional<Target> target;
  std::string fault;
  if (std::error_code unreadable; std::filesystem::exists(path, unreadable)) {
    try {
      target = target_of(load_toml(path));
      if (target->capability != capability) fail("it is for another architecture");
      target->note = cat("this plan uses the calibrated profile ", path);
    } catch (const Error& error) {
      target.reset();
      fault = error.message();
    }
  }
  if (!target) target = target_with_capability(capability);
  if (!fault.empty()) target->note = cat("the calibrated profile ", path, " is not used: ", fault);

  Limits& limits = target->limits;
  if (shared_bytes > 0 && shared_bytes < limits.shared_bytes) {
    limits.shared_bytes = shared_bytes;
    limits.shared_bytes_per_sm = shared_bytes + limits.shared_reserved_bytes;
  }
  return *target;
}

}  // namespace perch
