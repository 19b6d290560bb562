#include "backends/cuda/codegen/host_work.h"

#include <algorithm>

#include "backends/cuda/codegen/element/statements.h"

namespace perch::cuda {
namespace {

void write_shown_task(Writer& out, const Plan& plan, const HostTask& task) {
  const auto entry = [&](BufferId id, const std::string& index) {
    const Buffer& buffer = plan.buffers[id];
    return identifier(buffer.name) + (buffer.shape.empty() ? "" : fmt::format("[{}]", index));
  };
  const std::string element = task.count == 1 ? "0" : "element";
  const auto leaf_text = [&](const Instruction& leaf) {
    const auto index = static_cast<std::int32_t>(leaf.immediate);
    if (leaf.prim == Prim::size) return fmt::format("sizes[{}]", index);
    if (leaf.prim != Prim::load) return std::string(element);
    return entry(BufferId{index}, value_text(task.program, leaf.args[0]));
  };

  std::vector<std::string> causes;
  causes.reserve(task.reads.size() + 1);
  for (const BufferId id : task.reads) causes.push_back(identifier(plan.buffers[id].name));
  if (task.reads_sizes) causes.emplace_back("sizes");
  out.open("if ({})", causes.empty() ? "is_first_run" : "is_new(" + join(causes, ", ") + ")");
  if (task.count != 1) out.open("for (i64 element = 0; element < {}; ++element)", task.count);
  write_statements(out, task.program, {.leaf = leaf_text});
  const std::string result =
      value_text(task.program, static_cast<Register>(task.program.size() - 1));
  if (task.result == no_buffer) {
    std::string message = task.failure;
    std::ranges::replace(message, '"', '\'');
    std::erase_if(message, [](char letter) { return letter < ' ' || letter > '~'; });
    out.line("if (!{}) fail(\"{}\");", result, message);
  } else {
    out.line("{} = {};", entry(task.result, element), result);
  }
  if (task.count != 1) out.close();
  out.close();
}

}  // namespace

std::string host_work(const Plan& plan) {
  Writer out;
  for (const HostTask& task : plan.host_tasks) write_shown_task(out, plan, task);
  std::string text = "// On the host, before the launches:\n//\n";
  bool starts_line = true;
  for (const char letter : out.text()) {
    if (starts_line) text += letter == '\n' ? "//" : "//   ";
    text += letter;
    starts_line = letter == '\n';
  }
  return text;
}

}  // namespace perch::cuda
