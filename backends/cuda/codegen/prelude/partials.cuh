// What threads exchange in a reduction. A default partial stands for no elements. A generated file
// takes only the paragraphs that it needs: see arithmetic.cuh.
#pragma once
#include "backends/cuda/codegen/prelude/arithmetic.cuh"

template <class T>
struct perch_Sum {
  T total = 0;
  PERCH_INLINE void merge(const perch_Sum& other) { total += other.total; }
};

template <class T>
struct perch_Product {
  T total = 1;
  PERCH_INLINE void merge(const perch_Product& other) { total *= other.total; }
};

struct perch_Mean {
  f64 total = 0;
  f64 count = 0;
  PERCH_INLINE void merge(const perch_Mean& other) {
    total += other.total;
    count += other.count;
  }
};

// To an ULP or two, for a count of at least 1. A true division would bring a call into each merge.
PERCH_INLINE f64 perch_reciprocal(f64 count) {
  f64 inverse;
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(count));
  inverse = fma(inverse, fma(-count, inverse, 1.0), inverse);
  inverse = fma(inverse, fma(-count, inverse, 1.0), inverse);
#else
  inverse = 1 / count;
#endif
  return inverse;
}

// x / count, correctly rounded unless it is subnormal, without the long routine of a true division.
PERCH_INLINE f64 perch_per_count(f64 x, f64 count) {
#ifdef __CUDA_ARCH__
  const f64 inverse = count == 0 ? perch_bits_as<f32>(0x7F800000U) : perch_reciprocal(count);
  const f64 near = x * inverse;
  const f64 rest = fma(-count, near, x);
  return rest == 0 || !isfinite(rest) ? near : fma(rest, inverse, near);
#else
  return x / count;
#endif
}

// The mean is shift + offset. Kept apart, they lose no digits to a mean far from zero.
struct perch_Moments {
  f64 count = 0;
  f64 shift = 0;
  f64 offset = 0;
  f64 squares = 0;  // about the mean
  PERCH_INLINE void merge(const perch_Moments& other) {
    if (count == 0) {
      *this = other;
    } else if (other.count != 0) {
      const f64 gap = (other.shift - shift) + (other.offset - offset);
      const f64 share = other.count * perch_reciprocal(count + other.count);
      squares += other.squares + gap * gap * count * share;
      offset += gap * share;
      count += other.count;
    }
  }
  PERCH_INLINE f64 variance(i32 ddof) const {
    return perch_per_count(squares, count > ddof && count > 0 ? count - ddof : 0.0);
  }
};

// The least of keys that sort as the values do.
struct perch_Least {
  u64 key = ~0ULL;
  PERCH_INLINE void merge(const perch_Least& other) { key = other.key < key ? other.key : key; }
};

struct perch_FirstLeast {
  u64 key = ~0ULL;
  u64 position = ~0ULL;
  PERCH_INLINE void merge(const perch_FirstLeast& other) {
    if (other.key < key || (other.key == key && other.position < position)) *this = other;
  }
  PERCH_INLINE i64 index() const { return position == ~0ULL ? 0 : i64(position); }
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

// What a thread keeps while it walks over its elements.
template <class T>
struct perch_RunningSum : perch_Sum<T> {
  PERCH_INLINE void add(T x, i64) { this->total += x; }
  PERCH_INLINE perch_Sum<T> partial() const { return *this; }
};

template <class T>
struct perch_RunningProduct : perch_Product<T> {
  PERCH_INLINE void add(T x, i64) { this->total *= x; }
  PERCH_INLINE perch_Product<T> partial() const { return *this; }
};

struct perch_RunningMean {
  f64 total = 0;
  u32 count = 0;
  PERCH_INLINE void add(f64 x, i64) {
    total += x;
    ++count;
  }
  PERCH_INLINE perch_Mean partial() const { return {total, f64(count)}; }
};

struct perch_RunningMoments {
  f64 shift = 0;
  f64 total = 0;
  f64 squares = 0;
  u32 count = 0;
  bool started = false;  // unlike the count, the compiler follows it through unrolled loops
  PERCH_INLINE void add(f64 x, i64) {
    if (!started) shift = x;
    started = true;
    const f64 gap = x - shift;
    total += gap;
    squares = fma(gap, gap, squares);
    ++count;
  }
  PERCH_INLINE perch_Moments partial() const {
    const f64 offset = total * perch_reciprocal(started ? count : 1);
    const f64 about_mean = isinf(squares) && !isinf(total) ? squares : squares - total * offset;
    return {f64(count), shift, offset, about_mean < 0 ? 0 : about_mean};
  }
};

template <bool falling, class T>
struct perch_RunningExtreme {
  T best;
  PERCH_INLINE perch_RunningExtreme() {
    if constexpr (perch_limits<T>::is_float) {
      best = T(perch_bits_as<f32>(falling ? 0xFF800000U : 0x7F800000U));
    } else {
      best = falling ? T(perch_limits<T>::lowest) : T(perch_limits<T>::highest);
    }
  }
  PERCH_INLINE void add(T x, i64) { best = falling ? perch_max(best, x) : perch_min(best, x); }
  PERCH_INLINE perch_Least partial() const { return {perch_key_of<falling>(best)}; }
};

// Elements come in rising order of position.
template <bool falling, class T>
struct perch_RunningFirstExtreme {
  T best = 0;
  i64 position = -1;
  PERCH_INLINE void add(T x, i64 at) {
    if (position < 0 || (best == best && !(falling ? x <= best : x >= best))) {
      best = x;
      position = at;
    }
  }
  PERCH_INLINE perch_FirstLeast partial() const {
    if (position < 0) return {};
    return {perch_key_of<falling>(best == 0 ? T(0) : best), u64(position)};
  }
};
