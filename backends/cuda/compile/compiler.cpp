#include "backends/cuda/compile/compiler.h"

#include <algorithm>
#include <exception>
#include <thread>

#include "backends/cuda/codegen/element/device_functions.h"
#include "backends/cuda/codegen/kernel_source.h"
#include "backends/cuda/compile/nvrtc.h"
#include "core/base/system/cores.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

// A value that is built into kernels could otherwise fill the memory with their versions.
constexpr std::size_t most_remembered = 4096;

std::string encode_binary(const Binary& binary) {
  std::string whole;
  for (const std::string* part : {&binary.ptx, &binary.cubin, &binary.report}) {
    append_part(whole, *part);
  }
  return whole;
}

Binary decode_binary(std::string_view whole) {
  Binary binary;
  for (std::string* part : {&binary.ptx, &binary.cubin, &binary.report}) *part = take_part(whole);
  return binary;
}

}  // namespace

std::string why_cannot_compile(int capability) {
  try {
    (void)compile_uncached(
        {.source = "__global__ void trial() {}", .capability = capability, .collectives = true});
    return {};
  } catch (const Error& error) {
    return error.help().empty() ? error.message() : error.message() + "; " + error.help();
  }
}

std::shared_ptr<Compiler::Entry> Compiler::entry_for(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= most_remembered) entries_.clear();
  std::shared_ptr<Entry>& entry = entries_[key];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

std::shared_ptr<const Binary> Compiler::remember(const std::string& key,
                                                 const std::function<Binary()>& build,
                                                 const Warn& warn) {
  const std::shared_ptr<Entry> entry = entry_for(key);
  const std::lock_guard lock(entry->building);
  if (entry->binary) return entry->binary;
  if (const auto stored = disk_.read(key)) {
    return entry->binary = std::make_shared<const Binary>(decode_binary(*stored));
  }
  entry->binary = std::make_shared<const Binary>(build());
  ++compilations_;
  try {
    disk_.write(key, encode_binary(*entry->binary));
  } catch (const Error& error) {
    if (warn && !warned_.exchange(true)) {
      warn(fmt::format("{}; every process will compile its kernels anew", error.message()));
    }
  }
  return entry->binary;
}

std::shared_ptr<const Binary> Compiler::compile(const CompileRequest& request, const Warn& warn) {
  return remember(
      cache_key(request), [&] { return compile_uncached(request); }, warn);
}

std::vector<std::shared_ptr<const Binary>> Compiler::compile(const Plan& plan, int capability,
                                                             const Warn& warn) {
  const std::size_t count = plan.kernels.size();
  std::vector<std::shared_ptr<const Binary>> binaries(count);
  std::vector<std::exception_ptr> failures(count);
  std::string warning;  // there is at most one, so threads cannot race for it
  const Warn keep_warning = warn ? Warn([&](const std::string& text) { warning = text; }) : Warn();
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t at = next++; at < count; at = next++) {
      const Kernel& kernel = plan.kernels[at];
      try {
        binaries[at] =
            compile({.source = kernel_source(plan, kernel),
                     .capability = capability,
                     .fast_math = plan.fast_math,
                     .collectives = kernel.schedule == Schedule::flat && kernel.reduces()},
                    keep_warning);
      } catch (...) {
        failures[at] = std::current_exception();
        next = count;
      }
    }
  };
  {
    const std::size_t threads = std::min<std::size_t>(count, usable_core_count());
    std::vector<std::jthread> helpers;
    for (std::size_t helper = 1; helper < threads; ++helper) helpers.emplace_back(work);
    work();
  }
  if (!warning.empty()) warn(warning);
  try {
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  } catch (const Error& failure) {
    fail_if_in_device_function(plan.kernels, failure);
    throw;
  }
  return binaries;
}

}  // namespace perch::cuda
