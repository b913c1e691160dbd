// Locks are taken in order, the releases' before the lines', so that two workers cannot deadlock.
#include "detect/race/access_locks.hpp"

namespace warpcheck::detect {

void AccessLocks::lock_releases(const machine::Access& access) {
  assert(!holds_any());
  for (const int lane : machine::EachLane(access.lanes))
    locked_parts_ |= 1U << GlobalReleases::index_of(access.region->address + access.offsets[lane]);
  for (const int part : machine::EachLane(locked_parts_)) releases_->parts[part].lock.lock();
}

void AccessLocks::lock_lines(const machine::Access& access, const Shadow& shadow) {
  assert(line_count_ == 0 && "the previous access has unlocked its lines");
  const auto line_at = [&](int lane) {
    return &shadow.lines[(shadow.start + access.offsets[lane]) / kLineSize];
  };
  const auto begin = locked_lines_.begin();
  auto end = begin;
  const auto add = [&](ShadowLine* line) {
    if (end == begin || end[-1] != line) *end++ = line;
  };
  if (access.pattern != machine::Access::Pattern::scattered) {
    for (ShadowLine* line = line_at(0); line <= line_at(machine::kWarpSize - 1); ++line) *end++ = line;
  } else {
    if (access.has_contiguous_eights()) {
      for (int first = 0; first < machine::kWarpSize; first += machine::kEight) {
        for (ShadowLine* line = line_at(first); line <= line_at(first + machine::kEight - 1); ++line)
          add(line);
      }
    } else {
      for (const int lane : machine::EachLane(access.lanes)) add(line_at(lane));
    }
    if (!std::is_sorted(begin, end)) {
      std::sort(begin, end);
      end = std::unique(begin, end);
    }
  }
  line_count_ = end - begin;
  for (ShadowLine* line : std::span(begin, end)) line->lock.lock();
}

}  // namespace warpcheck::detect
