#include "backends/cuda/export/file_writer.h"

#include "backends/cuda/codegen/element/statements.h"

namespace perch::cuda {

std::string FileWriter::size(SizeId id) {
  if (const std::optional<std::int64_t> fixed = plan.fixed_size(id))
    return fmt::format("i64({})", *fixed);
  used_sizes.insert(id);
  return fmt::format("sizes_[{}]", id);
}

std::string FileWriter::on_host(BufferId id) const {
  return fmt::format("host<{}>({})", stored_type(plan.buffers[id].type), id);
}

std::string FileWriter::on_device(BufferId id) const {
  return fmt::format("device<{}>({})", stored_type(plan.buffers[id].type), id);
}

void FileWriter::open_when_stale(std::span<const BufferId> reads, bool reads_sizes,
                                 std::span<const BufferId> writes) {
  open("when_stale({}, {}, {}, {}, [&]", jobs_++, braced(reads), reads_sizes, braced(writes));
}

void FileWriter::open_setup(const Step& step) {
  open("set_up({}, {}, {}, [&]", jobs_++, braced(step.reads), braced(step.writes));
}

void FileWriter::reserve(BufferId id) {
  const Buffer& buffer = plan.buffers[id];
  if (buffer.origin != Buffer::Origin::device || buffer.in_registers) return;
  line("reserve({}, {} * sizeof({}));", id, size(buffer.count), buffer.type);
}

std::string string_literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code > '~' || letter == '?') {
      quoted += fmt::format("\\{:03o}", code);
    } else {
      if (letter == '"' || letter == '\\') quoted += '\\';
      quoted += letter;
    }
  }
  return quoted + '"';
}

}  // namespace perch::cuda
