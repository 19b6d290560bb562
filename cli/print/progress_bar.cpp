#include "cli/print/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/print/console.h"
#include "core/base/text.h"

namespace perch::cli {

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && ::isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(const Progress& progress) {
  constexpr std::chrono::milliseconds redraw_after{100};
  constexpr int width = 30;
  // There is no rate to show at the start, and no need at the end.
  if (progress.fraction == 0.0 || progress.fraction == 1.0) return;
  const Clock::time_point now = Clock::now();
  if (!enabled_ || (drawn_ && now - last_drawn_ < redraw_after)) return;
  const double seconds = std::max(std::chrono::duration<double>(now - started_).count(), 1e-6);
  const std::string rate =
      bytes_text(std::llround(static_cast<double>(progress.bytes) / seconds)) + "/s";
  std::string line = fmt::format("{}  {}", bytes_text(progress.bytes), rate);
  if (progress.fraction) {
    const double share = std::clamp(*progress.fraction, 1e-9, 1.0);
    const auto filled = static_cast<int>(share * width);
    const std::int64_t left = std::llround(seconds * (1 - share) / share);
    line = fmt::format("[{}{}] {}%  {}  {}:{}{} left", std::string(filled, '#'),
                       std::string(width - filled, '-'), static_cast<int>(share * 100), rate,
                       left / 60, left % 60 < 10 ? "0" : "", left % 60);
  }
  print_aside(fmt::format("\r{}\x1b[K", line));
  drawn_ = true;
  last_drawn_ = now;
}

void ProgressBar::clear() noexcept {
  if (std::exchange(drawn_, false)) print_aside("\r\x1b[K");
}

}  // namespace perch::cli
