#include "io/pipeline/pipeline_schema.h"

#include <vector>

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/placement.h"
#include "core/base/text.h"
#include "core/base/types/type_table.h"
#include "io/pipeline/pipeline_keys.h"

// Choices are made with "if" rather than "anyOf" where they can be, as editors then point at the
// key that is wrong.
namespace perch {
namespace {

constexpr std::string_view plain_definitions = R"json({
  "text": {"type": "string"},
  "texts": {"type": ["string", "array"], "items": {"type": "string"}},
  "outputs": {"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1},
  "switch": {"type": "boolean"},
  "number": {"type": "number"},
  "numbers": {"type": ["number", "boolean", "array"], "minItems": 1,
              "items": {"$ref": "#/definitions/numbers"}},
  "quoted_numbers": {"type": ["number", "boolean", "string", "array"], "minItems": 1,
                     "pattern": "^ *[+]?[0-9]", "items": {"$ref": "#/definitions/quoted_numbers"}},
  "quoted_list": {"type": "array", "minItems": 1,
                  "items": {"$ref": "#/definitions/quoted_numbers"}},
  "formula": {"type": ["string", "number", "boolean", "array"],
              "items": {"$ref": "#/definitions/formula"}},
  "axis": {"type": ["integer", "string"], "minimum": -1, "pattern": "[^0-9]"},
  "table_source": {"type": ["string", "array"], "minItems": 1,
                   "items": {"$ref": "#/definitions/numbers"}},
  "has_source": {"anyOf": [{"required": ["file"]}, {"required": ["values"]},
                           {"required": ["expr"]}]},
  "only_u64_is_quoted": {
    "if": {"required": ["type"], "properties": {"type": {"$ref": "#/definitions/u64"}}},
    "else": {"properties": {"value": {"$ref": "#/definitions/numbers"},
                            "values": {"$ref": "#/definitions/numbers"}}}}
})json";

constexpr std::string_view input_rules = R"json({
  "if": {"required": ["normalize"], "properties": {"normalize": {"const": true}}},
  "then": {"properties": {"type": {"$ref": "#/definitions/float_type"}}},
  "else": {"required": ["type"]}
})json";

constexpr std::string_view table_rules = R"json({
  "oneOf": [{"required": ["file"]}, {"required": ["values"]}, {"required": ["expr"]}],
  "dependencies": {"expr": ["size"]}
})json";

constexpr std::string_view op_rules = R"json({
  "oneOf": [{"required": ["body"]}, {"required": ["outputs"]}]
})json";

constexpr std::string_view loop_rules = R"json({
  "required": ["start", "next"],
  "oneOf": [{"required": ["rounds"]}, {"required": ["along"]}],
  "dependencies": {"until": ["rounds"]}
})json";

constexpr std::string_view call_rules = R"json({
  "required": ["op"],
  "properties": {"op": {"type": "string", "description": "The op to call. `perch ops` lists them."}},
  "additionalProperties": {"$ref": "#/definitions/argument"}
})json";

constexpr std::string_view root_rules = R"json({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "Perch pipeline",
  "if": {"$ref": "#/definitions/included_file"},
  "else": {"required": ["pipeline"], "properties": {"pipeline": {"required": ["outputs"]}}}
})json";

Json reference_to(std::string_view kind) {
  return Json::object().set("$ref", fmt::format("#/definitions/{}", kind));
}

Json all_of_kinds(std::string_view first, std::string_view second) {
  return Json::object().set("allOf", std::vector{reference_to(first), reference_to(second)});
}

Json if_else(Json condition, Json then, Json otherwise) {
  return Json::object()
      .set("if", std::move(condition))
      .set("then", std::move(then))
      .set("else", std::move(otherwise));
}

Json table_or(Json table, std::string_view short_form) {
  return if_else(Json::object().set("type", "object"), std::move(table), reference_to(short_form));
}

// A table with no other keys than these.
Json table_with(std::span<const PipelineKey> keys, std::string_view rules = "{}") {
  Json properties = Json::object();
  for (const PipelineKey& key : keys) {
    // In this draft, all that stands beside a "$ref" is ignored.
    const std::vector kind = {reference_to(key.kind)};
    properties.set(key.name, Json::object().set("description", key.doc).set("allOf", kind));
  }
  return Json::parse(rules)
      .set("type", "object")
      .set("properties", std::move(properties))
      .set("additionalProperties", false);
}

// A table whose keys are the user's.
Json table_of(Json entry) {
  return Json::object().set("type", "object").set("additionalProperties", std::move(entry));
}

Json named_entries(Json entry) {
  return table_of(std::move(entry)).set("propertyNames", reference_to("name"));
}

