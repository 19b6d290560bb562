// How the threads that share a row work together. All threads of a warp must make each call, and
// all of the block if a team spans warps. A generated file takes only the paragraphs that it needs:
// see arithmetic.cuh.
#pragma once
#include "backends/cuda/codegen/prelude/arithmetic.cuh"

template <class Partial, class Shuffle>
__device__ __forceinline__ Partial perch_shuffled(Partial own, Shuffle shuffle) {
  u32 words[sizeof own / 4];
  memcpy(words, &own, sizeof own);
#pragma unroll
  for (u32& word : words) word = shuffle(word);
  memcpy(&own, words, sizeof own);
  return own;
}

// `side_by_side` teams of `size` threads have their threads in turn. Partials merge in a fixed
// order. `exchange` is shared memory with room for a partial from each team in each warp.
template <int size, int side_by_side>
struct perch_Team {
  static constexpr int lanes = size * side_by_side < 32 ? size : 32 / side_by_side;  // in one warp
  static constexpr int warps = size / lanes;
  static __device__ __forceinline__ u32 number() {
    return threadIdx.x / (size * side_by_side) * side_by_side + threadIdx.x % side_by_side;
  }
  static __device__ __forceinline__ u32 member() { return threadIdx.x / side_by_side % size; }
  static __device__ __forceinline__ u32 lane() { return member() % lanes; }
  // Among the vectors that the team takes at a time, of which each warp has a stretch.
  static __device__ __forceinline__ u32 place_of(int vector, int vectors) {
    return (member() / lanes * vectors + vector) * lanes + lane();
  }
  template <class Partial>
  static __device__ __forceinline__ Partial from_lane(const Partial& own, u32 source) {
    if constexpr (lanes == 1) return own;
    const u32 thread = threadIdx.x + (source - lane()) * side_by_side;
    return perch_shuffled(own, [&](u32 word) { return __shfl_sync(~0U, word, thread % 32); });
  }
  template <int count, class Partial>
  static __device__ __forceinline__ Partial merge_lanes(Partial own) {
#pragma unroll
    for (int gap = side_by_side; gap < count * side_by_side; gap *= 2) {
      own.merge(perch_shuffled(own, [&](u32 word) { return __shfl_xor_sync(~0U, word, gap); }));
    }
    return own;
  }
  // Gives the partial of the team's first warp. That of the next is `side_by_side` further on.
  template <class Partial>
  static __device__ __forceinline__ const Partial* publish(const Partial& own, void* exchange) {
    Partial* const of_warps = static_cast<Partial*>(exchange) + threadIdx.x % side_by_side;
    __syncthreads();
    if (lane() == 0) of_warps[member() / lanes * side_by_side] = own;
    __syncthreads();
    return of_warps;
  }
  // All threads get the result, to the bit if the order of two partials makes no difference.
  template <class Partial>
  static __device__ __forceinline__ Partial merge(Partial own, void* exchange) {
    own = merge_lanes<lanes>(own);
    if constexpr (warps > 1) {
      const Partial* const of_warps = publish(own, exchange);
      own = of_warps[lane() % warps * side_by_side];
#pragma unroll 4
      for (int warp = lanes; warp < warps; warp += lanes)
        own.merge(of_warps[(warp + lane()) * side_by_side]);
      own = merge_lanes<(lanes < warps ? lanes : warps)>(own);
    }
    return own;
  }
  // Gives `running` with the earlier lanes merged in, and then merges all lanes into `running`.
  template <class Partial>
  static __device__ __forceinline__ Partial scan_lanes(Partial own, Partial& running) {
    const auto from_below = [&](u32 gap) {
      return perch_shuffled(
          own, [&](u32 word) { return __shfl_up_sync(~0U, word, gap * side_by_side); });
    };
    Partial before = running;
    if constexpr (lanes > 1) {
#pragma unroll
      for (u32 gap = 1; gap < lanes; gap *= 2) {
        Partial both = from_below(gap);
        both.merge(own);
        if (lane() >= gap) own = both;
      }
      const Partial earlier = from_below(1);
      if (lane() > 0) before.merge(earlier);
    }
    running.merge(from_lane(own, lanes - 1));
    return before;
  }
  // Likewise for the warps, of which `own` stands for all lanes.
  template <class Partial>
  static __device__ __forceinline__ Partial scan_warps(const Partial& own, Partial& running,
                                                       void* exchange) {
    Partial before = running;
    if constexpr (warps == 1) {
      running.merge(own);
    } else {
      const Partial* const of_warps = publish(own, exchange);
#pragma unroll 8
      for (u32 warp = 0; warp < warps; ++warp) {
        if (warp == member() / lanes) before = running;
        running.merge(of_warps[warp * side_by_side]);
      }
    }
    return before;
  }
};

