// How shadow memory is laid out. Each 128-byte line of the program's memory has a ShadowLine. While a launch
// uses the line, that points to a chain of planes from the launch's pool. A plane has one record for each
// word of the line, so a word has as many records as its line has planes.
#pragma once

#include "detect/race/spilled_reads.hpp"

namespace warpcheck::detect {

inline constexpr uint64_t kLineSize = 128;
inline constexpr uint32_t kWordsInLine = kLineSize / 4;

// How many lines cover `size` bytes. There is room for a partial line at each end, and for one line beyond.
inline uint64_t shadow_line_count(uint64_t size) { return size / kLineSize + 3; }

struct alignas(16) Plane {
  std::array<Record, kWordsInLine> records;
  Plane* next;
  uint64_t address;  // Of its line.
};

// All zeros is a valid state, so a fresh shadow needs no setting up.
struct ShadowLine {
  // A word is settled for a kind of access when recording another of that kind could not change any verdict.
  // `is_settled` needs no lock, so workers that only read a line do not contend for it.
  static uint32_t tag_of(uint32_t generation, uint32_t kind, bool observes) {
    return generation << 4 | kind << 1 | (observes ? 1 : 0);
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
  uint32_t generation;            // The planes are stale unless this equals the pool's.
  SpinLock lock;
  uint16_t spills;  // Its number in the pool's SpilledReads.
};

// The unit in which a pool hands out memory. It holds either planes or part of a log of reads.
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
  // Every line may have two planes. Further planes are spares, of which a launch starts with this many, and
  // earns one for every two lines that it touches.
  static constexpr int64_t kSparePlanes = 1 << 15;

  uint32_t generation() const { return generation_; }
  // Makes every plane stale at once, without visiting the lines that point to them.
  void restart(uint32_t generation) {
    assert(generation != generation_);
    generation_ = generation;
    taken_ = 0;
    spare_ = kSparePlanes;
    spills_.clear();
  }
  SpilledReads& spills() { return spills_; }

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

  uint32_t generation_ = 0;
  std::vector<machine::ZeroedBuffer> chunks_;
  alignas(machine::kCacheLine) SpinLock lock_;
  std::vector<Slab*> slabs_;
  size_t taken_ = 0;
  alignas(machine::kCacheLine) std::atomic<int64_t> spare_ = 0;
  SpilledReads spills_;
};

// One worker's share of a pool.
class PlaneSource {
 public:
  explicit PlaneSource(PlanePool& pool) : pool_(pool) {}

  uint32_t generation() const { return pool_.generation(); }
  void restart(uint32_t generation) {
    pool_.restart(generation);
    slab_ = nullptr;
    returned_.clear();
  }

  SpilledReads& spills() { return pool_.spills(); }

  Slab& take_slab() {
    Slab& slab = returned_.empty() ? pool_.take() : *returned_.back();
    if (!returned_.empty()) returned_.pop_back();
    slab.used_planes = slab.used_bytes = 0;
    return slab;
  }
  void give_back(Slab& slab) { returned_.push_back(&slab); }

  // Gives a stale line one vacant plane. Returns true if the line was stale.
  bool refresh(ShadowLine& line, uint64_t address) {
    if (line.generation == pool_.generation()) return false;
    line.generation = pool_.generation();
    line.settled.store(0, std::memory_order_relaxed);
    line.spills = 0;
    line.planes = &vacant_plane(address);
    if (++lines_touched_ % 64 == 0) pool_.earn_spares(32);
    return true;
  }

  // Adds a vacant plane to the line. Returns null if the line may have no more.
  Plane* extend(ShadowLine& line) {
    assert(line.generation == pool_.generation() && line.planes != nullptr);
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
  uint64_t lines_touched_ = 0;
};

}  // namespace warpcheck::detect
