#include <algorithm>
#include <utility>

#include "ops/support/axes.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

using Key = std::vector<Argument>;

// Beyond any extent, and small enough that a slice's arithmetic cannot overflow.
constexpr std::int64_t far_index = std::int64_t{1} << 60;

bool is_index(const Argument& item) {
  return item.kind == Argument::Kind::expr || item.kind == Argument::Kind::list;
}

// The key with one item for each axis and each None.
Key spelled_out(const Key& key, const Expr& x) {
  std::size_t named = 0;
  std::size_t ellipses = 0;
  for (const Argument& item : key) {
    if (item.kind == Argument::Kind::text) fail("an index cannot be text");
    named += is_index(item) || item.kind == Argument::Kind::slice;
    ellipses += item.kind == Argument::Kind::ellipsis;
  }
  if (ellipses > 1) fail("an index can hold only one \"...\"");
  if (named > x.rank()) {
    fail_shape(
        fmt::format("too many indices: {} for an array of shape {}", named, sample_of(x.shape())),
        "an input of several axes declares a shape, such as shape = [\"h\", \"w\"]");
  }
  const Argument whole{.kind = Argument::Kind::slice, .items = Key(3)};
  Key items;
  for (const Argument& item : key) {
    const bool is_gap = item.kind == Argument::Kind::ellipsis;
    items.insert(items.end(), is_gap ? x.rank() - named : 1, is_gap ? whole : item);
  }
  if (ellipses == 0) items.insert(items.end(), x.rank() - named, whole);
  return items;
}

std::optional<Size> slice_part(const Call& call, const Argument& part) {
  if (part.kind == Argument::Kind::none) return std::nullopt;
  const auto size = part.kind == Argument::Kind::expr ? as_size(call, part.expr) : std::nullopt;
  if (!size) {
    fail("a slice's start, stop and step must be integers that are known when planning",
         "use literals, size(x, axis), or uniforms with changes = \"never\"");
  }
  return size->is_fixed() ? std::clamp(size->sample(), -far_index, far_index) : *size;
}

struct Slice {
  Size start;
  Size count;
  std::int64_t step = 1;
};

Slice resolve_slice(const Call& call, const Argument& slice, const Size& extent) {
  const auto from = slice_part(call, slice.items[0]);
  const auto to = slice_part(call, slice.items[1]);
  const std::int64_t step = fix(slice_part(call, slice.items[2]).value_or(1));
  if (step == 0) fail("a slice's step cannot be 0");
  if (step == 1 && !from && !to) return {0, extent};

  const Size lowest = step > 0 ? 0 : -1;
  const Size highest = step > 0 ? extent : extent - 1;
  // A bound past the far end needs no clamp, as the slice is then empty. That keeps the start of
  // `x[1:]` a literal.
  const auto bound = [&](const Size& given, bool is_upper) {
    if (less(given, 0)) return is_upper ? extent + given : maximum(extent + given, lowest);
    return is_upper ? minimum(given, highest) : given;
  };
  const auto& first = step > 0 ? from : to;
  const auto& last = step > 0 ? to : from;
  const Size lower = first ? bound(*first, false) : lowest;
  const Size upper = last ? bound(*last, true) : highest;
  const std::int64_t stride = step > 0 ? step : -step;
  return {step > 0 ? lower : upper, maximum(upper - lower + (stride - 1), 0) / stride, step};
}

Expr from_either_end(ExprPool& pool, const Size& index, const Size& extent, std::size_t axis) {
  const Expr position = number(pool, less(index, 0) ? extent + index : index);
  const Expr is_inside = (position >= 0) & (position < extent);
  std::string fault =
      fmt::format("index {} is out of range for axis {}{}", index.sample(), axis,
                  extent.is_fixed() ? fmt::format(", whose size is {}", extent.sample()) : "");
  if (extent.is_fixed() && index.is_fixed() && is_inside.node().immediate == 0) fail_shape(fault);
  require(is_inside, std::move(fault));
  return is_late(extent) ? maximum(minimum(position, extent - 1), 0) : position;
}

// A uniform's value is known, but it clamps as it would if it changed.
Expr clamped_position(ExprPool& pool, std::int64_t index, const Size& extent) {
  return number(pool, maximum(minimum(Size(index), extent - 1), Size(0)));
}

