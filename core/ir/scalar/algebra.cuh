// The one definition of each combiner, for every device. A combiner of terms of type T has:
//
//   start   its default value, which stands for no terms
//   add     `add(term, position)`, for terms in rising order of position
//   merge   `partial()` gives a `Partial`, and `a.merge(b)` makes `a` stand for the terms of both.
//           Threads, chunks and ranks exchange partials. Merging a default one changes nothing
//   finish  `finish(partial, ddof)`
//
// The host compiles this through core/ir/scalar/algebra.h, and CUDA after its prelude's
// arithmetic.cuh. Those define the scalar types and functions. As a part of that prelude, this file
// includes nothing, is C++17, and is taken a paragraph at a time: see arithmetic.cuh.
#pragma once

// What sums and products accumulate in. Integers wrap.
// clang-format off
template <class T> struct perch_Wide { using Type = u64; };
template <> struct perch_Wide<f32> { using Type = f64; };
template <> struct perch_Wide<f64> { using Type = f64; };
// clang-format on

template <class Total>
struct perch_PartialSum {
  Total total = 0;
  PERCH_INLINE void merge(const perch_PartialSum& other) { total += other.total; }
};

template <class T>
struct perch_Sum {
  using Total = typename perch_Wide<T>::Type;
  using Partial = perch_PartialSum<Total>;
  Total total = 0;
  PERCH_INLINE void add(T x, i64) { total += Total(x); }
  PERCH_INLINE Partial partial() const { return {total}; }
  static PERCH_INLINE Total finish(const Partial& all, i32) { return all.total; }
};

template <class Total>
struct perch_PartialProduct {
  Total product = 1;
  PERCH_INLINE void merge(const perch_PartialProduct& other) { product *= other.product; }
};

template <class T>
struct perch_Product {
  using Total = typename perch_Wide<T>::Type;
  using Partial = perch_PartialProduct<Total>;
  Total product = 1;
  PERCH_INLINE void add(T x, i64) { product *= Total(x); }
  PERCH_INLINE Partial partial() const { return {product}; }
  static PERCH_INLINE Total finish(const Partial& all, i32) { return all.product; }
};

struct perch_PartialMean {
  f64 total = 0;
  f64 count = 0;
  PERCH_INLINE void merge(const perch_PartialMean& other) {
    total += other.total;
    count += other.count;
  }
};

// Of no terms, it is NaN.
template <class T>
struct perch_Mean {
  using Partial = perch_PartialMean;
  f64 total = 0;
  u32 count = 0;
  PERCH_INLINE void add(T x, i64) {
    total += f64(x);
    ++count;
  }
  PERCH_INLINE Partial partial() const { return {total, f64(count)}; }
  static PERCH_INLINE f64 finish(const Partial& all, i32) {
    return perch_per_count(all.total, all.count);
  }
};

// The mean is shift + offset. Kept apart, they lose no digits to a mean far from zero.
struct perch_PartialMoments {
  f64 count = 0;
  f64 shift = 0;
  f64 offset = 0;
  f64 squares = 0;  // about the mean
  // The pairwise update of Chan, Golub and LeVeque.
  PERCH_INLINE void merge(const perch_PartialMoments& other) {
    if (count == 0) {
      *this = other;
    } else if (other.count != 0) {
      const f64 gap = (other.shift - shift) + (other.offset - offset);
      const f64 share = perch_share(other.count, count + other.count);
      squares += other.squares + gap * gap * count * share;
      offset += gap * share;
      count += other.count;
    }
  }
};

