#include "io/pipeline/pipeline_values.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/base/types/type_names.h"
#include "core/graph/parameter_value.h"
#include "io/arrays/array_file.h"
#include "io/pipeline/pipeline_keys.h"

namespace perch {
namespace {

using TomlKind = TomlValue::Kind;

// Runs `read`, and gives `span` to an error that has no place.
template <class Read>
auto placed_at(const Span& span, Read&& read) {
  try {
    return read();
  } catch (const Error& error) {
    rethrow_at(span, error);
  }
}

const TomlValue* key_of(const TomlValue& entry, std::string_view key) {
  return entry.kind == TomlKind::table ? entry.find(key) : nullptr;
}

Type read_type_name(const TomlValue& value) {
  if (const std::optional<Type> type = parse_type(value.as_text())) return *type;
  fail(value.span, fmt::format("{} is not a type", quote(value.text)), type_help(value.text));
}

std::vector<DeclaredAxis> read_declared_shape(const TomlValue& value) {
  std::vector<DeclaredAxis> shape;
  for (const TomlValue& axis : one_or_many(value)) {
    if (shape.size() == max_rank) {
      fail(axis.span, fmt::format("an array can have at most {} axes", max_rank));
    }
    if (axis.kind == TomlKind::integer && axis.integer >= -1) {
      shape.push_back({.extent = axis.integer});
    } else if (axis.kind == TomlKind::text &&
               axis.text.find_first_not_of("0123456789") != std::string::npos) {
      shape.push_back({.name = axis.text});
    } else {
      fail(axis.span, "an axis is a count, a name in quotes, or -1 for any extent",
           R"(for example, shape = ["h", "w", 3].)");
    }
  }
  return shape;
}

void collect_toml_numbers(const TomlValue& value, const Dims& shape, std::size_t axis,
                          std::vector<const TomlValue*>& numbers) {
  if (axis == shape.size()) {
    numbers.push_back(&value);
    return;
  }
  if (value.kind != TomlKind::array || std::ssize(value.items) != shape[axis]) {
    fail(value.span,
         fmt::format("this must be a list of {}, like the first of its rows", shape[axis]));
  }
  for (const TomlValue& item : value.items) collect_toml_numbers(item, shape, axis + 1, numbers);
}

// Gives `parameter` the numbers written in `value`, in `type` or else the one that they have.
void read_numbers(const TomlValue& value, std::optional<Type> type, Parameter& parameter) {
  Dims shape;
  for (const TomlValue* list = &value; list->kind == TomlKind::array; list = list->items.data()) {
    if (list->items.empty())
      fail(list->span, fmt::format("{} has no entries", quote(parameter.name)));
    placed_at(list->span, [&] { shape.push_back(std::ssize(list->items)); });
  }
  std::vector<const TomlValue*> numbers;
  collect_toml_numbers(value, shape, 0, numbers);
  const auto type_written = [](const TomlValue& number) {
    return number.kind == TomlKind::real      ? Type::f64
           : number.kind == TomlKind::integer ? Type::i64
                                              : Type::boolean;
  };
  Type widest = Type::boolean;
  for (const TomlValue* number : numbers) {
    // TOML's integers end at the largest i64, so a u64 may stand in quotes.
    if (number->kind == TomlKind::text && type == Type::u64) continue;
    if (!number->is_number() && number->kind != TomlKind::boolean) number->refuse("a number");
    widest = std::max(widest, type_written(*number));
  }
  parameter.untyped = !type && !parameter.is_table;
  if (!parameter.is_table && std::ssize(numbers) > limits::vector_entries) {
    fail(value.span, fmt::format("a uniform can have at most {} entries", limits::vector_entries),
         "make it a table.");
  }
  const Type stored =
      type.value_or(parameter.untyped || widest == Type::boolean ? widest : Type::f32);

  // One at a time, so that an error points at its number.
  Parameter single = parameter;
  single.value = Array(stored, {});
  parameter.value = Array(stored, shape);
  auto* entries = static_cast<std::byte*>(parameter.value.view().data);
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    const TomlValue& number = *numbers[at];
    Word word = number.kind == TomlKind::real ? to_word(number.real) : to_word(number.integer);
    single.span = number.span;
    Array quoted;
    if (number.kind == TomlKind::text) {
      quoted = placed_at(number.span, [&] { return parse_value(parameter.name, number.text); });
    }
    convert_value(single,
                  quoted ? quoted.view() : View{.data = &word, .type = type_written(number)},
                  entries + at * size_of(stored));
    if (!type && stored == Type::f32 && widest == Type::f64) {
      const double written = from_word<double>(convert(word, type_written(number), Type::f64));
      parameter.rounding = std::max(parameter.rounding, rounding_to_f32(written));
    }
    if (!type && stored == Type::f32 && widest == Type::i64 &&
        convert(load_word(entries, stored, static_cast<std::int64_t>(at)), stored, Type::i64) !=
            word) {
      fail(number.span,
           fmt::format("{} would be rounded, as a table is f32 unless it has a type",
                       number.integer),
           R"(add type = "i64", or type = "f32" to accept that.)");
    }
  }
}

// The keys that uniforms and tables share.
Parameter read_common_keys(const TomlValue& entry, const OpParameter& declared, bool is_table) {
  Parameter parameter{
      .name = declared.name,
      .is_table = is_table,
      .changes = declared.changes.value_or(is_table ? Changes::rarely : Changes::often),
      .lowest = declared.lowest,
      .highest = declared.highest,
      .doc = declared.doc,
      .span = entry.key_span};
  if (const TomlValue* place = key_of(entry, "place")) {
    parameter.pin = placed_at(place->span, [&] { return parse_placement(place->as_text()); });
  }
  return parameter;
}

// The one of `file`, `values` and `expr` that a table has.
const TomlValue& source_of_table(const TomlValue& entry) {
  if (entry.kind == TomlKind::text || entry.kind == TomlKind::array) return entry;
  if (entry.kind != TomlKind::table) entry.refuse("a file's name, a list or a table");
  allow_keys(entry, pipeline_keys::table);
  const TomlValue* source = nullptr;
  for (const TomlValue& key : entry.items) {
    if (key.key != "file" && key.key != "values" && key.key != "expr") continue;
    if (source != nullptr) {
      fail(key.key_span, fmt::format("table {} has both {} and {}", quote(entry.key),
                                     quote(source->key), quote(key.key)));
    }
    source = &key;
  }
  if (source == nullptr) {
    fail(entry.key_span,
         fmt::format("table {}{}", quote(entry.key), R"( needs "file", "values" or "expr")"));
  }
  if (source->key == "values") {
    static_cast<void>(source->as_array());
  } else {
    static_cast<void>(source->as_text());
  }
  return *source;
}

std::int64_t read_table_size(const TomlValue& size) {
  if (size.as_integer() < 1 || size.integer > limits::table_entries) {
    fail(size.span, fmt::format("a table must have from 1 to {} entries, not {}",
                                limits::table_entries, size.integer));
  }
  return size.integer;
}

bool read_normalize(const TomlValue& entry) {
  const TomlValue* normalize = key_of(entry, "normalize");
  return normalize != nullptr && normalize->as_boolean();
}

}  // namespace

