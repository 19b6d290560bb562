#pragma once
#include <chrono>
#include <cstdint>
#include <optional>

namespace perch::cli {

// One line on standard error, if that is a terminal: how far, how fast and how long to go.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  // `bytes` more have been read. A pipe has no known share.
  void advance(std::optional<double> share_done, std::int64_t bytes);
  // Makes room for other text; the next step draws it again.
  void clear() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool drawn_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_drawn_;
  std::int64_t bytes_ = 0;
};

}  // namespace perch::cli
