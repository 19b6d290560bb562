#include "backends/cuda/codegen/schedules/transposing.h"

#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/schedules/entry.h"

namespace perch::cuda {
namespace {

bool is_crossed(const NamedArray& array) { return array.route == WideArray::Route::crossed; }

void write_corner(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::size_t down = kernel.transposition.axis;
  const bool goes_down = kernel.transposition.goes_down;
  const std::size_t last = kernel.extents.size() - 1;
  out.lines(R"(
      {}_Position corner;
      corner.axis{} = {} % tiles_across * side;
      corner.axis{} = {} % tiles_down * side;
      auto rest = task / tiles_across / tiles_down;)",
            kernel.name, last, goes_down ? "task / tiles_down" : "task", down,
            goes_down ? "task" : "task / tiles_across");
  for (std::size_t axis = last; axis-- > 0;) {
    if (axis == down) continue;
    out.line("corner.axis{} = rest % {};", axis, names.extent(axis));
    out.line("rest /= {};", names.extent(axis));
  }
  out.lines(R"(
      const int rows = min({2} - corner.axis{0}, {4}(side));
      const int columns = min({3} - corner.axis{1}, {4}(side));)",
            down, last, names.extent(down), names.extent(last), names.counter_type());
}

// Past the end of an axis, `position_of` gives the last element along it.
void write_position_of(Writer& out, const KernelNames& names, bool is_whole) {
  const Kernel& kernel = names.kernel;
  const std::size_t last = kernel.extents.size() - 1;
  std::string flat = "at.axis0";
  for (std::size_t axis = 1; axis <= last; ++axis) {
    flat = fmt::format("({}) * {} + at.axis{}", flat, names.extent(axis), axis);
  }
  out.lines(R"(
      const auto position_of = [&](int row, int column) {{
        {}_Position at = corner;
        at.axis{} += {};
        at.axis{} += {};
        at.flat = {};
        return at;
      }};)",
            kernel.name, kernel.transposition.axis, is_whole ? "row" : "min(row, rows - 1)", last,
            is_whole ? "column" : "min(column, columns - 1)", flat);
}

void open_lines(Writer& out, const Kernel& kernel, bool crossed) {
  out.line("#pragma unroll");
  out.open("for (int round = 0; round < rounds; ++round)");
  out.line("const int line = threadIdx.x / side + round * (threads / side);");
  out.line("const {}_Position at = position_of({});", kernel.name,
           crossed ? "lane, line" : "line, lane");
}

// A whole tile needs no tests, and its addresses are a step apart.
void write_tile(Writer& out, const KernelNames& names, bool is_whole) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  write_position_of(out, names, is_whole);
  out.line("{}_In ins[rounds];", k);
  for (const bool crossed : {false, true}) {
    open_lines(out, kernel, crossed);
    for (const NamedArray& array : names.wide_reads()) {
      if (is_crossed(array) != crossed) continue;
      out.line(
          "{} = {}[{}];",
          crossed ? array.member + "[line][lane]" : fmt::format("ins[round].{}[0]", array.member),
          array.pointer, array.address);
    }
    out.close();
  }
  out.line("__syncthreads();");
  open_lines(out, kernel, false);
  for (const NamedArray& array : names.wide_reads()) {
    if (is_crossed(array)) out.line("ins[round].{0}[0] = {0}[lane][line];", array.member);
  }
  out.line("{1}{0}_scatter(args, at, {0}_body(args, at, ins[round]));", k,
           is_whole ? "" : "if (line < rows && lane < columns) ");
  out.close();
}

}  // namespace

void write_transposing_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  open_entry(out, kernel);
  write_staging(out, names);
  write_grid_sizes(out, names, names.counter_type());
  out.lines(R"(
      constexpr int side = {};
      constexpr int rounds = side * side / threads;
      const int lane = threadIdx.x % side;)",
            kernel.transposition.side);
  for (const NamedArray& array : names.wide_reads()) {
    if (!is_crossed(array)) continue;
    out.line(
        "__shared__ {} {}[side][{}];", stored_type(array.type), array.member,
        padded_side(kernel.transposition.side, static_cast<std::int64_t>(size_of(array.type))));
  }
  out.open("for ({} task = blockIdx.x; task < tasks; task += gridDim.x)", names.counter_type());
  write_corner(out, names);
  out.open("if (rows == side && columns == side)");
  write_tile(out, names, true);
  out.close();
  out.open("else");
  write_tile(out, names, false);
  out.close();
  out.line("if (task + gridDim.x < tasks) __syncthreads();");
  out.close();
  out.close();
}

}  // namespace perch::cuda
