#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/audit.h"

// The names and lines that the author of the source knows.
namespace perch::audit {

// "ns::apply<float>" for a function's symbol, and "table" for a variable's.
[[nodiscard]] std::string source_name(std::string_view symbol);
// "apply" for "ns::apply<float>".
[[nodiscard]] std::string_view bare_name(std::string_view name);

// `float4` and {"16", "N"}, of `__constant__ float4 table[16][N]`.
struct ArrayType {
  std::string element;
  std::vector<std::string> extents;

  bool operator==(const ArrayType&) const = default;
};

class Sources {
 public:
  explicit Sources(const ptx::Module& module) : module_(module) {}

  // In the user's code, if that inlined one of CUDA's headers there.
  [[nodiscard]] Line line_at(int location);
  // PTX only numbers them. They are "argument 1" and so on where the source is not at hand.
  [[nodiscard]] std::vector<std::string> parameter_names(const ptx::Function& kernel);
  // The names that are indexed on that line.
  [[nodiscard]] std::vector<std::string> arrays_at(int location);
  // Nothing unless the file of that location declares the array, in one plain way.
  [[nodiscard]] std::optional<ArrayType> array_type(std::string_view name, int location);

 private:
  struct File {
    std::string name;  // from the working directory, if it is below that
    std::string text;  // with blanks for its comments
    std::vector<std::size_t> line_starts{0};
  };

  const File& file(int number);
  [[nodiscard]] const ptx::Location* own_location(int location) const;
  // From `before` lines above the location to `after` lines below it.
  std::string_view text_around(int location, int before, int after);

  const ptx::Module& module_;
  std::map<int, File> files_;
  std::size_t bytes_read_ = 0;
};

}  // namespace perch::audit
