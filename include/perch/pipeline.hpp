#pragma once
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "perch/options.hpp"
#include "perch/plan.hpp"
#include "perch/results.hpp"

namespace perch {

namespace detail {
class Engine;
}

struct NamedView {
  std::string_view name;
  View view;
};

/// The arrays of one call: `{{"x", view(x)}, {"y", view(y)}}`, or a container of `NamedView`.
/// Like a span it owns nothing, so use it only as an argument.
class NamedViews : public std::span<const NamedView> {
 public:
  using span::span;
  NamedViews(std::initializer_list<NamedView> views) : span(views.begin(), views.size()) {}
};

/// An input, uniform, table or output.
struct Description {
  std::string name;
  Type type = Type::f32;
  /// Missing for an input that declares none. An extent that each run chooses is -1.
  std::optional<Dims> shape;
  std::string doc;

  /// The rest is for a uniform or table. Every entry must be from `min` to `max`.
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  /// The value that it was loaded with, which must not be written. Empty for a table's formula.
  Array initial{};
  /// "often", "rarely" or "never".
  std::string changes{};
};

/// A loaded pipeline with its current values. One thread uses it at a time; copy it for another.
/// Copies share plans and compiled code, and nothing else: each goes on from the state as it is
/// then. Every failure is thrown as `Error`, and leaves the pipeline as it was.
class PERCH_API Pipeline {
 public:
  /// Stands for a uniform or table, in the pipeline that gave it and in its copies.
  class Handle {
    friend class Pipeline;
    std::uint64_t owner_ = 0;
    std::size_t index_ = 0;
  };

  [[nodiscard]] static Pipeline load(const std::filesystem::path& path, Options options = {});
  /// From the text of a pipeline file. The files that it names are relative to `folder`.
  [[nodiscard]] static Pipeline parse(std::string text, Options options = {},
                                      const std::filesystem::path& folder = {});

  explicit Pipeline(std::unique_ptr<detail::Engine> engine);
  Pipeline(const Pipeline& other);
  Pipeline(Pipeline&& other) noexcept;
  Pipeline& operator=(Pipeline other) noexcept;
  ~Pipeline();

  [[nodiscard]] std::vector<Description> inputs() const;
  [[nodiscard]] std::vector<Description> uniforms() const;
  [[nodiscard]] std::vector<Description> tables() const;
  /// What a run on `inputs` would give; their data is not read. An output whose length follows
  /// from `compress` has the most that it can need.
  [[nodiscard]] std::vector<Description> outputs(NamedViews inputs);
  [[nodiscard]] std::vector<std::string> output_names() const;
  /// Where it runs: "cpu" or "cuda:N".
  [[nodiscard]] std::string device() const;
  /// The absolute paths of what it has read: its own file, those that it includes, and its tables'.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// Throws what planning a run would, such as for wrong types, with no arrays and no compiling.
  /// `shapes` are as in `PlanQuery`.
  void check(const std::map<std::string, Dims>& shapes = {}) const;
  /// Also throws unless a call of `running` would suit this pipeline: the inputs that it gives, and
  /// the names, types and shapes of its outputs. It uses both pipelines, and changes neither.
  void check_replaces(const Pipeline& running,
                      const std::map<std::string, Dims>& shapes = {}) const;

  [[nodiscard]] Handle handle(std::string_view name) const;
  /// Gives a uniform or table a new value, copied from host memory, for the runs that follow.
  void set(Handle handle, const View& value);
  void set(Handle handle, std::initializer_list<double> values) { set(handle, view(values)); }
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void set(Handle handle, Number value) { set(handle, view(&value, {})); }

  void set(std::string_view name, const View& value) { set(handle(name), value); }
  void set(std::string_view name, std::initializer_list<double> values) {
    set(handle(name), values);
  }
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void set(std::string_view name, Number value) { set(handle(name), value); }

  /// Sets a table from a .npy, CSV or .cube file.
  void load_table(std::string_view name, const std::filesystem::path& path);
  /// A copy of the current value of a uniform or table.
  [[nodiscard]] Array get(std::string_view name) const;

  /// Gives an input once, for every run that does not give it. Host memory is copied to the
  /// device now; device memory is read where it is, by each run. A uniform or table can be bound
  /// too, or given to a run, and is then read like an input: a scalar from device memory.
  void bind(std::string_view name, const View& array);
  void unbind(std::string_view name);

  /// Returns new arrays: on the GPU, without waiting, if an input is in device memory, and
  /// otherwise on the host. Inputs that no output needs may be left out.
  [[nodiscard]] Results run(NamedViews inputs = {}, Stream stream = nullptr);
  /// Writes every output to the caller's memory. On device memory it only queues the work, and
  /// after the first run of a size it allocates nothing. An output may be the very array of an
  /// input, which the run first copies if it must; any other overlap is refused.
  void run_into(NamedViews inputs, NamedViews outputs, Stream stream = nullptr);
  /// The shape of an output in the last run, which tells how much `compress` kept.
  [[nodiscard]] Dims last_shape(std::string_view output) const;
  /// Queues the values set since the last run, for a replay of that run from a CUDA graph.
  void update(Stream stream = nullptr);
  /// Forgets the state, so that the next run starts again. `stream` matters only once a CUDA graph
  /// has captured a run: the replays that follow in it start again too.
  void reset(Stream stream = nullptr);

  /// Where each value lives and why, or the generated code. Needs no GPU. With the option `memory`,
  /// text and JSON also show the chunks of a run on host arrays.
  [[nodiscard]] std::string plan(const PlanQuery& query = {}) const;
  /// The same as data, for one architecture. The query's `format` is not read.
  [[nodiscard]] PlanSummary plan_summary(const PlanQuery& query = {}) const;

 private:
  friend class detail::Engine;
  std::unique_ptr<detail::Engine> engine_;
};

}  // namespace perch
