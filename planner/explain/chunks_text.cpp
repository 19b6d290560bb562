#include "planner/explain/chunks_text.h"

#include <utility>

#include "core/base/text.h"
#include "planner/explain/explain.h"
#include "planner/explain/text_layout.h"

namespace perch::explain {
namespace {

std::string count_of(std::int64_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

// What a pass merges, carries, reads twice and writes.
std::string pass_summary(const ChunkPlan& chunks, const ChunkPass& pass) {
  std::vector<std::string> clauses;
  std::vector<std::string> nodes;
  const auto list_nodes = [&](std::string_view verb) {
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    if (!nodes.empty()) clauses.push_back(fmt::format("{} {}", verb, join(nodes, ", ")));
    nodes.clear();
  };
  for (const std::size_t merge : pass.merges) nodes.push_back(chunks.merges[merge].node);
  list_nodes("merges");
  for (const bool is_total : {true, false}) {
    for (const Carry& carry : pass.carries) {
      if (carry.combiner.has_value() == is_total) nodes.push_back(carry.node);
    }
    list_nodes(is_total ? "carries the total of" : "carries the state of");
  }
  if (pass.history > 0) {
    clauses.push_back("keeps " + count_of(pass.history, "earlier row", "earlier rows"));
  }
  if (pass.ahead > 0) clauses.push_back("reads " + count_of(pass.ahead, "later row", "later rows"));
  for (const std::size_t output : pass.outputs) {
    clauses.push_back("writes " + chunks.outputs[output].name);
  }
  return join(clauses, "; ");
}

std::string cut_port_line(std::string_view role, const CutPort& port) {
  const CutAxis& cut = port.cut;
  const std::string how = port.is_cut()
                              ? fmt::format("cut along axis {}, {} for {}", cut.axis,
                                            count_of(cut.rate.positions, "position", "positions"),
                                            count_of(cut.rate.rows, "row", "rows"))
                              : (port.collected ? "collected" : "whole");
  return fmt::format("  {} {}: {} {}, {}\n", role, port.name, port.type, port.shape, how);
}

std::string pass_dump(std::string_view title, const Plan& plan) {
  std::string text = fmt::format("\n{}\n", title);
  for (std::size_t at = 0; at < plan.ports.size(); ++at) {
    const Buffer& buffer = plan.buffers[plan.ports[at].buffer];
    Dims shape;
    for (const SizeId extent : buffer.shape) shape.push_back(plan.sample_size(extent));
    text += fmt::format("  {} {}: {} {}\n", at < plan.input_count ? "input" : "output",
                        plan.ports[at].name, buffer.type, shape);
  }
  return text + '\n' + plan_text({&plan, 1});
}

}  // namespace

std::string chunks_text(const ChunkPlan& chunks, std::string_view where) {
  std::string text = fmt::format("Within {}{}: ", bytes_text(chunks.memory), where);
  if (chunks.refusal) {
    text += "a run is refused\n";
  } else if (!chunks.is_cut()) {
    text += fmt::format("1 chunk and 1 pass, in {}\n", bytes_text(chunks.bytes));
  } else {
    text += fmt::format("{} chunks of {} rows along axis {}, {}, in {}\n", chunks.chunk_count(),
                        chunks.chunk_rows, chunks.rows.axis,
                        count_of(std::ssize(chunks.passes), "pass", "passes"),
                        bytes_text(chunks.bytes));
    for (std::size_t at = 0; at < chunks.passes.size(); ++at) {
      text += fmt::format("  pass {}: {}\n", at + 1, pass_summary(chunks, chunks.passes[at]));
    }
    text += fmt::format("  {} in flight\n", count_of(chunks.buffers, "chunk", "chunks"));
  }
  return text + paragraph("  + ", chunks.reason);
}

Json chunks_json(const ChunkPlan& chunks) {
  Json json = Json::object();
  json.set("chunks", chunks.chunk_count());
  json.set("passes", chunks.is_cut() ? static_cast<int>(chunks.passes.size()) : 1);
  if (chunks.is_cut()) {
    Json halos = Json::array();
    for (const ChunkPass& pass : chunks.passes) {
      halos.push(Json::object().set("before", pass.history).set("after", pass.ahead));
    }
    json.set("axis", chunks.rows.axis).set("chunk_rows", chunks.chunk_rows);
    json.set("in_flight", chunks.buffers).set("halos", std::move(halos));
  }
  json.set("bytes", chunks.bytes).set("refused", chunks.refusal.has_value());
  json.set("reason", chunks.reason);
  return json;
}

std::string dump_chunks(const ChunkPlan& chunks) {
  std::string text = chunks_text(chunks);
  for (const CutPort& port : chunks.inputs) text += cut_port_line("input", port);
  for (const CutPort& port : chunks.outputs) text += cut_port_line("output", port);
  for (std::size_t at = 0; at < chunks.passes.size(); ++at) {
    text += pass_dump(fmt::format("Pass {}, for each chunk", at + 1), *chunks.passes[at].plan);
  }
  if (chunks.epilogue.plan) text += pass_dump("After the passes, once", *chunks.epilogue.plan);
  return text;
}

}  // namespace perch::explain
