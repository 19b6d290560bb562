#pragma once
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/pipeline/pipeline_file.h"
#include "io/toml/toml_document.h"

// The inputs, uniforms and tables of a pipeline file.
namespace perch {

// Where a file's tables come from.
struct TableSources {
  std::filesystem::path folder;
  const TableFiles& overrides;
  const std::function<void(const std::string&)>& warn;
};

[[nodiscard]] Input read_input(const TomlValue& entry, const std::filesystem::path& folder);

// `declared` has the name, and any type and range that an op gives to it.
[[nodiscard]] Parameter read_uniform(const TomlValue& entry, const OpParameter& declared,
                                     bool is_real = false);
// Appends the table, then its companions.
void read_table_entry(const TomlValue& entry, const OpParameter& declared,
                      const TableSources& sources, std::vector<Parameter>& parameters);

// Takes the keys `type`, `changes`, `min`, `max` and `doc` of `entry`, if any, over `declared`.
[[nodiscard]] OpParameter with_declared_keys(const TomlValue& entry, OpParameter declared);

// A string is an expression; numbers and lists are themselves.
[[nodiscard]] SyntaxPtr read_formula(const TomlValue& value);

// A number, a bool, or nested lists of them.
[[nodiscard]] bool holds_only_numbers(const TomlValue& value);
// The items of a list, or the one value that stands for a list of one.
[[nodiscard]] std::span<const TomlValue> one_or_many(const TomlValue& value);

// Throws `error`, which is about a file that the pipeline names at `span`, with that place unless
// it has a line of its own.
[[noreturn]] void rethrow_named_file(const Span& span, const Error& error);

}  // namespace perch