// Builds the view or the lookup that a key stands for.
class Indexer {
 public:
  Indexer(const Call& call, const Key& key)
      : call_(call), x_(call["x"]), clamps_(std::all_of(key.begin(), key.end(), is_index)) {
    std::size_t axis = 0;
    std::size_t groups = 0;
    bool follows_index = false;
    for (const Argument& item : spelled_out(key, x_)) {
      if (is_index(item)) {
        // As in NumPy, index arrays put their axes where they stand, or first if they stand apart.
        if (!follows_index) lookup_axis_ = ++groups == 1 ? shape_.size() : 0;
        sources_.push_back({.index = index_of(item, axis++)});
        lookup_shape_ = broadcast_shapes(lookup_shape_, sources_.back().index.shape());
      } else if (item.kind == Argument::Kind::slice) {
        sources_.push_back({{}, resolve_slice(call, item, x_.shape()[axis++]), shape_.size()});
        shape_.push_back(sources_.back().slice.count);
      } else {
        shape_.emplace_back(1);
      }
      follows_index = is_index(item);
    }
    shape_.insert(shape_.begin() + static_cast<std::ptrdiff_t>(lookup_axis_), lookup_shape_.begin(),
                  lookup_shape_.end());
    if (!lookup_shape_.empty()) require_countable(shape_);
    for (const Size& extent : clamped_extents_) require_elements(extent);
  }

  [[nodiscard]] Expr result() const {
    const std::vector<Expr> positions = coordinates(x_.pool(), shape_);
    if (sources_.empty()) return broadcast_to(x_, shape_);
    std::vector<Expr> indices;
    indices.reserve(sources_.size());
    for (const Source& source : sources_) {
      indices.push_back(source.index ? in_place(source.index) : stepped(source, positions));
    }
    if (!looks_up_) return remap(x_, indices, shape_);
    indices[0] = broadcast_to(indices[0], shape_);
    return gather(x_, indices);
  }

 private:
  // How one axis of `x` is read: at `index`, or else by `slice` along `result_axis`.
  struct Source {
    Expr index;
    Slice slice{};
    std::size_t result_axis = 0;  // not counting the axes of index arrays
  };

  Expr index_of(const Argument& item, std::size_t axis) {
    const Size& extent = x_.shape()[axis];
    if (item.kind == Argument::Kind::list && !item.items.empty()) {
      std::vector<Expr> listed;
      listed.reserve(item.items.size());
      for (const Argument& inner : item.items) listed.push_back(index_of(inner, axis));
      return stack(listed, 0);
    }
    if (item.kind != Argument::Kind::expr) fail("a list of indices must hold integers");
    if (!is_integer(item.expr.type())) {
      fail(fmt::format("an index must be an integer, not {}", item.expr.type()),
           is_float(item.expr.type()) ? "cast it with i32(...), or interpolate with lut1d"
                                      : "compress(condition, x) selects; i32(...) gives 0 or 1");
    }
    const std::optional<Size> known = clamps_ ? std::nullopt : as_size(call_, item.expr);
    if (known && item.expr.node().is_size_formula()) {
      return from_either_end(x_.pool(), *known, extent, axis);
    }
    if (std::ranges::count(clamped_extents_, extent) == 0) clamped_extents_.push_back(extent);
    if (known) return clamped_position(x_.pool(), known->sample(), extent);
    looks_up_ = true;
    return clamp_index(item.expr, extent);
  }

  // An index cannot clamp to an empty axis, which matters only if some element is read.
  void require_elements(const Size& extent) const {
    if (extent.is_fixed() && extent.sample() > 0) return;
    const Expr has_elements = number(x_.pool(), extent) > 0;
    require(has_elements | equal(number(x_.pool(), element_count(shape_)), 0),
            "an empty array cannot be indexed");
  }

  [[nodiscard]] Expr in_place(const Expr& index) const {
    if (index.rank() == 0 || lookup_axis_ + lookup_shape_.size() == shape_.size()) return index;
    Axes axes(lookup_shape_.size());
    for (std::size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = lookup_axis_ + axis;
    return spread(broadcast_to(index, lookup_shape_), axes, shape_);
  }

  [[nodiscard]] Expr stepped(const Source& source, const std::vector<Expr>& positions) const {
    const std::size_t shift = source.result_axis < lookup_axis_ ? 0 : lookup_shape_.size();
    Expr index = positions[source.result_axis + shift];
    if (source.slice.step != 1) index = index * source.slice.step;
    return source.slice.start.is(0) ? index : index + source.slice.start;
  }

  const Call& call_;
  Expr x_;
  bool clamps_;
  bool looks_up_ = false;
  std::vector<Source> sources_;
  Shape shape_;
  Shape lookup_shape_;
  std::vector<Size> clamped_extents_;
  std::size_t lookup_axis_ = 0;
};

}  // namespace

void add_subscript(Registry& registry) {
  registry.add(
      {"subscript",
       group::shapes,
       "`x[key]`. With indices alone, as in `t[i]` and `t[i, j]`, it is a lookup that clamps each "
       "index to its axis, so `t[-1]` is the first entry. With `...`, `:` or `None` it is NumPy's "
       "view: a negative literal counts from the end, so `t[..., -1]` is the last entry, and one "
       "out of range is an error. A uniform or a computed index always clamps.",
       {param::input("x", "The array."), param::option("key", "What is between the brackets.")},
       [](const Call& call) {
         const Argument& key = call.argument("key");
         return Indexer(call, key.kind == Argument::Kind::list ? key.items : Key{key}).result();
       }});
}

}  // namespace perch::ops
