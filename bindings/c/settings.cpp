#include "bindings/c/settings.h"

#include <charconv>

#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/ops.hpp"
#include "runtime/inspect/settings.h"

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
    return read_switch(value, options.capturable);
  } else if (key == "memory") {
    options.memory = static_cast<std::size_t>(parse_bytes(key, value));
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

bool read_switch(const std::string& value, bool& result) {
  result = value == "true";
  return result || value == "false";
}

void apply_settings(const char* const* settings, std::string_view known,
                    const std::function<bool(const std::string&, const std::string&)>& apply) {
  for (const char* const* next = settings; next != nullptr && *next != nullptr; ++next) {
    const std::string setting = *next;
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos ||
        !apply(setting.substr(0, equals), setting.substr(equals + 1))) {
      fail("cannot understand the setting " + quote(setting), fmt::format("there are {}.", known));
    }
  }
}

std::function<void(std::string_view)> warning_callback(const perch_options& given) {
  require_unused(given.reserved, "the options");
  if (given.on_warning == nullptr) return nullptr;
  return [given](std::string_view message) {
    given.on_warning(std::string(message).c_str(), given.context);
  };
}

Options options_from(const perch_options* given) {
  Options options;
  if (given == nullptr) return options;
  options.on_warning = warning_callback(*given);
  Ops ops;
  apply_settings(given->settings,
                 "device=, launcher=, threads=N, memory=256M, arch=, capturable=true, off=, "
                 "place.NAME=, table.NAME= and plugin=",
                 [&](const std::string& key, const std::string& value) {
                   return apply_setting(key, value, options, ops);
                 });
  options.ops = ops;
  return options;
}

}  // namespace perch::c
