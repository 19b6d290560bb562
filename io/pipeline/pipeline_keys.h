#pragma once
#include <cstdint>
#include <span>
#include <string_view>

#include "io/toml/toml_document.h"

// Every key of a pipeline file. The reader allows these and no others, and the schema is made of
// them.
namespace perch {

inline constexpr std::int64_t pipeline_format = 1;

struct PipelineKey {
  std::string_view name;
  std::string_view kind;  // of its value: a definition in pipeline_schema.cpp
  std::string_view doc;   // for an editor to show
};

// Throws for a key of `table` that is not one of `valid`.
void allow_keys(const TomlValue& table, std::span<const PipelineKey> valid);

}  // namespace perch

namespace perch::pipeline_keys {

// Those that several tables have.
inline constexpr PipelineKey doc{"doc", "text", "A description."};
inline constexpr PipelineKey type{"type", "type", "The type of the elements."};
inline constexpr PipelineKey min{"min", "number", "The least that an entry may be."};
inline constexpr PipelineKey max{"max", "number", "The most that an entry may be."};
inline constexpr PipelineKey changes{"changes", "changes", "How often it is set anew."};
inline constexpr PipelineKey place{"place", "place", "Pins it to this place."};
inline constexpr PipelineKey value{"value", "quoted_numbers", "A number, a vector or a matrix."};
inline constexpr PipelineKey values{"values", "quoted_list", "The entries."};
inline constexpr PipelineKey expr{"expr", "text", "An expression of i, from 0 to size - 1."};
inline constexpr PipelineKey table_file{"file", "text", "A file, or a column or dataset in one."};
inline constexpr PipelineKey normalize{"normalize", "switch",
                                       "Maps an integer file's whole range to 0..1."};
inline constexpr PipelineKey include{"include", "texts", "Files that define ops."};
inline constexpr PipelineKey format{"format", "format", "The version of the file's format."};
inline constexpr PipelineKey name{"name", "text", "Shown in plans. The default is the file's."};
inline constexpr PipelineKey description{"description", "text", "Shown in plans."};
inline constexpr PipelineKey pipeline{"pipeline", "header",
                                      "What a run returns, and its settings."};
inline constexpr PipelineKey ops{"ops", "ops", "Ops of your own."};

inline constexpr PipelineKey root[] = {
    pipeline,
    {"inputs", "inputs", "Arrays that each run gives."},
    {"uniforms", "uniforms", "Values that are the same for a whole run, and can be set."},
    {"tables", "tables", "Arrays to look values up in."},
    {"nodes", "nodes", "The steps, each an expression or one call."},
    ops,
    include,
    {"state", "states", "Values that are kept from one run to the next."}};

inline constexpr PipelineKey header[] = {
    {"outputs", "outputs", "The nodes, states, inputs, uniforms or tables that a run returns."},
    format,
    name,
    description,
    {"fast_math", "switch", "Lets the GPU compiler contract and approximate float arithmetic."},
    include};

inline constexpr PipelineKey included_root[] = {pipeline, include, ops};
inline constexpr PipelineKey included_header[] = {format, name, description, include};

inline constexpr PipelineKey input[] = {
    type,
    {"shape", "shape", "For each axis a count, a name, or -1 for any extent."},
    {"file", "text", "The file that a run on files reads when it is given no other."},
    normalize,
    {"smooth", "switch",
     "False for data like noise, and true (the default) for photographs. Affects only speed."},
    doc};

inline constexpr PipelineKey uniform[] = {value, type, changes, place, min, max, doc};

inline constexpr PipelineKey table[] = {
    table_file, values,    expr,    {"size", "size", "How many entries it has."},
    type,       normalize, changes, place,
    min,        max,       doc};

inline constexpr PipelineKey state[] = {
    {"start", "formula", "Its value in the first run, and after a reset."},
    {"next", "formula", "Its value in the run after this one."}};

inline constexpr PipelineKey op[] = {
    {"inputs", "op_inputs", "Its arrays: names, or a table that gives their types."},
    {"tables", "op_tables", "Its tables: names, or a table that gives their defaults."},
    {"uniforms", "op_uniforms", "Its uniforms: names, or a table that gives their defaults."},
    {"nodes", "formulas", "Named steps, which only the op sees."},
    {"loop", "loop", "Rounds that each element goes through."},
    {"body", "text", "An expression of its result."},
    {"outputs", "some_formulas", "Several results with names, in place of a body."},
    doc};

inline constexpr PipelineKey loop[] = {
    {"rounds", "formula", "The most rounds. i counts them from 0."},
    {"start", "some_formulas", "The values that the loop carries, and what each is at first."},
    {"next", "some_formulas", "What a round makes of each, from the values before it."},
    {"until", "formula", "An element leaves before the first round in which this is true."},
    {"along", "formula", "In place of rounds: an axis, each position of which is a round."}};

inline constexpr PipelineKey op_input[] = {type, doc};
inline constexpr PipelineKey op_uniform[] = {value, type, changes, min, max, doc};
// With one of the first three, it has a default and all the keys of a table.
inline constexpr PipelineKey op_table[] = {table_file, values, expr, type, min, max, doc};

}  // namespace perch::pipeline_keys
