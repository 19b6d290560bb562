#pragma once
#include <functional>

#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

// What the rows and the march schedule share. A task gives each team of a block one split of a row,
// or of `rows` neighbouring rows if its vectors lie across them. A team takes that in rounds.
namespace perch::cuda {

// Gives `position` the coordinates of the axes [first, end), from their flat index.
void write_unravel(Writer& out, const KernelNames& names, std::string_view position,
                   std::size_t first, std::size_t end, std::string_view flat);
// Opens an entry point and its loop over tasks, where `result` is the team's first row.
void open_team_tasks(Writer& out, const KernelNames& names, std::string_view suffix = "");
// Whole rounds need no test for the end of the row. The last, if it is not whole, follows them.
enum class Rounds : std::uint8_t { all, whole, last };

// Opens a loop over those rounds of the split, and loads a round's vectors.
void open_round(Writer& out, const KernelNames& names, Rounds rounds = Rounds::all);
// Opens a loop over the round's vectors, where `inside` says whether the row has that one.
void open_vectors(Writer& out, const KernelNames& names);
// Opens a loop over a vector's elements, where `row` is the element's among the team's, `along` is
// its place in that row, and `at` and `in` are the arguments of the body.
void open_elements(Writer& out, const KernelNames& names);
// Opens a loop over the team's rows.
void open_rows(Writer& out);

// Adds the round's elements to the accumulators of one phase.
void write_accumulation(Writer& out, const KernelNames& names, std::int32_t phase);
// Adds all rounds of the split to the accumulators.
void write_split_accumulation(Writer& out, const KernelNames& names);
// Computes and stores the round's results. `prepare` may add statements before each body.
void write_round_stores(Writer& out, const KernelNames& names,
                        const std::function<void()>& prepare = {});

// Where the partials of each split of each row lie in scratch memory.
[[nodiscard]] std::string split_partials(const KernelNames& names, std::string_view row,
                                         std::string_view split);

}  // namespace perch::cuda
