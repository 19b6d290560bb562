#include "backends/cuda/codegen/schedules/teams.h"

#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/schedules/entry.h"

namespace perch::cuda {
namespace {

std::string vector_type(const NamedArray& array, std::string_view count = "1") {
  return fmt::format("perch_Vectors<{}, {}, vector_width, 0>", stored_type(array.type), count);
}

bool is_ahead(const NamedArray& array) { return array.route == WideArray::Route::ahead; }

// The team's threads take a sector each in turn.
void write_prefetches(Writer& out, const KernelNames& names) {
  constexpr std::int64_t sector_bytes = 32;
  const Kernel& kernel = names.kernel;
  for (const WideArray& array : kernel.wide_arrays) {
    const Access& access = kernel.accesses[array.access];
    if (array.route != WideArray::Route::ahead || access.width != 1 ||
        kernel.operands[array.operand].written)
      continue;
    out.lines(R"(
        #pragma unroll
        for (int done = 0; done < vectors * vector_width; done += {0}) {{
          const Index along = done * {1} + Team::member() * {0};
          {2}_Position at;
          at.flat = result * length + along + {3};
          if (along < length && at.flat < {4}) perch_prefetch<1>({5} + ({6}));
        }})",
              sector_bytes / static_cast<std::int64_t>(size_of(names.buffer(array.operand).type)),
              kernel.teams.threads, kernel.name, kernel.launch.prefetch_elements,
              names.size(kernel.count), names.pointer(array.operand), names.address(access));
  }
}

// A march gives each warp a stretch of the round. Otherwise only the last vectors can be outside.
void write_places(Writer& out, const Kernel& kernel, Rounds rounds) {
  const Teams& teams = kernel.teams;
  const bool in_stretches = kernel.schedule == Schedule::march || !teams.hold_rows;
  out.line("const auto place_of = [&](int vector) {{ return first + Index({} * run); }};",
           in_stretches ? "Team::place_of(vector, vectors)"
                        : fmt::format("(vector * {} + Team::member())", teams.threads));
  std::string test = "place_of(vector) < length";
  if (!in_stretches)
    test =
        fmt::format("(vector + 1) * {} * run <= {} || {}", teams.threads, teams.least_length, test);
  out.line("const auto is_inside = [&](int vector) {{ return {}; }};",
           teams.are_full || rounds == Rounds::whole ? "true" : test);
}

void write_exchanged_stores(Writer& out, const KernelNames& names) {
  out.open("if ({}_Position at = start; true)", names.kernel.name);
  out.lines(R"(
      const Index warp_row = wanted - threadIdx.x % 32;
      const u32 lanes = min(max(results - warp_row, Index(0)), Index(32));
      u8* const own_exchange = exchange + threadIdx.x / 32 * (sizeof exchange / (threads / 32));
      at.flat = warp_row * length;)");
  for (const NamedArray& array : names.wide_writes()) {
    out.line("perch_store_runs<false>({} + ({}), {}, 0, lanes, own_exchange);", array.pointer,
             array.address, array.member);
  }
  out.close();
}

}  // namespace

void write_unravel(Writer& out, const KernelNames& names, std::string_view position,
                   std::size_t first, std::size_t end, std::string_view flat) {
  if (!names.kernel.uses_coordinates() || first == end) return;
  std::string rest = fmt::format("{}({})", names.counter_type(), flat);
  for (std::size_t axis = end; axis-- > first + 1;) {
    out.line("{}.axis{} = {} % {};", position, axis, rest, names.extent(axis));
    rest += " / " + names.extent(axis);
  }
  out.line("{}.axis{} = {};", position, first, rest);
}

void open_team_tasks(Writer& out, const KernelNames& names, std::string_view suffix) {
  const Kernel& kernel = names.kernel;
  const Teams& teams = kernel.teams;
  open_entry(out, kernel, suffix);
  write_staging(out, names);
  write_grid_sizes(out, names, kernel.index_type);
  out.lines(R"(
      using Index = {};
      using Team = perch_Team<{}, {}>;
      constexpr int vector_width = {};
      constexpr int vectors = {};
      constexpr int rows = {};
      constexpr int run = vector_width / rows;  // a vector's elements in each row
      const Index results = {};)",
            kernel.index_type, teams.threads, teams.side_by_side, kernel.launch.vector_width,
            kernel.launch.vectors, teams.across ? "vector_width" : "1",
            names.size(kernel.result_count));
  write_exchange(out, kernel);
  out.open("for ({} task = blockIdx.x; task < tasks; task += gridDim.x)", names.counter_type());
  out.lines(R"(
      const Index split = {};
      const Index wanted = ((task - split * row_blocks) * (threads / {}) + Team::number()) * rows;
      // A spare team takes part with the last row, and stores nothing.
      const bool has_row = wanted < results;
      const Index result = has_row ? wanted : results - rows;
      {}_Position start;)",
            teams.hold_rows ? "0" : "task / row_blocks", teams.threads, kernel.name);
  write_unravel(out, names, "start", 0, kernel.kept_axes, "result");
  out.line("{}_In ins[rows] = {{}};", kernel.name);
}

