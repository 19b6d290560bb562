#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "perch/pipeline.hpp"

// Settings as users write them, in the command's flags and in the bindings' options.
namespace perch {

// "256M", "1.5G" or a plain count of bytes, which was given to `option`. K is 1,024.
[[nodiscard]] std::int64_t parse_bytes(std::string_view option, const std::string& text);

// "1000x3"; an empty text is the shape of a scalar.
[[nodiscard]] Dims parse_shape(std::string_view text);

// The items of "a, b".
[[nodiscard]] std::vector<std::string> split_list(std::string_view text);

// Sets a uniform or table from "2.5" or "2,1,1.6".
void set_from_text(Pipeline& pipeline, const std::string& name, std::string_view text);

}  // namespace perch
