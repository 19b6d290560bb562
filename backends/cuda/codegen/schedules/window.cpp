#include "backends/cuda/codegen/schedules/window.h"

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/schedules/entry.h"

namespace perch::cuda {
namespace {

class StripWriter {
 public:
  StripWriter(Writer& out, const KernelNames& names, const WindowBody& window)
      : out_(out),
        names_(names),
        kernel_(names.kernel),
        window_(window),
        rank_(kernel_.extents.size()) {}

  void write() {
    out_.open("{1} void {0}_strip(const {0}_Args& args, u32 task, u8* exchange)", kernel_.name,
              device_function);
    write_place();
    write_starts();
    write_loaders();
    for (std::size_t index = 0; index < window_.delays.size(); ++index) {
      const WindowBody::Delay& delay = window_.delays[index];
      out_.line("{} delayed{}[{}] = {{}};", window_.body[delay.value].type, index, delay.rows);
    }
    out_.line("#pragma unroll {}", kernel_.launch.unrolled);
    out_.open("for (i32 step = -warm_up; step < steps; ++step)");
    write_loads();
    if (rank_ > 1) out_.line("const i32 axis{} = row_of(max(step, 0));", rank_ - 2);
    write_program(window_.body);
    write_stores();
    write_delays();
    out_.close();
    out_.close();
  }

 private:
  [[nodiscard]] Type type_of(const WindowBody::Run& run) const {
    return names_.plan.buffers[run.buffer].type;
  }
  [[nodiscard]] std::int64_t column_bytes(const WindowBody::Run& run) const {
    return run.column_stride * static_cast<std::int64_t>(size_of(type_of(run)));
  }

  void write_place() {
    write_grid_sizes(out_, names_, Type::i32);
    out_.lines(R"(
        const i32 warp_column = task % u32(warps_across) * 32;
        if (warp_column + 32 <= first_column) return;
        // A spare lane takes part with the nearest column, and stores nothing.
        const i32 axis{} = min(max(warp_column + i32(threadIdx.x % 32), first_column), end_column - 1);
        const u32 first_lane = max(first_column - warp_column, 0);
        const u32 end_lane = min(end_column - warp_column, 32);
        constexpr i32 warm_up = {};)",
               rank_ - 1, window_.warm_up);
    if (rank_ == 1)
      return out_.line("constexpr i32 steps = 1;\nconst auto row_of = [](i32) {{ return 0; }};");
    out_.lines(R"(
        u32 rest = task / u32(warps_across);
        const i32 top = first_row + {} * strip_rows;
        const i32 steps = min(strip_rows, end_row - top);
        const auto row_of = [&](i32 step) {{ return {}; }};)",
               rank_ > 2 ? "rest % u32(strips)" : "rest",
               window_.upwards ? "top + steps - 1 - step" : "top + step");
    std::string divisor = "u32(strips)";
    for (std::size_t axis = rank_ - 2; axis-- > 0;) {
      out_.line("rest /= {};", divisor);
      divisor = fmt::format("u32({})", names_.size(kernel_.extents[axis]));
      out_.line("const i32 axis{} = rest{};", axis, axis > 0 ? " % " + divisor : "");
    }
  }

  void write_program(const Program& program) {
    const auto leaf = [&](const Instruction& step) -> std::string {
      const auto index = static_cast<std::int32_t>(step.immediate);
      if (step.prim == Prim::coordinate) return fmt::format("axis{}", index);
      if (step.prim == Prim::size) return names_.size(SizeId{index});
      if (step.prim == Prim::load) return names_.element(index, value_text(program, step.args[0]));
      const WindowWalk::Tap& tap = window_.taps[index];
      return tap.is_delayed ? fmt::format("delayed{}[{}]", tap.source, tap.at - 1)
                            : fmt::format("elements{}.get(0, {})", tap.source, tap.at);
    };
    write_statements(out_, program,
                     {.leaf = leaf, .shared_values = shared_values(kernel_, program)});
  }

