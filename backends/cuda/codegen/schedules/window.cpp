#include "backends/cuda/codegen/schedules/window.h"

#include <algorithm>
#include <utility>

#include "backends/cuda/codegen/element/device_functions.h"
#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/schedules/entry.h"

namespace perch::cuda {
namespace {

// For each value, the rows that a strip goes through before all delay lines behind it hold data.
std::vector<std::int32_t> lags_in(const Program& program, const WindowBody& window) {
  std::vector<std::int32_t> lags(program.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (Register at{}; at < std::ssize(program); ++at) {
      const Instruction& step = program[at];
      std::int32_t lag = 0;
      if (step.prim == Prim::read && window.taps[step.immediate].is_delayed) {
        const WindowWalk::Tap& tap = window.taps[step.immediate];
        lag = lags[window.delays[tap.source].value] + tap.at;
      }
      for (const Register arg : step.args) {
        if (arg != no_register) lag = std::max(lag, lags[arg]);
      }
      grew = std::exchange(lags[at], lag) != lag || grew;
    }
  }
  return lags;
}

class StripWriter {
 public:
  StripWriter(Writer& out, const KernelNames& names, const WindowBody& window)
      : out_(out),
        names_(names),
        kernel_(names.kernel),
        window_(window),
        rank_(kernel_.extents.size()) {}

