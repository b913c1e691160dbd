#include "device/host_watch/areas.hpp"

#include <unistd.h>

#include <utility>

namespace warpcheck::device {

using detect::ByteRange;

Areas::Claims::~Claims() {
  for (const auto& [area, bytes, claim] : claims_) {
    area->guards.add(bytes, claim, -1);
    areas_.changed_.insert(area);
  }
}

void Areas::Claims::add(ByteRange bytes, PageGuards::Claim claim) {
  for (AreaPtr area = areas_.find(bytes); area != nullptr; area = areas_.find(bytes)) {
    area->guards.add(bytes, claim, 1);
    areas_.changed_.insert(area);
    claims_.emplace_back(area, bytes, claim);
    bytes.begin = area->guards.pages().end;
  }
}

// Borrowed memory shares its first and last pages with other data, such as the heap's own, so those are left.
AreaPtr Areas::add(const machine::Allocation& allocation) {
  const machine::Region& region = allocation.region;
  const uint64_t page = getpagesize();
  const ByteRange bytes{region.address, region.address + region.size};
  const bool is_borrowed = allocation.kind == machine::MemoryKind::registered;
  const ByteRange pages = is_borrowed
                              ? ByteRange{machine::round_up(bytes.begin, page), bytes.end / page * page}
                              : bytes.widened_to(page);
  const size_t slot = std::ranges::find(borrowed_, nullptr) - borrowed_.begin();
  const bool can_watch = is_borrowed ? allocation.grants == nullptr && slot < borrowed_pages_.size()
                                     : reinterpret_cast<uint64_t>(region.data) != region.address;
  if (pages.empty() || !can_watch) return nullptr;
  // Memory may be registered again while a running kernel keeps its old allocation alive.
  while (const AreaPtr stale = find(pages)) remove(stale);

  const auto area = std::make_shared<Area>(&allocation, PageGuards(pages), is_borrowed);
  by_end_[pages.end] = area;
  if (is_borrowed) {
    borrowed_.resize(std::max(borrowed_.size(), slot + 1));
    borrowed_[slot] = area;
    borrowed_pages_[slot][0] = pages.begin;
    borrowed_pages_[slot][1] = pages.end;
    borrowed_slots_ = borrowed_.size();
  }
  // Kernels often reach managed memory through pointers that are stored in it.
  if (allocation.kind == machine::MemoryKind::managed) note_reached(area, 0);
  return area;
}

void Areas::remove(const AreaPtr& area) {
  if (std::exchange(area->allocation, nullptr) == nullptr) return;
  by_end_.erase(area->guards.pages().end);
  if (!area->is_borrowed) return;
  area->guards.apply(PageGuards::Policy::open);
  const size_t slot = std::ranges::find(borrowed_, area) - borrowed_.begin();
  borrowed_[slot] = nullptr;
  borrowed_pages_[slot][1] = 0;
}

void Areas::abandon() {
  while (!by_end_.empty()) {
    const AreaPtr area = by_end_.begin()->second;
    area->guards.apply(PageGuards::Policy::open);
    remove(area);
  }
}

AreaPtr Areas::find(ByteRange bytes) const {
  const auto next = by_end_.upper_bound(bytes.begin);
  return next != by_end_.end() && !bytes.within(next->second->guards.pages()).empty() ? next->second
                                                                                      : nullptr;
}

void Areas::note_reached(const AreaPtr& area, uint64_t time) {
  if (area == nullptr || area->reached_at) return;
  area->reached_at = time;
  changed_.insert(area);
}

void Areas::set_busy(bool is_busy) {
  if (std::exchange(is_busy_, is_busy) != is_busy) {
    for (const auto& [end, area] : by_end_) changed_.insert(area);
  }
  if (is_busy || !std::exchange(is_lent_, false)) return;
  for (const AreaPtr& area : borrowed_) {
    if (area != nullptr) changed_.insert(area);
  }
}

void Areas::lend_to_device() {
  if (std::exchange(is_lent_, true)) return;
  for (const AreaPtr& area : borrowed_) {
    if (area != nullptr) area->guards.apply(PageGuards::Policy::open);
  }
  ++times_changed_;
}

PageGuards::Policy Areas::policy_for(const Area& area) const {
  using Policy = PageGuards::Policy;
  if (area.is_borrowed) return is_lent_ || area.allocation->is_freed ? Policy::open : Policy::ended;
  if (!is_busy_) return Policy::ended;
  return area.reached_at ? Policy::closed : Policy::claimed;
}

void Areas::apply() {
  for (const AreaPtr& area : std::exchange(changed_, {})) {
    if (area->allocation != nullptr && area->guards.apply(policy_for(*area))) ++times_changed_;
  }
}

bool Areas::may_be_borrowed(ByteRange bytes) const {
  return std::any_of(borrowed_pages_.begin(), borrowed_pages_.begin() + borrowed_slots_,
                     [&](const auto& pages) { return !bytes.within({pages[0], pages[1]}).empty(); });
}

}  // namespace warpcheck::device
