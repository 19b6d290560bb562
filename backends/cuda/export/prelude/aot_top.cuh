#include <algorithm>

namespace perch_aot {
namespace v2 {

// The largest keys that a warp has met, in falling order, one in each of its first lanes. It meets
// them in the order of their positions, so a key goes behind its equals.
template <class Key>
struct WarpTop {
  static constexpr unsigned all = ~0U;

  int wanted;
  int lane;
  int filled = 0;
  Key bar = 0;  // no key below it can be among the largest
  Key key = 0;
  int position = 0;

  // Whether no later key can enter.
  __device__ bool is_settled() const {
    return filled == wanted && __shfl_sync(all, key, wanted - 1) == ~Key{0};
  }

  // Each lane has the best of its keys to come. If enough lanes reach a value, the bar can too.
  __device__ void raise_bar(Key best) {
    unsigned open = __ballot_sync(all, best > bar);
    if (__popc(open) < wanted) return;
    while (open != 0) {
      const Key pivot = __shfl_sync(all, best, __ffs(open) - 1);
      const unsigned reach = __ballot_sync(all, best >= pivot);
      if (__popc(reach) >= wanted) {
        bar = pivot;
        open &= __ballot_sync(all, best > pivot);
      } else {
        open &= ~reach;
      }
    }
  }

  // The key of lane `l` is at `first + l`.
  __device__ void offer(Key offered, int first) {
    for (unsigned open = __ballot_sync(all, offered >= bar); open != 0;) {
      const int from = __ffs(open) - 1;
      insert(__shfl_sync(all, offered, from), first + from);
      open &= (open - 1) & __ballot_sync(all, offered >= bar);
    }
  }

  __device__ void insert(Key added, int at) {
    const int place = __popc(__ballot_sync(all, lane < filled && key >= added));
    const Key key_before = __shfl_up_sync(all, key, 1);
    const int position_before = __shfl_up_sync(all, position, 1);
    if (lane >= place) {
      key = lane == place ? added : key_before;
      position = lane == place ? at : position_before;
    }
    if (filled < wanted && ++filled < wanted) return;
    const Key least = __shfl_sync(all, key, wanted - 1);
    if (least >= bar) bar = least == ~Key{0} ? least : least + 1;
  }
};

// One round of a search. Each row is cut into pieces, and a warp finds the largest of one.
template <class Key>
struct TopRound {
  static constexpr int threads = 128;

  KeyOrder<Key> order;
  const Key* source;
  const std::int64_t* origins;  // where in its row each of `source` was, after an earlier round
  std::int64_t rows;
  std::int64_t length;
  int wanted;
  std::int64_t pieces = 1;  // a row
  std::int64_t piece_length = 0;
  Key* keys = nullptr;  // for the next round, if there is one
  std::int64_t* positions = nullptr;
};

// A lane holds `held` keys at a time. A piece is padded with the lowest value, which comes last and
// so loses to every real one.
template <class Key, int held>
__global__ void __launch_bounds__(TopRound<Key>::threads) top_of_pieces(TopRound<Key> round) {
  const std::int64_t warp = (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / 32;
  if (warp >= round.rows * round.pieces) return;
  const std::int64_t row = round.pieces == 1 ? warp : warp / round.pieces;
  const std::int64_t start = (warp - row * round.pieces) * round.piece_length;
  const std::int64_t rest = round.length - start;
  const auto count = static_cast<int>(rest < round.piece_length ? rest : round.piece_length);
  const KeyOrder<Key> order = round.order;
  const Key lowest = order.sign | (order.magnitude & order.infinity);
  const Key negative_zero = order.magnitude != 0 ? order.sign : 0;

  WarpTop<Key> top{round.wanted, static_cast<int>(threadIdx.x % 32)};
  for (int first = 0; first < count && !top.is_settled(); first += 32 * held) {
    const Key* const own = round.source + row * round.length + start + first + top.lane;
    const int left = count - first - top.lane;
    Key keys[held];
#pragma unroll
    for (int at = 0; at < held; ++at) keys[at] = 32 * at < left ? __ldg(own + 32 * at) : lowest;
    Key best = 0;
#pragma unroll
    for (int at = 0; at < held; ++at) {
      keys[at] = order.key_of(keys[at] == negative_zero ? 0 : keys[at]);
      best = keys[at] > best ? keys[at] : best;
    }
    if (__ballot_sync(top.all, best >= top.bar) == 0) continue;
    top.raise_bar(best);
#pragma unroll
    for (int at = 0; at < held; ++at) top.offer(keys[at], first + 32 * at);
  }

  if (top.lane >= round.wanted) return;
  const std::int64_t result = warp * round.wanted + top.lane;
  const std::int64_t position = start + top.position;
  if (round.keys != nullptr) round.keys[result] = top.key;
  round.positions[result] = round.origins != nullptr && top.position < count
                                ? round.origins[row * round.length + position]
                                : position;
}

template <class Key>
cudaError_t launch_round(const TopRound<Key>& round, cudaStream_t stream) {
  constexpr int few = 4;
  constexpr int many = 128 / sizeof(Key);
  constexpr int warps = TopRound<Key>::threads / 32;
  cudaLaunchConfig_t launch{};
  launch.gridDim = dim3(static_cast<unsigned>((round.rows * round.pieces + warps - 1) / warps));
  launch.blockDim = dim3(TopRound<Key>::threads);
  launch.stream = stream;
  return cudaLaunchKernelEx(
      &launch, round.length <= 64 * few ? top_of_pieces<Key, few> : top_of_pieces<Key, many>,
      round);
}

// The i64 positions of the `wanted` largest of each row, which are at most 32. Rows that are too
// few to fill a GPU are cut into pieces, whose largest are the rows of the next round.
template <class Key>
cudaError_t top(void* workspace, std::size_t& bytes, KeyOrder<Key> order, const void* source,
                void* result, std::int64_t rows, std::int64_t length, std::int64_t wanted,
                cudaStream_t stream) {
  constexpr std::int64_t busy_warps = 8192;
  constexpr std::int64_t piece_unit = 4096;
  constexpr std::int64_t longest_piece = std::int64_t{1} << 30;
  const auto divide_up = [](std::int64_t a, std::int64_t b) { return (a + b - 1) / b; };
  TopRound<Key> round{order,  static_cast<const Key*>(source), nullptr, rows,
                      length, static_cast<int>(wanted)};
  for (std::int64_t words = 0;;) {
    const std::int64_t units = divide_up(round.length, piece_unit * divide_up(busy_warps, rows));
    round.piece_length = std::min(units * piece_unit, longest_piece);
    round.pieces = divide_up(round.length, round.piece_length);
    const std::int64_t found = rows * round.pieces * wanted;
    round.keys = nullptr;
    round.positions = static_cast<std::int64_t*>(result);
    if (workspace != nullptr) {
      if (round.pieces > 1) {
        round.positions = static_cast<std::int64_t*>(workspace) + words;
        round.keys = reinterpret_cast<Key*>(round.positions + found);
      }
      if (const cudaError_t status = launch_round(round, stream); status != cudaSuccess)
        return status;
    }
    if (round.pieces == 1) {
      if (workspace == nullptr) bytes = words * sizeof(std::int64_t) + 1;
      return cudaSuccess;
    }
    words += 2 * found;
    round = {{false, false},        round.keys,  round.positions, rows,
             round.pieces * wanted, round.wanted};
  }
}

}  // namespace v2
}  // namespace perch_aot
