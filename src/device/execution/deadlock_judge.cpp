#include "device/execution/deadlock_judge.hpp"

#include <filesystem>

namespace warpcheck::device {
namespace {

// How long a stalled kernel is given while some host thread could still come to its help.
constexpr std::chrono::seconds kPatience(20);

size_t program_thread_count() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) -
         machine::quiet_threads_started();
}

}  // namespace

bool DeadlockJudge::finds_deadlock(Situation situation) {
  // The host may have written just before it began to wait, so the kernels get one more try.
  const bool has_retried = stalled_since_.has_value();
  stalled_since_ = stalled_since_.value_or(WallClock::now());
  const auto waited = WallClock::now() - *stalled_since_;
  if (timeout_.count() > 0 && waited > timeout_) return true;
  if (situation.has_callbacks) return false;
  return waited > kPatience || (has_retried && situation.waiting_threads != 0 &&
                                program_thread_count() <= situation.waiting_threads);
}

}  // namespace warpcheck::device
