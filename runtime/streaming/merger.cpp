#include "runtime/streaming/merger.h"

#include <algorithm>
#include <cmath>

#include "core/ir/evaluate.h"
#include "planner/chunks/partials.h"

namespace perch::streaming {
namespace {

template <class T>
T* elements_of(const View& array) {
  return static_cast<T*>(array.data);
}

template <class T>
void add_elements(const View& total, const View& part) {
  for (std::int64_t at = 0, size = total.size(); at < size; ++at) {
    elements_of<T>(total)[at] += elements_of<T>(part)[at];
  }
}

}  // namespace

void combine(Prim prim, const View& total, const View& part) {
  const Type type = total.type;
  if (prim == Prim::add && size_of(type) == sizeof(Word)) {
    return type == Type::f64 ? add_elements<double>(total, part) : add_elements<Word>(total, part);
  }
  for (std::int64_t at = 0, size = total.size(); at < size; ++at) {
    const Word term = load_word(part.data, type, at);
    store_word(total.data, type, at,
               evaluate(prim, type, type, load_word(total.data, type, at), term, term));
  }
}

Merger::Merger(const ExprNode& node)
    : statistic_(merged_statistic(node)),
      ddof_(node.prim == Prim::reduce ? reduction_of(node).ddof : 0),
      type_(node.type),
      collects_(node.prim == Prim::compress) {}

void Merger::add(std::span<const View> parts) {
  if (collects_) {
    const std::byte* bytes = elements_of<std::byte>(parts[0]);
    collected_.insert(collected_.end(), bytes, bytes + parts[0].size() * size_of(type_));
    return;
  }
  if (parts_.empty()) {
    for (const View& part : parts) parts_.push_back(Array::copy_of(part));
    return;
  }
  Prim prim = Prim::add;
  switch (statistic_) {
    case Statistic::var:
    case Statistic::std: return add_moments(parts, parts[0].size());
    case Statistic::argmin:
    case Statistic::argmax: return add_positions(parts, parts[0].size());
    case Statistic::prod: prim = Prim::mul; break;
    case Statistic::min: prim = Prim::min; break;
    case Statistic::max: prim = Prim::max; break;
    default: break;
  }
  for (std::size_t at = 0; at < parts.size(); ++at) combine(prim, parts_[at].view(), parts[at]);
}

// The pairwise update of Chan, Golub and LeVeque.
void Merger::add_moments(std::span<const View> parts, std::int64_t size) {
  for (std::int64_t at = 0; at < size; ++at) {
    const auto own = [&](int part) -> double& {
      return elements_of<double>(parts_[part].view())[at];
    };
    const auto other = [&](int part) { return elements_of<double>(parts[part])[at]; };
    enum : std::uint8_t { shift = 1, mean, variance };
    std::int64_t& count = elements_of<std::int64_t>(parts_[0].view())[at];
    const std::int64_t more = elements_of<std::int64_t>(parts[0])[at];
    if (more == 0) continue;
    if (count == 0) {
      for (const int part : {shift, mean, variance}) own(part) = other(part);
    } else {
      const double old_share = static_cast<double>(count) / static_cast<double>(count + more);
      const double new_share = static_cast<double>(more) / static_cast<double>(count + more);
      const double step = (other(shift) - own(shift)) + (other(mean) - own(mean));
      own(mean) += step * new_share;
      own(variance) = own(variance) * old_share + other(variance) * new_share +
                      (step * old_share) * (step * new_share);
    }
    count += more;
  }
}

void Merger::add_positions(std::span<const View> parts, std::int64_t size) {
  const Type type = parts[1].type;
  const auto holds = [&](Prim relation, Word a, Word b) {
    return evaluate(relation, Type::boolean, type, a, b, b) != 0;
  };
  const auto beats = [&](Word a, Word b) {
    if (holds(Prim::ne, a, a)) return holds(Prim::eq, b, b);
    return statistic_ == Statistic::argmin ? holds(Prim::lt, a, b) : holds(Prim::lt, b, a);
  };
  for (std::int64_t at = 0; at < size; ++at) {
    std::int64_t& count = elements_of<std::int64_t>(parts_[0].view())[at];
    std::int64_t& position = elements_of<std::int64_t>(parts_[2].view())[at];
    const std::int64_t more = elements_of<std::int64_t>(parts[0])[at];
    const std::int64_t found = elements_of<std::int64_t>(parts[2])[at];
    const Word best = load_word(parts_[1].view().data, type, at);
    const Word offered = load_word(parts[1].data, type, at);
    if (more > 0 &&
        (count == 0 || beats(offered, best) || (!beats(best, offered) && found < position))) {
      store_word(parts_[1].view().data, type, at, offered);
      position = found;
    }
    count += more;
  }
}

Array Merger::result() const {
  if (collects_) {
    Array joined(type_, {static_cast<std::int64_t>(collected_.size() / size_of(type_))});
    std::copy(collected_.begin(), collected_.end(), elements_of<std::byte>(joined.view()));
    return joined;
  }
  const View& last = parts_.back().view();
  Array result(type_, last.shape);
  for (std::int64_t at = 0, size = last.size(); at < size; ++at) {
    Word value = load_word(last.data, last.type, at);
    if (parts_.size() > 1) {
      const auto count = static_cast<double>(elements_of<std::int64_t>(parts_[0].view())[at]);
      if (statistic_ == Statistic::mean) {
        value = to_word(from_word<double>(value) / count);
      } else if (statistic_ <= Statistic::std) {
        const double variance = from_word<double>(value) * (count / std::max(count - ddof_, 0.0));
        value = to_word(statistic_ == Statistic::std ? std::sqrt(variance) : variance);
      } else if (count == 0) {
        value = 0;
      }
    }
    store_word(result.view().data, type_, at, convert(value, last.type, type_));
  }
  return result;
}

}  // namespace perch::streaming
