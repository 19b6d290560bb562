#include <cstring>
#include <memory>

#include "core/base/text.h"
#include "core/base/types/storage.h"
#include "core/base/types/types.h"
#include "io/arrays/array_file.h"
#include "io/arrays/frame_writer.h"
#include "io/file/output_file.h"
#include "perch/files.hpp"
#include "runtime/ports/view_check.h"

namespace perch {
namespace {

// Stands for memory that the caller keeps.
class CallersStorage final : public detail::Storage {
 public:
  void download(void* destination, const void* source, std::size_t bytes) const override {
    std::memcpy(destination, source, bytes);
  }
};

// A dense array with these values, which shares the memory of `array` if it can.
Array dense_array(const NamedView& named) {
  const auto& [name, array] = named;
  if (array.memory != Memory::host) {
    fail(quote(name) + " is in device memory, so it cannot be written",
         "copy it to the host first.");
  }
  check_value(name, array);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data) % size_of(array.type) == 0;
  if (!array.is_dense() || !is_aligned || array.size() == 0) return Array::copy_of(array);
  return {{array.data, array.type, array.shape}, std::make_shared<CallersStorage>()};
}

}  // namespace

Array read_array(const std::filesystem::path& file, const ReadArrayOptions& options) {
  if (options.normalize && !is_float(options.type.value_or(Type::f32))) {
    fail(fmt::format("normalized values must be floats, not {}", options.type.value_or(Type::f32)));
  }
  // No pipeline says how many digits matter, so text keeps all that it can.
  return read_labelled(file.native(), {.type = options.type,
                                       .normalize = options.normalize,
                                       .warn = options.on_warning,
                                       .keeps_digits = true})
      .values;
}

void write_array(const std::filesystem::path& file, const View& array,
                 const WriteArrayOptions& options) {
  write_columns(file, {{"value", array}}, options);
}

void write_columns(const std::filesystem::path& file, NamedViews columns,
                   const WriteArrayOptions& options) {
  FileSpec spec = parse_output_spec(file.native(), options.on_warning);
  if (columns.empty()) fail("there is no column to write to " + quote(spec.path));
  std::vector<NamedArray> arrays;
  for (const NamedView& column : columns) {
    arrays.push_back({std::string(column.name), dense_array(column)});
  }
  settle_sample_rate(spec, 0, options.on_warning);
  if (spec.is_stack) {
    check_stack_arrays(spec, arrays);
    FrameWriter frames;
    frames.write(spec, arrays[0].name, 0, arrays[0].values.view());
    warn_of_other_frames(spec, arrays[0].values.shape()[0], options.on_warning);
    return OutputFile::commit(frames.files());
  }
  check_arrays(spec, arrays);
  OutputFile output(spec.path);
  write_arrays(output, spec, arrays);
  output.commit();
}

}  // namespace perch
