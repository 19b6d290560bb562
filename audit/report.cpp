#include "audit/suspects.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"

namespace perch::audit {
namespace {

std::string line_text(const Line& line, std::string_view after) {
  return line.number == 0 ? "" : fmt::format("{}:{}{}", line.file, line.number, after);
}

explain::Row row_of(const ValueReport& value) {
  std::string use = value.is_read ? "read" : "written";
  if (value.is_read && value.is_written) use = "read and written";
  return {"  " + value.name,
          fmt::format("{}{}", value.space, value.is_argument ? " (argument)" : ""),
          value.bytes > 0 ? bytes_text(value.bytes) : "",
          value.is_read || value.is_written ? fmt::format("{}, {}", use, value.pattern)
                                            : "never read, but still passed"};
}

std::string kernel_text(const KernelReport& kernel) {
  std::string text = explain::printable(fmt::format(
      "{}{}, in blocks of {}", line_text(kernel.line, ": "), kernel.name, kernel.block));
  text += '\n';
  std::vector<explain::Row> rows;
  rows.reserve(kernel.values.size());
  for (const ValueReport& value : kernel.values) rows.push_back(row_of(value));
  text += join(explain::aligned(rows), "");
  for (const Finding& finding : kernel.findings) {
    text += fmt::format(
        "\n  {}{}: {} -> {}, {}\n", explain::printable(line_text(finding.line, ": ")), finding.kind,
        explain::printable(finding.value), name_of(finding.better), factor_text(finding.factor));
    text += explain::paragraph("    ", finding.problem + " " + finding.advice);
    for (const std::string& line : finding.declaration) {
      text += fmt::format("      {}\n", explain::printable(line));
    }
  }
  if (kernel.findings.size() > 1) {
    text += fmt::format("\n  All of them together: {}\n", factor_text(kernel.factor));
  }
  for (const Note& note : kernel.notes) {
    text += "\n" + explain::paragraph("  note: ", line_text(note.line, ": ") + note.text);
  }
  return text;
}

Json& set_line(Json& object, const Line& line) {
  return object.set("file", line.number > 0 ? Json(line.file) : Json())
      .set("line", line.number > 0 ? Json(line.number) : Json());
}

Json kernel_json(const KernelReport& kernel) {
  Json values = Json::array(), findings = Json::array(), notes = Json::array();
  for (const ValueReport& value : kernel.values) {
    values.push(Json::object()
                    .set("name", value.name)
                    .set("space", value.space)
                    .set("bytes", value.bytes > 0 ? Json(value.bytes) : Json())
                    .set("pattern", value.pattern)
                    .set("argument", value.is_argument)
                    .set("read", value.is_read)
                    .set("written", value.is_written));
  }
  for (const Finding& finding : kernel.findings) {
    findings.push(
        set_line(Json::object().set("kind", finding.kind).set("value", finding.value), finding.line)
            .set("better", name_of(finding.better))
            .set("factor", finding.factor)
            .set("advice", fmt::format("{} {}\n{}", finding.problem, finding.advice,
                                       join(finding.declaration, "\n"))));
  }
  for (const Note& note : kernel.notes) {
    notes.push(set_line(Json::object().set("value", note.value), note.line).set("text", note.text));
  }
  return set_line(Json::object().set("name", kernel.name).set("symbol", kernel.symbol), kernel.line)
      .set("block", kernel.block)
      .set("values", std::move(values))
      .set("findings", std::move(findings))
      .set("notes", std::move(notes))
      .set("factor", kernel.factor);
}

std::string counted(std::size_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace

std::string report_text(std::span<const Report> reports) {
  std::vector<std::string> parts;
  for (const Report& report : reports) {
    std::size_t findings = 0;
    for (const KernelReport& kernel : report.kernels) {
      parts.push_back(kernel_text(kernel));
      findings += kernel.findings.size();
    }
    parts.push_back(explain::paragraph(
        "",
        fmt::format("{}: {} in {}; {}.{}", report.target.name, counted(findings, "finding"),
                    counted(report.kernels.size(), "kernel"), explain::costs_text(report.target),
                    report.kernels.empty() ? " A template needs an instantiation." : "")));
    if (!report.target.note.empty())
      parts.back() += explain::paragraph("note: ", report.target.note);
  }
  return join(parts, "\n");
}

std::string report_json(std::span<const Report> reports) {
  std::vector<Json> objects;
  for (const Report& report : reports) {
    Json kernels = Json::array();
    for (const KernelReport& kernel : report.kernels) kernels.push(kernel_json(kernel));
    objects.push_back(
        Json::object().set("format", 1).set("arch", report.target.name).set("kernels", kernels));
  }
  return (objects.size() == 1 ? objects.front().text(2) : Json(objects).text(2)) + '\n';
}

}  // namespace perch::audit
