#include "io/arrays/conversion.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/text.h"
#include "core/base/types/element_text.h"
#include "core/base/types/types.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

// Values pass through a block of `Wide`, a float that holds each of them exactly. That takes two
// loops a type, not one for each pair of types.
constexpr std::int64_t conversion_block = 1024;

template <class Wide>
void widen(const View& source, std::int64_t first, std::span<Wide> block) {
  visit_type(source.type, [&]<class T>(T) {
    const T* from = static_cast<const T*>(source.data) + first;
    std::copy(from, from + block.size(), block.begin());
  });
  if (!is_only_stored(source.type)) return;
  for (Wide& bits : block) {
    bits = from_word<double>(convert(static_cast<Word>(bits), source.type, Type::f64));
  }
}

// Stores the block, and leaves in it what was stored: NaN for a value out of an integer's range.
template <class Wide>
void narrow(std::span<Wide> block, const View& target, std::int64_t first) {
  if (is_only_stored(target.type)) {
    for (Wide& value : block) {
      const Word half = convert(to_word(static_cast<double>(value)), Type::f64, target.type);
      store_word(target.data, target.type, first++, half);
      value = from_word<double>(convert(half, target.type, Type::f64));
    }
    return;
  }
  visit_type(target.type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    T* to = static_cast<T*>(target.data) + first;
    for (Wide& value : block) {
      const bool in_range = !Limits::is_integer || (value >= static_cast<Wide>(Limits::min()) &&
                                                    value < static_cast<Wide>(Limits::max()) + 1);
      *to = in_range ? static_cast<T>(value) : T{};
      value = in_range ? static_cast<Wide>(*to) : std::numeric_limits<Wide>::quiet_NaN();
      ++to;
    }
  });
}

[[noreturn]] void fail_to_fit(const Array& stored, std::int64_t at, Type type,
                              const std::string& path, const PartOfArray& part) {
  std::string value;
  append_element(value, stored.view(), at);
  Dims index = part.whole.empty() ? stored.shape() : part.whole;
  at += part.first;
  for (std::size_t axis = index.size(); axis-- > 0;) {
    const std::int64_t extent = index[axis];
    index[axis] = axis == 0 ? at : at % extent;
    at /= extent;
  }
  fail_in(
      path,
      fmt::format("the file holds {}, and its value {} at {} does not fit the declared type, {}",
                  stored.type(), value, index, type),
      fmt::format("declare the type as {}, and cast it in the pipeline.", stored.type()));
}

template <class Wide>
Array convert_all(const Array& stored, Type type, bool normalize, const ReadOptions& options,
                  const std::string& path, const PartOfArray& part) {
  const bool may_round = normalize || (is_float(stored.type()) && is_float(type));
  const Wide lowest = normalize ? lowest_of(stored.type()) : 0;
  const Wide range =
      stored.type() == Type::boolean ? 1 : std::ldexp(Wide{1}, 8 * size_of(stored.type())) - 1;
  Array result(type, stored.shape());
  std::int64_t overflows = 0;
  Wide exact[conversion_block];
  Wide kept[conversion_block];
  for (std::int64_t first = 0, size = stored.size(); first < size; first += conversion_block) {
    const std::int64_t count = std::min(conversion_block, size - first);
    widen(stored.view(), first, std::span(exact, count));
    for (std::int64_t at = 0; at < count; ++at) {
      kept[at] = normalize ? (exact[at] - lowest) / range : exact[at];
    }
    narrow(std::span(kept, count), result.view(), first);
    for (std::int64_t at = 0; at < count; ++at) {
      if (!may_round && kept[at] != exact[at]) fail_to_fit(stored, first + at, type, path, part);
      overflows += std::isinf(kept[at]) && kept[at] != exact[at] ? 1 : 0;
    }
  }
  if (overflows > 0) {
    warn_about(options, path,
               fmt::format("values too large for {} became infinite: {}", type, overflows));
  }
  return result;
}

}  // namespace

Array to_declared_type(const Array& stored, const ReadOptions& options, const std::string& path,
                       const PartOfArray& part) {
  const bool normalize = options.normalize && !is_float(stored.type());
  const Type type = options.type.value_or(normalize ? Type::f32 : stored.type());
  if (options.normalize && !is_float(type)) {
    fail_in(path, fmt::format("normalize gives values from 0 to 1, which {} cannot hold", type),
            "declare the type as f32.");
  }
  if (type == stored.type()) return stored;
  if (is_integer(stored.type()) && size_of(stored.type()) == 8) {
    return convert_all<long double>(stored, type, normalize, options, path, part);
  }
  return convert_all<double>(stored, type, normalize, options, path, part);
}

}  // namespace perch