void open_round(Writer& out, const KernelNames& names, Rounds rounds) {
  const Kernel& kernel = names.kernel;
  if (kernel.teams.hold_rows) {
    out.open("if (constexpr Index first = 0; true)");
  } else if (rounds == Rounds::last) {
    out.open("if (first < end)");
  } else {
    out.lines(R"(
        constexpr int round = {} * vectors * run;
        const Index end = min(length, (split + 1) * segment);
        Index first = split * segment;
        #pragma unroll 1)",
              kernel.teams.threads);
    out.open("for (; {}; first += round)",
             rounds == Rounds::whole ? "first + round <= end" : "first < end");
  }
  write_places(out, kernel, rounds);
  out.open("const auto position_at = [&](Index along)");
  out.line("{}_Position at = start;", kernel.name);
  out.line("at.flat = result * length + along;");
  write_unravel(out, names, "at", kernel.kept_axes, kernel.extents.size(), "along");
  out.line("return at;");
  out.close(";");
  for (const NamedArray& array : names.wide_reads()) {
    if (!is_ahead(array)) continue;
    out.lines(R"(
        {0} {1} = {{}};
        {1}.load_each({2}, [&](int vector) {{
          const {3}_Position at = position_at(place_of(vector));
          return {2} + ({4});
        }}, is_inside);)",
              vector_type(array, "vectors"), array.member, array.pointer, kernel.name,
              array.address);
  }
  if (kernel.launch.prefetch_elements > 0) write_prefetches(out, names);
}

void open_vectors(Writer& out, const KernelNames& names) {
  out.line("#pragma unroll");
  out.open("for (int vector = 0; vector < vectors; ++vector)");
  out.lines(R"(
      const bool inside = is_inside(vector);
      const {}_Position at = position_at(inside ? place_of(vector) : 0), vector_at = at;)",
            names.kernel.name);
  for (const NamedArray& array : names.wide_reads()) {
    if (is_ahead(array)) continue;
    out.line("{} {};", vector_type(array), array.member);
    out.line("{}.load({}, {});", array.member, array.pointer, array.address);
  }
}

void open_elements(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  out.line("#pragma unroll");
  out.open("for (int element = 0; element < vector_width; ++element)");
  out.lines(R"(
      const int row = element / run;
      const Index along = place_of(vector) + element % run;
      {0}_In& in = ins[row];
      {0}_Position at = vector_at;
      at.flat += row * length + element % run;)",
            kernel.name);
  if (kernel.uses_coordinates()) out.line("at.axis{} += element;", kernel.teams.vector_axis);
  for (const NamedArray& array : names.wide_reads()) {
    out.line("in.{0}[0] = {0}.get({1}, element);", array.member, is_ahead(array) ? "vector" : "0");
  }
}

void open_rows(Writer& out) {
  out.line("#pragma unroll");
  out.open("for (int row = 0; row < rows; ++row)");
}

void write_accumulation(Writer& out, const KernelNames& names, std::int32_t phase) {
  const std::string& k = names.kernel.name;
  open_vectors(out, names);
  // Under a branch, the body's work would not be there for a later phase to share.
  out.line("{}_Running next[rows];", k);
  open_rows(out);
  out.line("next[row] = running[row];");
  out.close();
  open_elements(out, names);
  out.line("next[row].add({}_body(args, at, in), along, {});", k, phase);
  out.close();
  out.open("if (inside)");
  open_rows(out);
  out.line("running[row] = next[row];");
  out.close();
  out.close();
  out.close();
}

void write_split_accumulation(Writer& out, const KernelNames& names) {
  for (const Rounds rounds : {Rounds::whole, Rounds::last}) {
    open_round(out, names, rounds);
    write_accumulation(out, names, 0);
    out.close();
  }
}

void write_round_stores(Writer& out, const KernelNames& names,
                        const std::function<void()>& prepare) {
  const Kernel& kernel = names.kernel;
  const bool takes_row = kernel.teams.exchange_rows;
  if (!takes_row) open_vectors(out, names);
  for (const NamedArray& array : names.wide_writes()) {
    out.line("perch_Vectors<{}, 1, {}vector_width, 0> {};", stored_type(array.type),
             takes_row ? "vectors * " : "", array.member);
  }
  if (takes_row) open_vectors(out, names);
  open_elements(out, names);
  if (prepare) prepare();
  out.line("const {0}_Out out = {0}_body(args, at, in);", kernel.name);
  for (const NamedArray& array : names.wide_writes()) {
    out.line("{0}.set(0, {1}element, out.{0}[0]);", array.member,
             takes_row ? "vector * vector_width + " : "");
  }
  for (const Store& store : kernel.stores) {
    const Access& access = kernel.accesses[store.access];
    if (access.wide_array >= 0) continue;
    out.line("if (has_row && {}) {} = out.store{};",
             store.per_row ? "vector == 0 && along == 0" : "inside",
             names.element(access.operand, names.address(access)), store.access);
  }
  out.close();
  if (takes_row) {
    out.close();
    return write_exchanged_stores(out, names);
  }
  out.open("if (const {}_Position at = position_at(place_of(vector)); has_row && inside)",
           kernel.name);
  for (const NamedArray& array : names.wide_writes()) {
    out.line("{}.store({}, {});", array.member, array.pointer, array.address);
  }
  out.close();
  out.close();
}

std::string split_partials(const KernelNames& names, std::string_view row, std::string_view split) {
  return fmt::format("reinterpret_cast<{}_Partials*>({})[i64({}) * splits + {}]", names.kernel.name,
                     names.scratch(), row, split);
}

}  // namespace perch::cuda
