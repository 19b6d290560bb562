#include "bindings/c/settings.h"

#include <charconv>

#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/ops.hpp"
#include "runtime/streaming/budget.h"

namespace perch::c {
namespace {

// False if there is no such key, or the value is not of its kind.
bool apply_setting(const std::string& key, const std::string& value, Options& options, Ops& ops) {
  const std::string after_dot = key.substr(key.find('.') + 1);
  if (key == "device") {
    options.device = value;
  } else if (key == "launcher") {
    options.launcher = value;
  } else if (key == "arch") {
    options.arch = value;
  } else if (key == "off") {
    options.passes_off.push_back(value);
  } else if (key == "plugin") {
    ops.load_plugin(value);
  } else if (key.starts_with("place.")) {
    options.place[after_dot] = value;
  } else if (key.starts_with("table.")) {
    options.tables[after_dot] = value;
  } else if (key == "capturable") {
    options.capturable = value == "true";
    return options.capturable || value == "false";
  } else if (key == "memory") {
    options.memory = static_cast<std::size_t>(streaming::parse_bytes(key, value));
  } else if (key == "threads") {
    const char* end = value.data() + value.size();
    const auto [stop, error] = std::from_chars(value.data(), end, options.threads);
    return stop == end && error == std::errc();
  } else {
    return false;
  }
  return true;
}

}  // namespace

Options options_from(const perch_options* given) {
  Options options;
  if (given == nullptr) return options;
  require_unused(given->reserved, "the options");
  if (given->on_warning != nullptr) {
    options.on_warning = [copy = *given](std::string_view message) {
      copy.on_warning(std::string(message).c_str(), copy.context);
    };
  }
  Ops ops;
  for (const char* const* next = given->settings; next != nullptr && *next != nullptr; ++next) {
    const std::string setting = *next;
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos ||
        !apply_setting(setting.substr(0, equals), setting.substr(equals + 1), options, ops)) {
      fail(cat("cannot understand the setting ", quote(setting)),
           "there are device=, launcher=, threads=N, memory=256M, arch=, capturable=true, off=, "
           "place.NAME=, table.NAME= and plugin=.");
    }
  }
  options.ops = ops;
  return options;
}

}  // namespace perch::c