void rethrow_named_file(const Span& span, const Error& error) {
  const Error::Place& place = error.place();
  if (place.line > 0) throw error;
  throw Error(error.kind(), place_of(span),
              fmt::format("{}{}{}", place.file, place.file.empty() ? "" : ": ", error.message()),
              error.help());
}

SyntaxPtr read_formula(const TomlValue& value) {
  Syntax syntax{.integer = value.integer, .real = value.real, .span = value.span};
  switch (value.kind) {
    case TomlValue::Kind::text: return parse_expression(value.as_placed_text());
    case TomlValue::Kind::integer: syntax.kind = Syntax::Kind::integer; break;
    case TomlValue::Kind::real: syntax.kind = Syntax::Kind::real; break;
    case TomlValue::Kind::boolean: syntax.kind = Syntax::Kind::boolean; break;
    case TomlValue::Kind::array: syntax.kind = Syntax::Kind::list; break;
    default: value.refuse("an expression in quotes, a number or a list");
  }
  for (const TomlValue& item : value.items) syntax.items.push_back(read_formula(item));
  return make_syntax(std::move(syntax));
}

bool holds_only_numbers(const TomlValue& value) {
  if (value.kind != TomlKind::array) return value.is_number() || value.kind == TomlKind::boolean;
  return !value.items.empty() &&
         std::all_of(value.items.begin(), value.items.end(), holds_only_numbers);
}

std::span<const TomlValue> one_or_many(const TomlValue& value) {
  return value.kind == TomlKind::array ? std::span(value.items) : std::span(&value, 1);
}

