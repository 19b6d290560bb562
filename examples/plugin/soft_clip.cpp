// A plug-in with one op. Run it with:
//   perch run limiter.toml --plugin ./libsoft_clip.so
#include <perch/ops.hpp>

PERCH_PLUGIN(plugin) {
  perch::OpDefinition op("soft_clip", "Amplifies a signal, and rounds its peaks off below 1.");
  const auto x = op.input("x", {.doc = "The signal."});
  const auto drive = op.uniform("drive", {.value = 0.0, .min = -60, .max = 60, .doc = "In dB."});
  // The power depends only on a uniform, so the planner moves it to the host.
  op.body(tanh(x * pow(10, drive / 20)));
  plugin.add(op);
}
