// Thrust source holds a copy of this file, so it is C++17 and needs no other of Perch's.
#ifndef PERCH_STAMP_H
#define PERCH_STAMP_H
#include <cstdint>

namespace perch {

// Stands for the versions of all that a result was made from. Versions only rise, so their sum
// differs whenever one of them does.
class Stamp {
 public:
  // Of a result that has not been made.
  Stamp() = default;

  // `sizes_version` is 0 for a result that does not depend on the sizes.
  template <class Ids, class VersionOf>
  Stamp(std::uint64_t sizes_version, const Ids& reads, const VersionOf& version_of)
      : sum_(1 + sizes_version) {
    for (const auto& read : reads) sum_ += version_of(read);
  }

  [[nodiscard]] bool is_stale(Stamp now) const { return sum_ != now.sum_; }

  // Calls `make` if the result is stale, and says whether it was. It stays so if `make` throws.
  template <class Make>
  bool remake_if_stale(Stamp now, const Make& make) {
    if (!is_stale(now)) return false;
    sum_ = 0;
    make();
    sum_ = now.sum_;
    return true;
  }

 private:
  std::uint64_t sum_ = 0;
};

}  // namespace perch

#endif  // PERCH_STAMP_H