  void write() {
    out_.open("{1} void {0}_strip(const {0}_Args& args, u32 strip, u32 across, u8* exchange)",
              kernel_.name, device_function);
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
        constexpr i32 warm_up = {1}, halo_before = {2}, halo_after = {3};
        const i32 warp_column = across * (32 - halo_before - halo_after) - halo_before;
        if (warp_column + 32 - halo_after <= first_column) return;
        // A spare lane takes part with the nearest column, and stores nothing.
        const i32 axis{0} = min(max(warp_column + i32(threadIdx.x % 32), first_column - halo_before), end_column - 1 + halo_after);
        const u32 first_lane = max(first_column - warp_column, halo_before);
        const u32 end_lane = min(end_column - warp_column, 32 - halo_after);
        [[maybe_unused]] const i32 first_stored = perch_kept(threadIdx.x % 32 - first_lane < end_lane - first_lane ? 0 : 0x7FFFFFFF);)",
               rank_ - 1, window_.warm_up, window_.halo_before, window_.halo_after);
    if (rank_ == 1)
      return out_.line("constexpr i32 steps = 1;\nconst auto row_of = [](i32) {{ return 0; }};");
    out_.lines(R"(
        u32 rest = strip;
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
    const std::vector<std::int32_t> lags = lags_in(program, window_);
    // An index whose range needs no clamp is in that range only once it is made of data.
    const auto address = [&](Register at) {
      const std::string text = value_text(program, at);
      return lags[at] == 0 ? text : fmt::format("step < {} - warm_up ? 0 : {}", lags[at], text);
    };
    const auto leaf = [&](const Instruction& step) -> std::string {
      const auto index = static_cast<std::int32_t>(step.immediate);
      if (step.prim == Prim::call) return call_text(names_, program, step);
      if (step.prim == Prim::coordinate) return fmt::format("axis{}", index);
      if (step.prim == Prim::size) return names_.size(SizeId{index});
      if (step.prim == Prim::load) return names_.element(index, address(step.args[0]));
      if (step.prim == Prim::shuffle)
        return fmt::format("perch_from_lane<{}>({})", index, value_text(program, step.args[0]));
      if (step.prim != Prim::read) {
        return fmt::format("perch_{}({}, {})", name_of(step.prim),
                           value_text(program, step.args[0]), value_text(program, step.args[1]));
      }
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
    const auto write_pointers = [&](const std::vector<WindowBody::Run>& runs,
                                    std::string_view name) {
      for (std::size_t index = 0; index < runs.size(); ++index) {
        const WindowBody::Run& run = runs[index];
        const bool is_read = run.results.empty();
        out_.line("{}{} = {} + ({} + row_of({}) * {} + i64({}){});", name, index,
                  names_.pointer(kernel_.operand_of(run.buffer)),
                  value_text(window_.starts, run.start), is_read ? -run.history : -window_.warm_up,
                  names_.size(run.row_stride),
                  is_read || run.is_direct(type_of(run)) ? fmt::format("axis{}", rank_ - 1)
                                                         : "warp_column",
                  times(run.column_stride));
      }
    };
    write_pointers(window_.reads, "from");
    write_pointers(window_.writes, "to");
    out_.close();
  }

  // From one row to the next that the strip takes.
  [[nodiscard]] std::string step_of(const WindowBody::Run& run) const {
    return (window_.upwards ? "-" : "") + names_.size(run.row_stride);
  }

  void write_loaders() {
    for (std::size_t index = 0; index < window_.reads.size(); ++index) {
      const WindowBody::Run& run = window_.reads[index];
      out_.line("perch_Run<{}, {}, {}, {}> run{};", stored_type(type_of(run)), run.length,
                load_unit(column_bytes(run)), run.is_aligned, index);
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
    for (std::size_t index = 0; index < window_.writes.size(); ++index) {
      const WindowBody::Run& run = window_.writes[index];
      out_.line("perch_Vectors<{}, 1, {}, 0> results{};", stored_type(type_of(run)), run.length,
                index);
      for (std::size_t at = 0; at < run.results.size(); ++at) {
        out_.line("results{}.set(0, {}, {});", index, at,
                  value_text(window_.body, run.results[at]));
      }
      if (run.is_direct(type_of(run))) {
        out_.line("if (step >= first_stored) perch_store_run(to{0}, results{0});", index);
      } else {
        out_.line(
            "if (step >= 0) perch_store_runs<{1}>(to{0}, results{0}, first_lane, end_lane, "
            "exchange);",
            index, run.is_aligned);
      }
      out_.line("to{} += {};", index, step_of(run));
    }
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

// Each of these gives the flat index of an element of the edge, or one past the end.
void write_edges(Writer& out, const KernelNames& names, const WindowBody& window) {
  const Kernel& kernel = names.kernel;
  const std::size_t rank = kernel.extents.size();
  const auto open_edge = [&](std::string_view name, std::string_view parameters) {
    out.open("{0} i64 {1}_{2}(const {1}_Args& args, {3}{4} number)", device_function, kernel.name,
             name, parameters, names.counter_type());
    write_grid_sizes(out, names, names.counter_type());
    out.line("const {} width = {}, height = {};", names.counter_type(), names.extent(rank - 1),
             rank > 1 ? names.extent(rank - 2) : "1");
  };
  open_edge("cap", "");
  out.lines(R"(
      const auto interior = (end_row - first_row) * {0};
      const auto outside = height == interior ? 1 : height - interior;
      const auto rows = number / width, row = rows % outside;
      const i64 plane = rows / outside;
      return (plane * height + row + (row < first_row * {0} ? 0 : interior)) * width + number % width;)",
            window.rows);
  out.close();
  open_edge("side", "u32 strip, ");
  out.lines(R"(
      const auto interior = (end_column - first_column) * {1};
      const auto outside = width == interior ? 1 : width - interior;
      const auto down = number / outside, column = number % outside;
      const auto row = (first_row + strip % u32(strips) * strip_rows) * {0} + down;
      if (down >= strip_rows * {0} || row >= end_row * {0}) return {2};
      const i64 plane = strip / u32(strips);
      return (plane * height + row) * width + column + (column < first_column * {1} ? 0 : interior);)",
            window.rows, window.columns, names.size(kernel.count));
  out.close();
}

}  // namespace

void write_window_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  if (!kernel.window) fail_machine(fmt::format("the plan of {} lacks its window", kernel.name));
  StripWriter(out, names, *kernel.window).write();
  write_edges(out, names, *kernel.window);
  open_entry(out, kernel);
  write_staging(out, names);
  write_exchange(out, kernel);
  write_grid_sizes(out, names, Type::u32);
  out.lines(
      R"(
      constexpr u32 warps = threads / 32;
      // From a shuffle, the compiler knows that it is the same in all lanes.
      const u32 warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
      #pragma unroll 1
      for (u32 task = blockIdx.x * warps + warp; task < tasks; task += gridDim.x * warps) {{
        const bool is_cap = task < cap_tasks;
        const u32 sharers = warps_across == 0 ? 1 : warps_across;
        const u32 strip = is_cap ? 0 : (task - cap_tasks) / sharers;
        const u32 own = is_cap ? task : task - cap_tasks - strip * sharers;
        if (!is_cap && warps_across != 0) {{
          {0}_strip(args, strip, own, {3});
        }}
        #pragma unroll 1
        for (u32 edge = own; edge < (is_cap ? own + 1 : side_tasks); edge += sharers) {{
          const auto number = {1}(edge) * 32 + threadIdx.x % 32;
          const i64 flat = is_cap ? {0}_cap(args, number) : {0}_side(args, strip, number);
          if (flat < {2}) {0}_element(args, {0}_position(args, flat));
        }}
      }})",
      kernel.name, names.counter_type(), names.size(kernel.count),
      kernel.launch.exchange_bytes > 0 ? "exchange + warp * (sizeof exchange / warps)" : "nullptr");
  out.close();
}

}  // namespace perch::cuda
