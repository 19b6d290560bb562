#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

// A JSON value under construction. It keeps nlohmann/json, which is slow to compile, in one file.
class Json {
 public:
  Json();  // null
  Json(bool value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(int value) : Json(std::int64_t{value}) {}
  Json(double value);  // null unless it is finite
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <class Element>
  Json(const std::vector<Element>& elements) : Json(array()) {
    for (const Element& element : elements) push(element);
  }
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  [[nodiscard]] static Json array();
  [[nodiscard]] static Json object();  // keeps its keys in the order that they were set

  [[nodiscard]] static Json parse(std::string_view text);

  Json& set(std::string_view key, Json value);
  Json& push(Json value);

  // On one line, unless `indent` is given. Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] std::string text(int indent = -1) const;

 private:
  struct Value;
  std::unique_ptr<Value> value_;
};

}  // namespace perch