// Finishes as the variance, whose divisor is max(count - ddof, 0).
template <class T>
struct perch_Moments {
  using Partial = perch_PartialMoments;
  f64 shift = 0;
  f64 total = 0;    // of the distances from the shift
  f64 squares = 0;  // likewise
  u32 count = 0;
  bool started = false;  // unlike the count, the compiler follows it through unrolled loops
  PERCH_INLINE void add(T x, i64) {
    if (!started) shift = f64(x);
    started = true;
    const f64 gap = f64(x) - shift;
    total += gap;
    squares = fma(gap, gap, squares);
    ++count;
  }
  PERCH_INLINE Partial partial() const {
    const f64 offset = perch_share(total, started ? count : 1);
    const f64 about_mean = isinf(squares) && isfinite(total) ? squares : squares - total * offset;
    return {f64(count), shift, offset, about_mean < 0 ? 0 : about_mean};
  }
  static PERCH_INLINE f64 finish(const Partial& all, i32 ddof) {
    return perch_per_count(all.squares, all.count > ddof && all.count > 0 ? all.count - ddof : 0.0);
  }
};

// Smaller for a smaller value, or for a larger one if `falling`. NaN has the smallest key.
template <bool falling, class T>
PERCH_INLINE u64 perch_key_of(T x) {
  constexpr u64 sign = 1ULL << 63;
  u64 key;
  if constexpr (perch_limits<T>::is_float) {
    if (x != x) return 0;
    const u64 bits = perch_bits_as<u64>(f64(x));
    key = (bits & sign) != 0 ? ~bits : bits | sign;
  } else {
    key = perch_limits<T>::is_signed ? u64(i64(x)) ^ sign : u64(x);
  }
  return falling ? ~key : key;
}

template <bool falling, class T>
PERCH_INLINE T perch_value_of(u64 key) {
  constexpr u64 sign = 1ULL << 63;
  if (falling) key = ~key;
  if constexpr (perch_limits<T>::is_float) {
    return T(perch_bits_as<f64>((key & sign) != 0 ? key ^ sign : ~key));
  } else {
    return T(perch_limits<T>::is_signed ? key ^ sign : key);
  }
}

struct perch_LeastKey {
  u64 key = ~0ULL;
  PERCH_INLINE void merge(const perch_LeastKey& other) { key = other.key < key ? other.key : key; }
};

// NaN wins, and -0 is below +0. Of no terms, it is the type's far end: an infinity for floats.
template <bool falling, class T>
struct perch_Extreme {
  using Partial = perch_LeastKey;
  T best;
  PERCH_INLINE perch_Extreme() {
    if constexpr (perch_limits<T>::is_float) {
      best = T(perch_bits_as<f32>(falling ? 0xFF800000U : 0x7F800000U));
    } else {
      best = falling ? T(perch_limits<T>::lowest) : T(perch_limits<T>::highest);
    }
  }
  PERCH_INLINE void add(T x, i64) { best = falling ? perch_max(best, x) : perch_min(best, x); }
  PERCH_INLINE Partial partial() const { return {perch_key_of<falling>(best)}; }
  static PERCH_INLINE T finish(const Partial& all, i32) {
    return perch_value_of<falling, T>(all.key);
  }
};

template <class T>
using perch_Min = perch_Extreme<false, T>;

template <class T>
using perch_Max = perch_Extreme<true, T>;

struct perch_FirstLeastKey {
  u64 key = ~0ULL;
  u64 position = ~0ULL;
  PERCH_INLINE void merge(const perch_FirstLeastKey& other) {
    if (other.key < key || (other.key == key && other.position < position)) *this = other;
  }
};

// The position of the first extreme, or of the first NaN. The two zeros are equal. Of no terms, it
// is 0.
template <bool falling, class T>
struct perch_FirstExtreme {
  using Partial = perch_FirstLeastKey;
  T best = 0;
  i64 position = -1;
  PERCH_INLINE void add(T x, i64 at) {
    if (position < 0 || (best == best && !(falling ? x <= best : x >= best))) {
      best = x;
      position = at;
    }
  }
  PERCH_INLINE Partial partial() const {
    if (position < 0) return {};
    return {perch_key_of<falling>(best == 0 ? T(0) : best), u64(position)};
  }
  static PERCH_INLINE i64 finish(const Partial& all, i32) {
    return all.position == ~0ULL ? 0 : i64(all.position);
  }
};

template <class T>
using perch_ArgMin = perch_FirstExtreme<false, T>;

template <class T>
using perch_ArgMax = perch_FirstExtreme<true, T>;
