#pragma once
#include <cstddef>
#include <cstdint>

// Bounds far above real use, so that a wrong file is refused early. docs/limits.md states them.
namespace perch::limits {

// Pipelines.
inline constexpr std::size_t pipeline_bytes = 16U << 20U;  // of a file and all that it includes
inline constexpr std::size_t toml_depth = 32;
inline constexpr std::size_t toml_entries = 400'000;  // keys and items of lists, in all files
inline constexpr std::size_t toml_terms = 1'000'000;  // words, numbers and symbols in all strings
inline constexpr std::size_t names = 200'000;         // inputs, uniforms, tables and nodes together
inline constexpr std::size_t name_bytes = 256;
inline constexpr std::size_t expression_bytes = 512U << 10U;
inline constexpr std::size_t expression_depth = 200;
inline constexpr std::size_t includes = 256;
inline constexpr std::size_t op_parameters = 256;
inline constexpr std::size_t op_depth = 16;        // ops whose bodies call other such ops
inline constexpr std::int64_t op_calls = 500'000;  // once those bodies are written out
inline constexpr std::int64_t loop_rounds = 1 << 30;
inline constexpr std::size_t loop_depth = 4;
inline constexpr std::size_t loop_values = 256;       // that one loop carries
inline constexpr std::int64_t vector_entries = 4096;  // of a uniform
inline constexpr std::int64_t table_entries = std::int64_t{1} << 28;

// Files of arrays.
inline constexpr std::size_t npy_header_bytes = 1U << 20U;
inline constexpr std::int64_t image_side = 1'000'000;
inline constexpr std::int64_t image_pixels = std::int64_t{1} << 31;
inline constexpr std::int64_t pages = 1'000'000;  // of a TIFF file, or frames written to a folder
inline constexpr int jpeg_scans = 500;
// A TIFF, JPEG, HDF5 or WAV file may unpack to this much, or to this many times its size.
inline constexpr std::int64_t unpacked_bytes = std::int64_t{1} << 30;
inline constexpr std::int64_t packing_ratio = 1 << 15;
inline constexpr std::int64_t cube_curve_entries = 1 << 20;
inline constexpr std::int64_t cube_side = 256;
inline constexpr std::int64_t csv_columns_written = 1 << 24;

}  // namespace perch::limits
