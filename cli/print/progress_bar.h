#pragma once
#include <chrono>

#include "perch/files.hpp"

namespace perch::cli {

// One line on standard error, if that is a terminal: how far, how fast and how long to go.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  // Makes room for other text; the next step draws it again.
  void clear() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool drawn_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_drawn_;
};

}  // namespace perch::cli