OpParameter with_declared_keys(const TomlValue& entry, OpParameter declared) {
  if (const TomlValue* type = key_of(entry, "type")) declared.type = read_type_name(*type);
  if (const TomlValue* doc = key_of(entry, "doc")) declared.doc = doc->as_text();
  if (const TomlValue* changes = key_of(entry, "changes")) {
    declared.changes = placed_at(changes->span, [&] { return parse_changes(changes->as_text()); });
  }
  for (const std::string_view key : {"min", "max"}) {
    const TomlValue* bound = key_of(entry, key);
    if (bound == nullptr) continue;
    if (key == "min") declared.lowest = std::max(bound->as_number(), declared.lowest);
    if (key == "max") declared.highest = std::min(bound->as_number(), declared.highest);
    if (!(declared.lowest <= declared.highest)) {
      fail(bound->span,
           fmt::format("no number is from {} to {}", declared.lowest, declared.highest));
    }
  }
  return declared;
}

Input read_input(const TomlValue& entry, const std::filesystem::path& folder) {
  Input input{.name = entry.key, .span = entry.key_span};
  if (entry.kind == TomlKind::text) {
    input.type = read_type_name(entry);
    return input;
  }
  if (entry.kind != TomlKind::table) entry.refuse("a type such as \"f32\", or a table");
  allow_keys(entry, pipeline_keys::input);
  if (const TomlValue* smooth = key_of(entry, "smooth")) input.smooth = smooth->as_boolean();
  input.normalize = read_normalize(entry);
  if (!input.normalize || entry.find("type") != nullptr) {
    input.type = read_type_name(entry.at("type"));
  }
  if (input.normalize && !is_float(input.type)) {
    fail(entry.at("type").span,
         fmt::format("a normalized input must be a float, not {}", input.type));
  }
  if (const TomlValue* shape = entry.find("shape")) input.shape = read_declared_shape(*shape);
  if (const TomlValue* file = entry.find("file")) input.file = (folder / file->as_text()).string();
  if (const TomlValue* doc = entry.find("doc")) input.doc = doc->as_text();
  return input;
}

Parameter read_uniform(const TomlValue& entry, const OpParameter& declared, bool is_real) {
  const bool has_keys = entry.kind == TomlKind::table;
  if (has_keys) allow_keys(entry, pipeline_keys::uniform);
  const OpParameter merged = with_declared_keys(entry, declared);
  Parameter uniform = read_common_keys(entry, merged, false);
  read_numbers(has_keys ? entry.at("value") : entry,
               is_real ? merged.type.value_or(Type::f64) : merged.type, uniform);
  uniform.untyped = !merged.type;
  return uniform;
}

void read_table_entry(const TomlValue& entry, const OpParameter& declared,
                      const TableSources& sources, std::vector<Parameter>& parameters) {
  const TomlValue& source = source_of_table(entry);
  const OpParameter merged = with_declared_keys(entry, declared);
  Parameter table = read_common_keys(entry, merged, true);
  const auto replacement = sources.overrides.find(table.name);
  const bool is_replaced = replacement != sources.overrides.end();
  const ReadOptions options{merged.type, read_normalize(entry), sources.warn};
  TableData data;
  if (is_replaced) {
    data = read_table(replacement->second, options);
  } else if (source.kind == TomlKind::array) {
    read_numbers(source, merged.type, table);
  } else if (&source != &entry && source.key == "expr") {
    table.formula = parse_expression(source.as_placed_text());
    table.formula_size = read_table_size(entry.at("size"));
    table.formula_type = merged.type.value_or(Type::f32);
  } else {
    try {
      data = read_table((sources.folder / source.text).string(), options);
    } catch (const Error& error) {
      rethrow_named_file(source.span, error);
    }
  }
  if (data.values) {
    table.file = data.file;
    table.value = data.values;
    table.value = converted_value(table, data.values.view());
    table.rounding = data.rounding;
  }
  table.is_f32_by_default = !merged.type && stored_type(table) == Type::f32;
  const TomlValue* size = key_of(entry, "size");
  if (size != nullptr && table.value && !is_replaced &&
      read_table_size(*size) != table.value.shape()[0]) {
    fail(size->span, fmt::format("table {} has {} entries, not {}", quote(table.name),
                                 table.value.shape()[0], size->integer));
  }
  parameters.push_back(table);
  for (const auto& [name, values] : data.companions) {
    parameters.push_back({.name = fmt::format("{}.{}", table.name, name),
                          .is_table = true,
                          .value = values,
                          .changes = table.changes,
                          .span = table.span});
  }
}

}  // namespace perch
