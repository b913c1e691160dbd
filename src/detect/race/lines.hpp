// Where records are kept. Each 128-byte line of memory has a header, and while a launch uses the line, a
// chain of planes from that launch's pool. A plane has one record for each word.
#pragma once

#include "detect/race/record.hpp"
#include "detect/race/spin_lock.hpp"

namespace warpcheck::detect {

inline constexpr uint64_t kLineSize = 128;
inline constexpr uint32_t kWordsInLine = kLineSize / 4;

struct alignas(16) Plane {
  std::array<Record, kWordsInLine> records;
  Plane* next;
  uint64_t address;  // Of its line.
};

// All zeros is a valid header.
struct Line {
  // A word is settled for a kind of access once one more of that kind could change no verdict. That may be
  // asked without the lock, so workers that only read a line do not contend for it.
  static uint32_t tag_of(uint32_t era, uint32_t kind, bool observes) {
    return era << 4 | kind << 1 | (observes ? 1 : 0);
  }
  bool is_settled(uint32_t tag, uint32_t words) const {
    const uint64_t state = settled.load(std::memory_order_relaxed);
    return state >> 32 == tag && (state & words) == words;
  }
  void settle(uint32_t tag, uint32_t words) {
    const uint64_t state = settled.load(std::memory_order_relaxed);
    settled.store((state >> 32 == tag ? state : uint64_t{tag} << 32) | words, std::memory_order_relaxed);
  }
  void unsettle(uint32_t words) {
    settled.store(settled.load(std::memory_order_relaxed) & ~uint64_t{words}, std::memory_order_relaxed);
  }

  Plane* planes;
  std::atomic<uint64_t> settled;  // A tag, and a bit for each word.
  uint32_t era;                   // The planes are stale unless this is the pool's.
  SpinLock lock;
};

// Holds either planes or a part of a log.
struct alignas(machine::kCacheLine) Slab {
  uint32_t used_planes;
  uint32_t used_bytes;
  union {
    std::array<Plane, 60> planes;
    std::array<std::byte, sizeof planes> bytes;
  };
};

// Hands out planes in slabs, so that each worker takes its own without contention.
class PlanePool {
 public:
  // A line may always have two planes. Beyond those, a launch may have this many, and one for every two
  // lines.
  static constexpr int64_t kSparePlanes = 1 << 15;

  uint32_t era() const { return era_; }
  // Makes every plane stale.
  void restart(uint32_t era) {
    era_ = era;
    taken_ = 0;
    spare_ = kSparePlanes;
  }

  Slab& take() {
    const std::lock_guard lock(lock_);
    if (taken_ == slabs_.size()) grow();
    return *slabs_[taken_++];
  }
  std::span<Slab* const> slabs() const { return std::span(slabs_).first(taken_); }

  void earn_spares(int64_t count) { spare_.fetch_add(count, std::memory_order_relaxed); }
  bool spend_spare() {
    return spare_.load(std::memory_order_relaxed) > 0 && spare_.fetch_sub(1, std::memory_order_relaxed) > 0;
  }

 private:
  void grow() {
    constexpr size_t kMostAtOnce = 2048;
    const size_t count = std::clamp<size_t>(slabs_.size(), 1, kMostAtOnce);
    Slab* added = chunks_.emplace_back(count * sizeof(Slab), machine::ZeroedBuffer::Use::dense).data<Slab>();
    for (size_t index = 0; index < count; ++index) slabs_.push_back(added + index);
  }

  uint32_t era_ = 0;
  std::vector<machine::ZeroedBuffer> chunks_;
  alignas(machine::kCacheLine) SpinLock lock_;
  std::vector<Slab*> slabs_;
  size_t taken_ = 0;
  alignas(machine::kCacheLine) std::atomic<int64_t> spare_ = 0;
};

// One worker's share of a pool.
class PlaneSource {
 public:
  explicit PlaneSource(PlanePool& pool) : pool_(pool) {}

  uint32_t era() const { return pool_.era(); }
  void restart(uint32_t era) {
    pool_.restart(era);
    slab_ = nullptr;
    returned_.clear();
  }

  Slab& take_slab() {
    Slab& slab = returned_.empty() ? pool_.take() : *returned_.back();
    if (!returned_.empty()) returned_.pop_back();
    slab.used_planes = slab.used_bytes = 0;
    return slab;
  }
  void give_back(Slab& slab) { returned_.push_back(&slab); }

  // Gives a stale line its first plane. True if it was stale.
  bool refresh(Line& line, uint64_t address) {
    if (line.era == pool_.era()) return false;
    line.era = pool_.era();
    line.settled.store(0, std::memory_order_relaxed);
    line.planes = &vacant_plane(address);
    if (++lines_ % 64 == 0) pool_.earn_spares(32);
    return true;
  }

  // Null if the line has as many as it may.
  Plane* extend(Line& line) {
    constexpr int kMostPlanes = 24;
    int count = 1;
    Plane* last = line.planes;
    for (; last->next != nullptr; last = last->next) ++count;
    if (count == kMostPlanes || (count >= 2 && !pool_.spend_spare())) return nullptr;
    return last->next = &vacant_plane(last->address);
  }

 private:
  Plane& vacant_plane(uint64_t address) {
    if (slab_ == nullptr || slab_->used_planes == slab_->planes.size()) slab_ = &take_slab();
    Plane& plane = slab_->planes[slab_->used_planes++];
    plane.records.fill(Record(0));
    plane.next = nullptr;
    plane.address = address;
    return plane;
  }

  PlanePool& pool_;
  Slab* slab_ = nullptr;
  std::vector<Slab*> returned_;
  uint64_t lines_ = 0;
};

}  // namespace warpcheck::detect
