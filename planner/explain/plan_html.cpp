#include "core/base/text.h"
#include "planner/explain/explain.h"
#include "planner/explain/flow.h"
#include "planner/explain/plan_json.h"

namespace perch {

namespace embedded {
std::string_view page_html();
std::string_view page_css();
std::string_view page_js();
}  // namespace embedded

namespace {

Json flow_json(const explain::Flow& flow) {
  Json nodes = Json::array();
  for (const explain::Flow::Node& node : flow.nodes) {
    Json json = Json::object();
    json.set("kind", node.kind).set("name", node.name).set("lines", node.lines);
    nodes.push(std::move(json));
  }
  Json edges = Json::array();
  for (const auto& [from, to] : flow.edges) edges.push(std::vector<std::uint64_t>{from, to});
  Json json = Json::object();
  json.set("nodes", std::move(nodes)).set("edges", std::move(edges));
  return json;
}

// Without "<", no name can end the script element that holds the JSON.
std::string safe_in_script(std::string_view json) {
  std::string safe;
  for (const char letter : json) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

void fill_in(std::string& page, std::string_view marker, std::string_view content) {
  page.replace(page.find(marker), marker.size(), content);
}

}  // namespace

std::string plan_html(std::span<const Plan> plans, std::span<const KernelResources> resources) {
  Json data = Json::array();
  for (const Plan& plan : plans) {
    const explain::Summary summary = explain::summarize(plan, resources);
    Json json = explain::json_of(plan, summary);
    json.set("graph", flow_json(explain::flow_of(plan, summary)));
    data.push(std::move(json));
  }
  std::string page(embedded::page_html());
  fill_in(page, "/* page.css */", embedded::page_css());
  fill_in(page, "/* page.js */", embedded::page_js());
  fill_in(page, "/* plans */", safe_in_script(data.text()));  // last: it holds users' text
  return page;
}

}  // namespace perch
