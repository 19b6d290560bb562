// A host program with a settings panel, which reloads its pipeline when one of its files changes.
// Each line that you type runs a frame; a line such as "gain 2" first moves that slider.
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <map>
#include <perch/perch.hpp>
#include <sstream>
#include <vector>

namespace fs = std::filesystem;

namespace {

const std::vector<std::int16_t> frame = {0, 256, 512, 768};

bool has_slider(const perch::Description& uniform) { return uniform.shape->empty(); }

void show_panel(const perch::Pipeline& pipeline) {
  for (const perch::Description& uniform : pipeline.uniforms()) {
    if (!has_slider(uniform)) continue;
    std::printf("%s = %g, from %g to %g, at first %g, changes %s: %s\n", uniform.name.c_str(),
                pipeline.get(uniform.name).item<double>(), uniform.min, uniform.max,
                uniform.initial.item<double>(), uniform.changes.c_str(), uniform.doc.c_str());
  }
  const perch::PlanSummary plan = pipeline.plan_summary({.archs = {"sm_90"}});
  for (const perch::PlanSummary::Value& value : plan.values) {
    std::printf("on %s, %s is in %s\n", plan.arch.c_str(), value.name.c_str(),
                value.placement.c_str());
  }
}

using Times = std::map<fs::path, fs::file_time_type>;

Times times_of(const perch::Pipeline& pipeline) {
  Times times;
  std::error_code missing;  // for a moment, while an editor saves it
  for (const fs::path& file : pipeline.files()) times[file] = fs::last_write_time(file, missing);
  return times;
}

// Sliders that the user has moved stay there, within their new range. The others follow the file.
void keep_sliders(const std::map<std::string, double>& moved, perch::Pipeline& pipeline) {
  for (const perch::Description& uniform : pipeline.uniforms()) {
    const auto found = moved.find(uniform.name);
    if (found == moved.end() || !has_slider(uniform)) continue;
    pipeline.set(uniform.name, std::clamp(found->second, uniform.min, uniform.max));
  }
}

class Host {
 public:
  explicit Host(const fs::path& path)
      : path_(path), running_(perch::Pipeline::load(path)), times_(times_of(running_)) {
    running_.check({{"raw", {std::ssize(frame)}}});
    show_panel(running_);
  }

  void reload_if_changed() {
    const Times now = times_of(running_);
    if (now == times_) return;
    times_ = now;
    auto next = perch::Pipeline::load(path_);
    keep_sliders(moved_, next);
    next.check_replaces(running_, {{"raw", {std::ssize(frame)}}});
    running_ = std::move(next);
    times_ = times_of(running_);
    std::puts("reloaded");
    show_panel(running_);
  }

  void move_slider(const std::string& line) {
    std::istringstream words(line);
    std::string name;
    double value = 0;
    if (!(words >> name >> value)) return;
    running_.set(name, value);
    moved_[name] = value;
  }

  void run_frame() {
    const perch::Results results = running_.run({{"raw", perch::view(frame)}});
    std::printf("level");
    for (const double level : results["level"].to_vector<double>()) std::printf(" %g", level);
    std::puts("");
    std::fflush(stdout);
  }

 private:
  fs::path path_;
  perch::Pipeline running_;
  Times times_;
  std::map<std::string, double> moved_;
};

}  // namespace

int main(int argc, char** argv) try {
  Host host(argc > 1 ? argv[1] : "levels.toml");
  host.run_frame();
  for (std::string line; std::getline(std::cin, line);) {
    try {
      host.reload_if_changed();
      host.move_slider(line);
    } catch (const perch::Error& error) {
      std::printf("%s\n", error.what());  // and the running pipeline goes on as it was
    }
    host.run_frame();
  }
} catch (const perch::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
