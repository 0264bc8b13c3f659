#include "cli/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cli/messages.hpp"

namespace voxreg::cli {

ProgressBar::ProgressBar(std::string label, std::size_t total, std::FILE* stream)
    : label_(std::move(label)),
      total_(total),
      stream_(stream),
      visible_(::isatty(::fileno(stream)) != 0) {
  draw();
}

void ProgressBar::advance(std::size_t steps) {
  done_ = std::min(done_ + steps, total_);
  const auto waited = std::chrono::steady_clock::now() - last_drawn_;
  if (done_ == total_ || waited >= std::chrono::milliseconds(100)) draw();
}

void ProgressBar::warn(const std::string& message) {
  if (visible_) std::fputs("\r\033[K", stream_);
  cli::warn(message);
  draw();
}

void ProgressBar::finish() {
  if (!std::exchange(visible_, false)) return;
  std::fputs("\r\033[K", stream_);
  std::fflush(stream_);
}

void ProgressBar::draw() {
  if (!visible_) return;
  constexpr std::size_t kWidth = 30;
  std::string bar(total_ == 0 ? kWidth : kWidth * done_ / total_, '#');
  bar.resize(kWidth, '.');
  std::fprintf(stream_, "\r%s [%s] %zu/%zu", label_.c_str(), bar.c_str(), done_, total_);
  std::fflush(stream_);
  last_drawn_ = std::chrono::steady_clock::now();
}

}  // namespace voxreg::cli
