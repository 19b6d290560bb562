#pragma once
#include <memory>
#include <unordered_map>

#include "core/base/types/rounding.h"
#include "core/base/types/types.h"
#include "io/arrays/csv/columns.h"
#include "io/arrays/csv/data_rows.h"

namespace perch::csv {

// Turns the cells of the columns that a spec picks into numbers.
class ColumnReader {
 public:
  ColumnReader(const Pieces& pieces, const FileSpec& spec, const ReadOptions& options);

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] std::int64_t columns() const { return std::ssize(selection_.columns); }
  [[nodiscard]] const Extent& extent() const { return rows_.extent(); }
  [[nodiscard]] Rounding rounding() const { return rounding_; }
  [[nodiscard]] Dims shape_for(std::int64_t rows) const;
  [[nodiscard]] std::vector<std::string> labels() const;
  // Of a column of keys, the cells that have been met, by their numbers.
  [[nodiscard]] std::vector<std::string> keys() const;

  // Visits the values in C order, gives the warnings, and returns the number of rows.
  template <class Visitor>
  std::int64_t for_each_value(const Visitor& visit) {
    const std::int64_t count = rows_.for_each([&](const Row& row) {
      for (const std::size_t column : selection_.columns) visit(value_of(row, column));
    });
    if (count == 0) warn_about(options_, path_, "the file has no rows of data");
    return count;
  }

  // Stores again the values from `first` up to `end` of a piece that `for_each_value` has visited.
  void read_again(const Extent& extent, std::int64_t first, std::int64_t end, void* into);

 private:
  [[nodiscard]] std::string label(std::size_t column) const;
  [[nodiscard]] std::vector<Advice> other_headers() const;
  [[nodiscard]] Selection columns_of_numbers() const;
  [[nodiscard]] char find_decimal_mark(std::string_view cell, std::size_t own_column) const;
  [[nodiscard]] bool holds_keys() const;
  [[nodiscard]] Word number_of_key(std::string_view cell, std::size_t column);
  [[nodiscard]] Word value_of(const Row& row, std::size_t column);
  [[nodiscard]] Word value_of_text(const Row& row, std::string_view cell, std::size_t column);

  const Pieces& pieces_;
  const Schema& schema_;
  const FileSpec& spec_;
  const ReadOptions& options_;
  const std::string& path_;
  DataRows rows_;
  Type type_;
  std::vector<char> decimals_;
  Selection selection_;
  Rounding rounding_ = Rounding::none;
  // Null unless the cells are keys. Copies share it, and only look in it when they read again.
  std::shared_ptr<std::unordered_map<std::string, std::int64_t>> key_numbers_;
  bool reads_again_ = false;
};

}  // namespace perch::csv