// A thread's share of a row that its team holds: `of` its combiner, which others `merge`, and from
// which comes the `partial` of the row's `count` terms. Any combiner can use this form.
template <class Combiner>
struct perch_PartialShare {
  typename Combiner::Partial all;
  static __device__ __forceinline__ perch_PartialShare of(const Combiner& own) {
    return {own.partial()};
  }
  __device__ __forceinline__ void merge(const perch_PartialShare& other) { all.merge(other.all); }
  __device__ __forceinline__ auto partial(const Combiner&, u32) const { return all; }
};

// The share of a minimum or a maximum, which needs no key.
template <class Combiner>
struct perch_ExtremeShare {
  Combiner all;
  static __device__ __forceinline__ perch_ExtremeShare of(const Combiner& own) { return {own}; }
  __device__ __forceinline__ void merge(const perch_ExtremeShare& other) {
    all.add(other.all.best, 0);
  }
  __device__ __forceinline__ auto partial(const Combiner&, u32) const { return all.partial(); }
};

// The share of a mean with no mask, which needs no count.
template <class Combiner>
struct perch_MeanShare {
  f64 total;
  static __device__ __forceinline__ perch_MeanShare of(const Combiner& own) { return {own.total}; }
  __device__ __forceinline__ void merge(const perch_MeanShare& other) { total += other.total; }
  __device__ __forceinline__ auto partial(const Combiner&, u32 count) const {
    return Combiner{total, count}.partial();
  }
};

// The share of moments with no mask, if all threads have started with the same shift.
template <class Combiner>
struct perch_MomentsShare {
  f64 total;
  f64 squares;
  static __device__ __forceinline__ perch_MomentsShare of(const Combiner& own) {
    return {own.total, own.squares};
  }
  __device__ __forceinline__ void merge(const perch_MomentsShare& other) {
    total += other.total;
    squares += other.squares;
  }
  __device__ __forceinline__ auto partial(const Combiner& own, u32 count) const {
    return Combiner{own.shift, total, squares, count, true}.partial();
  }
};

// So many `rounds` of one array for each thread's series, in shared memory. If it is `crossed`, the
// lanes of a warp move each series together, since its elements are neighbours in memory. `left`
// counts the rounds that the thread's own series has from `done` on.
template <class T, class Index, int rounds, int pitch, bool crossed>
struct perch_SeriesTile {
  T* all;
  Index first;  // of the thread's series, in the array
  Index stride;
  T fetched[rounds];
  __device__ __forceinline__ T& own(int round) const { return all[threadIdx.x * pitch + round]; }
  // The lane whose series a thread serves in that turn, and the round of it.
  static __device__ __forceinline__ u32 lane_at(int turn) {
    return turn * (32 / rounds) + threadIdx.x % 32 / rounds;
  }
  static __device__ __forceinline__ int round_at(int turn) {
    return crossed ? threadIdx.x % rounds : turn;
  }
  template <class Value>
  static __device__ __forceinline__ Value served(Value value, int turn) {
    if constexpr (!crossed) return value;
    return perch_shuffled(value, [&](u32 word) { return __shfl_sync(~0U, word, lane_at(turn)); });
  }
  __device__ __forceinline__ T& slot(int turn) const {
    return crossed ? all[(threadIdx.x / 32 * 32 + lane_at(turn)) * pitch + round_at(turn)]
                   : own(turn);
  }
  template <class Move>
  __device__ __forceinline__ void each_turn(Index done, Index left, const Move& move) const {
    const int count = left < 0 ? 0 : left < rounds ? int(left) : rounds;
    const Index start = count > 0 ? first + done * stride : 0;
#pragma unroll
    for (int turn = 0; turn < rounds; ++turn) {
      const Index from = served(start, turn);
      if (round_at(turn) < served(count, turn)) move(turn, from + round_at(turn) * stride);
    }
  }
  __device__ __forceinline__ void fetch(const T* array, Index done, Index left) {
    each_turn(done, left, [&](int turn, Index address) { fetched[turn] = array[address]; });
  }
  __device__ __forceinline__ void publish() const {
#pragma unroll
    for (int turn = 0; turn < rounds; ++turn) slot(turn) = fetched[turn];
  }
  __device__ __forceinline__ void store(T* array, Index done, Index left) const {
    each_turn(done, left, [&](int turn, Index address) { array[address] = slot(turn); });
  }
};
