// The locks that a worker holds from before an access to global memory until after it, when other workers
// run the same launch.
#pragma once

#include "detect/race/access_check.hpp"
#include "detect/race/global_releases.hpp"

namespace warpcheck::detect {

class AccessLocks {
 public:
  explicit AccessLocks(GlobalReleases* releases) : releases_(releases) {}

  // These lock every part of the releases, and every shadow line, that the access touches.
  void lock_releases(const machine::Access& access);
  void lock_lines(const machine::Access& access, const Shadow& shadow);

  bool holds_any() const { return (line_count_ | locked_parts_) != 0; }
  void unlock_all() {
    for (ShadowLine* line : std::span(locked_lines_).first(std::exchange(line_count_, 0)))
      line->lock.unlock();
    for (const int part : machine::EachLane(std::exchange(locked_parts_, 0)))
      releases_->parts[part].lock.unlock();
  }

 private:
  GlobalReleases* releases_;
  uint32_t locked_parts_ = 0;  // A bit for each.
  uint32_t line_count_ = 0;
  machine::PerLane<ShadowLine*> locked_lines_{};
};

}  // namespace warpcheck::detect
