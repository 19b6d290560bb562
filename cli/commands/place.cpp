#include <memory>

#include "cli/commands/commands.h"
#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "runtime/measure/place_report.h"

namespace perch::cli {
namespace {

struct PlaceFlags : measure::PlaceRequest {
  bool json = false;
};

int place_value(PlaceFlags flags) {
  flags.archs = split_lists(flags.archs);
  const measure::PlaceReport report = measure::place_report(flags);
  print(flags.json ? report.json : report.text);
  return 0;
}

}  // namespace

Command place_command() {
  const auto flags = std::make_shared<PlaceFlags>();
  return {"place",
          "Say where one value belongs, and how to declare it in CUDA; needs no GPU",
          {{"VALUE", &flags->value, "TYPE[SHAPE]", "A scalar or a table: f32, 'f32[1536]'", true},
           {"--read", &flags->read, "HOW",
            "uniform, swept, warp-uniform, sequential or divergent (a table's default)"},
           {"--changes", &flags->changes, "WHEN",
            "often (a scalar's default), rarely (a table's) or never"},
           {"--length", &flags->length, "N", "The elements that the kernel works on"},
           {"--arch", &flags->archs, "LIST", "Architectures, cards or profile files: a100,orin"},
           {"--json", &flags->json, "", "Print the answer as JSON"}},
          [flags] { return place_value(*flags); }};
}

}  // namespace perch::cli