  void write_starts() {
    for (std::size_t index = 0; index < window_.reads.size(); ++index) {
      out_.line("const {}* from{};", stored_type(type_of(window_.reads[index])), index);
    }
    for (std::size_t index = 0; index < window_.writes.size(); ++index) {
      out_.line("{}* to{};", stored_type(type_of(window_.writes[index])), index);
    }
    out_.open("if (true)");
    write_program(window_.starts);
    const auto write_pointers = [&](const std::vector<WindowBody::Run>& runs, std::string_view name,
                                    const std::string& column) {
      for (std::size_t index = 0; index < runs.size(); ++index) {
        out_.line("{}{} = {} + ({} + row_of({}) * {} + i64({}){});", name, index,
                  names_.pointer(kernel_.operand_of(runs[index].buffer)),
                  value_text(window_.starts, runs[index].start), -runs[index].history,
                  names_.size(runs[index].row_stride), column, times(runs[index].column_stride));
      }
    };
    write_pointers(window_.reads, "from", fmt::format("axis{}", rank_ - 1));
    write_pointers(window_.writes, "to", "warp_column");
    out_.close();
  }

  // From one row to the next that the strip takes.
  [[nodiscard]] std::string step_of(const WindowBody::Run& run) const {
    return (window_.upwards ? "-" : "") + names_.size(run.row_stride);
  }

  void write_loaders() {
    for (std::size_t index = 0; index < window_.reads.size(); ++index) {
      const WindowBody::Run& run = window_.reads[index];
      out_.line("perch_Run<{}, {}, {}> run{};", stored_type(type_of(run)), run.length,
                load_unit(column_bytes(run)), index);
    }
    out_.line("// Before its history starts and after the strip ends, a run stays on its row.");
    out_.open("const auto load = [&](i32 step)");
    for (std::size_t index = 0; index < window_.reads.size(); ++index) {
      const WindowBody::Run& run = window_.reads[index];
      out_.line("run{0}.load(from{0});", index);
      out_.line("if ({}step + 1 < steps) from{} += {};",
                run.history < window_.warm_up ? fmt::format("step >= {} && ", -run.history) : "",
                index, step_of(run));
    }
    out_.close(";");
    out_.open("const auto prefetch = [&](i32 ahead)");
    for (std::size_t index = 0; index < window_.reads.size(); ++index) {
      const WindowBody::Run& run = window_.reads[index];
      if (rank_ > 1 && names_.plan.fixed_size(run.row_stride) == 0) continue;
      out_.line("perch_prefetch<{}>(from{} + ahead * {});", column_bytes(run), index,
                rank_ > 1 ? step_of(run) : fmt::format("i64({})", run.column_stride));
    }
    out_.close(";");
    if (const std::int64_t columns = kernel_.launch.prefetch_elements / window_.columns;
        columns > 0) {
      out_.line("if (axis0 + {0} < end_column) prefetch({0});", columns);
    }
    if (window_.prefetch_rows > 1) {
      out_.lines(R"(
          #pragma unroll
          for (i32 ahead = 1; ahead < {}; ++ahead) {{
            if (ahead - warm_up < steps) prefetch(ahead);
          }})",
                 window_.prefetch_rows);
    }
    if (window_.loads_ahead) out_.line("load(-warm_up);");
  }

  void write_loads() {
    if (!window_.loads_ahead) out_.line("load(step);");
    for (std::size_t index = 0; index < window_.reads.size(); ++index) {
      out_.line("const auto elements{0} = run{0}.elements();", index);
    }
    if (window_.loads_ahead) out_.line("load(step + 1);");
    // Each run has moved on to the row that it loads next.
    if (const std::int32_t ahead = window_.prefetch_rows - (window_.loads_ahead ? 2 : 1);
        ahead >= 0) {
      out_.line("if (step + {} < steps) prefetch({});", window_.prefetch_rows, ahead);
    }
  }

  void write_stores() {
    out_.open("if (step >= 0)");
    for (std::size_t index = 0; index < window_.writes.size(); ++index) {
      const WindowBody::Run& run = window_.writes[index];
      out_.line("perch_Vectors<{}, 1, {}, 0> results{};", stored_type(type_of(run)), run.length,
                index);
      for (std::size_t at = 0; at < run.results.size(); ++at) {
        out_.line("results{}.set(0, {}, {});", index, at,
                  value_text(window_.body, run.results[at]));
      }
      out_.line("perch_store_runs(to{0}, results{0}, first_lane, end_lane, exchange);", index);
      out_.line("to{} += {};", index, step_of(run));
    }
    out_.close();
  }

  void write_delays() {
    for (std::size_t index = 0; index < window_.delays.size(); ++index) {
      const WindowBody::Delay& delay = window_.delays[index];
      for (std::int32_t age = delay.rows; --age > 0;) {
        out_.line("delayed{0}[{1}] = delayed{0}[{2}];", index, age, age - 1);
      }
      out_.line("delayed{}[0] = {};", index, value_text(window_.body, delay.value));
    }
  }

  Writer& out_;
  const KernelNames& names_;
  const Kernel& kernel_;
  const WindowBody& window_;
  std::size_t rank_;
};