// Editors offer the words as they are, and the pattern admits them in any letter case.
Json one_of_words(const std::vector<std::string>& words) {
  std::string pattern;
  for (const char letter : join(words, "|")) {
    const bool has_case = letter >= 'a' && letter <= 'z';
    pattern += has_case ? fmt::format("[{}{:c}]", letter, letter - 'a' + 'A') : std::string{letter};
  }
  const std::vector forms = {Json::object().set("enum", words),
                             Json::object().set("pattern", fmt::format("^({})$", pattern))};
  return Json::object().set("type", "string").set("anyOf", forms);
}

Json one_of_types(bool (*admits)(const TypeInfo&)) {
  std::vector<std::string> words;
  for (const TypeInfo& row : type_table) {
    if (!admits(row)) continue;
    words.emplace_back(row.name);
    for (const std::string_view other : {row.numpy_name, row.aliases[0], row.aliases[1]}) {
      if (!other.empty() && other != row.name) words.emplace_back(other);
    }
  }
  return one_of_words(words);
}

template <class Enum>
Json one_of_names(Enum last) {
  std::vector<std::string> words;
  for (int at = 0; at <= static_cast<int>(last); ++at) {
    words.emplace_back(name_of(static_cast<Enum>(at)));
  }
  return one_of_words(words);
}

void define_words(Json& kinds) {
  kinds.set("type", one_of_types([](const TypeInfo&) { return true; }));
  kinds.set("float_type",
            one_of_types([](const TypeInfo& row) { return row.kind == TypeKind::floating; }));
  kinds.set("u64", one_of_types([](const TypeInfo& row) { return row.type == Type::u64; }));
  kinds.set("place", one_of_names(Placement::global));
  kinds.set("changes", one_of_names(Changes::often));
  kinds.set("format", Json::object().set("const", pipeline_format));
  kinds.set("name", Json::parse(R"({"pattern": "^[^.`]+$", "not": {"const": "out"}})")
                        .set("maxLength", limits::name_bytes));
}

void define_values(Json& kinds) {
  const Json axes = Json::object().set("items", reference_to("axis")).set("maxItems", max_rank);
  kinds.set("shape", if_else(Json::object().set("type", "array"), axes, reference_to("axis")));
  kinds.set(
      "size",
      Json::parse(R"({"type": "integer", "minimum": 1})").set("maximum", limits::table_entries));
  kinds.set("inputs",
            named_entries(table_or(table_with(pipeline_keys::input, input_rules), "type")));
  kinds.set("uniform", table_with(pipeline_keys::uniform, R"({"required": ["value"]})"));
  kinds.set("uniforms",
            named_entries(table_or(all_of_kinds("uniform", "only_u64_is_quoted"), "numbers")));
  kinds.set("table", table_with(pipeline_keys::table, table_rules));
  kinds.set("tables",
            named_entries(table_or(all_of_kinds("table", "only_u64_is_quoted"), "table_source")));
}

void define_nodes(Json& kinds) {
  const Json declared =
      if_else(reference_to("has_source"), reference_to("table"), reference_to("uniform"));
  kinds.set("argument", table_or(declared, "formula"));
  kinds.set("nodes", named_entries(table_or(Json::parse(call_rules), "formula")));
  kinds.set("states",
            named_entries(table_with(pipeline_keys::state, R"({"required": ["start", "next"]})")));
}

void define_ops(Json& kinds) {
  const auto parameters = [](Json keys, std::string_view short_form) {
    return table_or(table_of(table_or(std::move(keys), short_form)), "texts");
  };
  const Json table = if_else(reference_to("has_source"), reference_to("table"),
                             table_with(pipeline_keys::op_table));
  kinds.set("op_inputs", parameters(table_with(pipeline_keys::op_input), "type"));
  kinds.set("op_tables", parameters(table, "table_source"));
  kinds.set("op_uniforms", parameters(table_with(pipeline_keys::op_uniform), "numbers"));
  kinds.set("formulas", named_entries(reference_to("formula")));
  kinds.set("some_formulas", named_entries(reference_to("formula")).set("minProperties", 1));
  kinds.set("loop", table_with(pipeline_keys::loop, loop_rules));
  kinds.set("ops", table_of(table_with(pipeline_keys::op, op_rules)));
}

// Whether a file has only the keys of one that is included, and so needs no outputs.
Json included_file() {
  const auto only = [](std::span<const PipelineKey> keys) {
    Json names = Json::array();
    for (const PipelineKey& key : keys) names.push(key.name);
    return Json::object().set("propertyNames", Json::object().set("enum", std::move(names)));
  };
  const Json header = Json::object().set("pipeline", only(pipeline_keys::included_header));
  return only(pipeline_keys::included_root).set("properties", header);
}

}  // namespace

std::string pipeline_schema() {
  Json kinds = Json::parse(plain_definitions);
  define_words(kinds);
  define_values(kinds);
  define_nodes(kinds);
  define_ops(kinds);
  kinds.set("header", table_with(pipeline_keys::header)).set("included_file", included_file());
  return table_with(pipeline_keys::root, root_rules).set("definitions", std::move(kinds)).text(2) +
         '\n';
}

}  // namespace perch
