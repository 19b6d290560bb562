// Ranks that each hold their own rows in host arrays. Threads stand for the processes.
#include <barrier>
#include <cstring>
#include <future>

#include "tests/runtime/pipelines.h"

namespace perch {
namespace {

using test::Floats;

// The ranks' results, joined. Rank k holds `x` from `starts[k]` up to the next start.
Floats on_ranks(const char* formula, const Floats& x, const std::vector<int>& starts) {
  const int count = static_cast<int>(starts.size()) - 1;
  std::barrier<> meeting(count);
  std::vector<const void*> given(count);
  const auto run = [&](int rank) {
    const auto all_gather = [&](const void* mine, void* all, std::size_t bytes) {
      given[rank] = mine;
      meeting.arrive_and_wait();
      for (std::size_t from = 0; from < given.size(); ++from) {
        std::memcpy(static_cast<char*>(all) + from * bytes, given[from], bytes);
      }
      meeting.arrive_and_wait();
    };
    Pipeline pipeline = test::of_x(formula, {}, {.ranks = {rank, count, all_gather}});
    return test::y_of(pipeline, Floats(x.begin() + starts[rank], x.begin() + starts[rank + 1]));
  };
  std::vector<std::future<Floats>> ranks(count);
  for (int rank = 0; rank < count; ++rank) ranks[rank] = std::async(std::launch::async, run, rank);
  Floats joined;
  for (std::future<Floats>& rank : ranks) {
    const Floats part = rank.get();
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return joined;
}

const Floats squares{0, 1, 4, 9, 16, 25, 36, 49};
// The second rank has fewer rows than a halo.
const std::vector<int> uneven_starts{0, 4, 5, 8};

TEST(Ranks, ExchangeTheRowsOnBothSidesOfTheirOwn) {
  EXPECT_EQ(on_ranks("correlate1d(x, [1, 0, 0, 0, 100])", squares, uneven_starts),
            (Floats{401, 900, 1600, 2501, 3604, 4909, 4916, 3625}));
}

TEST(Ranks, ExchangeTheRowsAtTheFarEnd) {
  EXPECT_EQ(on_ranks("roll(x, 2) + 100 * roll(x, -1)", squares, uneven_starts),
            (Floats{136, 449, 900, 1601, 2504, 3609, 4916, 25}));
}

TEST(Ranks, RefuseAnOutputOfAnotherLength) {
  EXPECT_REFUSED(on_ranks("pad(x, 1)", squares, uneven_starts), "rows of other ranks");
}

}  // namespace
}  // namespace perch
