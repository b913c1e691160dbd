#include "detect/race/access_locks.hpp"

namespace warpcheck::detect {

// The lines are locked in order of address, so that two workers cannot deadlock.
void AccessLocks::lock_lines(const machine::Access& access, const Shadow& shadow) {
  assert(locked_lines_.empty() && "the previous access has unlocked its lines");
  const auto line_at = [&](int lane) {
    return &shadow.lines[(shadow.start + access.offsets[lane]) / kLineSize];
  };
  if (access.pattern != machine::Access::Pattern::scattered) {
    for (ShadowLine* line = line_at(0); line <= line_at(machine::kWarpSize - 1); ++line)
      locked_lines_.push_back(line);
  } else {
    for (const int lane : machine::EachLane(access.lanes)) {
      if (locked_lines_.empty() || locked_lines_.back() != line_at(lane))
        locked_lines_.push_back(line_at(lane));
    }
    std::ranges::sort(locked_lines_);
    locked_lines_.erase(std::ranges::unique(locked_lines_).begin(), locked_lines_.end());
  }
  for (ShadowLine* line : locked_lines_) line->lock.lock();
}

}  // namespace warpcheck::detect