// In each plane, the whole rows above and below the interior come first, and then its sides.
void write_edge(Writer& out, const KernelNames& names, const WindowBody& window) {
  const Kernel& kernel = names.kernel;
  const std::size_t rank = kernel.extents.size();
  out.open("{1} void {0}_edge(const {0}_Args& args, {2} number)", kernel.name, device_function,
           names.counter_type());
  write_grid_sizes(out, names, names.counter_type());
  out.lines(R"(
      const auto width = {1}, height = {2};
      const auto rows = (end_row - first_row) * {3}, columns = (end_column - first_column) * {4};
      const auto plane = number / plane_edge;
      number %= plane_edge;
      const bool is_side = number >= (height - rows) * width;
      if (is_side) number -= (height - rows) * width;
      auto row = number / (is_side ? width - columns : width);
      auto column = number - row * (is_side ? width - columns : width);
      row += is_side ? first_row * {3} : row >= first_row * {3} ? rows : 0;
      column += is_side && column >= first_column * {4} ? columns : 0;
      const i64 flat = (i64(plane) * height + row) * width + column;
      if (flat < {5}) {0}_element(args, {0}_position(args, flat));)",
            kernel.name, names.extent(rank - 1),
            rank > 1 ? names.extent(rank - 2) : fmt::format("{}(1)", names.counter_type()),
            window.rows, window.columns, names.size(kernel.count));
  out.close();
}

}  // namespace

void write_window_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  if (!kernel.window) fail_machine(fmt::format("the plan of {} lacks its window", kernel.name));
  StripWriter(out, names, *kernel.window).write();
  write_edge(out, names, *kernel.window);
  open_entry(out, kernel);
  write_staging(out, names);
  write_exchange(out, kernel);
  out.lines(R"(
      constexpr u32 warps = threads / 32;
      const u32 warp = threadIdx.x / 32;
      const u32 edge_tasks = {1};
      #pragma unroll 1
      for (u32 task = blockIdx.x * warps + warp; task < u32({2}); task += gridDim.x * warps) {{
        if (task < edge_tasks) {{
          {0}_edge(args, {3}(task) * 32 + threadIdx.x % 32);
        }} else {{
          {0}_strip(args, task - edge_tasks, exchange + warp * (sizeof exchange / warps));
        }}
      }})",
            kernel.name, names.size(kernel.grid.at(GridSize::edge_tasks)),
            names.size(kernel.grid.at(GridSize::tasks)), names.counter_type());
  out.close();
}

}  // namespace perch::cuda
