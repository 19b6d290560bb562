#include "runtime/streaming/ranks.h"

#include <algorithm>
#include <cstring>
#include <exception>

#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/streaming/pass/elements.h"

namespace perch::streaming {

std::vector<std::string> gather(const Ranks& ranks, const std::string& mine) {
  if (ranks.count == 1) return {mine};
  const std::size_t size = mine.size();
  std::vector<std::size_t> sizes(ranks.count);
  ranks.all_gather(&size, sizes.data(), sizeof size);
  const std::size_t longest = *std::max_element(sizes.begin(), sizes.end());
  std::string padded = mine;
  padded.resize(longest);
  std::string all(longest * sizes.size(), '\0');
  if (longest > 0) ranks.all_gather(padded.data(), all.data(), longest);
  std::vector<std::string> parts;
  parts.reserve(sizes.size());
  for (const std::size_t each : sizes) parts.push_back(all.substr(parts.size() * longest, each));
  return parts;
}

std::vector<std::vector<Array>> gather(const Ranks& ranks, const std::vector<Array>& mine) {
  if (ranks.count == 1) return {mine};
  std::string packed;
  for (const Array& array : mine) {
    packed.append(reinterpret_cast<const char*>(&array.view()), sizeof(View));
    packed.append(static_cast<const char*>(array.view().data), bytes_of(array.view()));
  }
  std::vector<std::vector<Array>> all;
  for (std::string& bytes : gather(ranks, packed)) {
    all.emplace_back();
    for (std::size_t at = 0; at < bytes.size();) {
      View array;
      std::memcpy(&array, &bytes[at], sizeof array);
      array.data = bytes.data() + at + sizeof array;
      all.back().push_back(Array::copy_of(array));
      at += sizeof array + bytes_of(array);
    }
  }
  return all;
}

void all_or_none(const Ranks& ranks, const std::function<void()>& work) {
  if (ranks.count == 1) return work();
  std::exception_ptr failure;
  std::string report;  // whose fault it is, then the message
  try {
    work();
  } catch (const Error& error) {
    failure = std::current_exception();
    const std::string& file = error.place().file;
    report = fmt::format("{}{}{}{}", error.kind() == Error::Kind::input ? 'i' : 'm', file,
                         file.empty() ? "" : ": ", error.message());
  } catch (const std::exception& error) {
    failure = std::current_exception();
    report = fmt::format("m{}", error.what());
  }
  const std::vector<std::string> reports = gather(ranks, report);
  if (failure) std::rethrow_exception(failure);
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    if (reports[rank].empty()) continue;
    throw Error(reports[rank][0] == 'i' ? Error::Kind::input : Error::Kind::machine,
                fmt::format("on rank {}: {}", rank, reports[rank].substr(1)));
  }
}

}  // namespace perch::streaming
