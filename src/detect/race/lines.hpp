// How shadow memory is laid out. Each 128-byte line of the program's memory has a ShadowLine. While a launch
// uses the line, that points to a chain of planes from the launch's pool. A plane has one record for each
// word of the line, so a word has as many records as its line has planes. A line may start with a sketch
// instead, until that can no longer stand for its records.
#pragma once

#include "detect/race/sketch.hpp"
#include "detect/race/spilled_reads.hpp"

namespace warpcheck::detect {

inline constexpr uint64_t kLineSize = 128;
inline constexpr uint32_t kWordsInLine = kLineSize / 4;

// How many lines cover `size` bytes. There is room for a partial line at each end, and for one line beyond.
inline uint64_t shadow_line_count(uint64_t size) { return size / kLineSize + 3; }

// Takes a bit for each byte, and gives one for each word that has some of them.
inline uint32_t words_with(uint32_t bytes) {
  uint32_t words = (bytes | bytes >> 1 | bytes >> 2 | bytes >> 3) & 0x11111111;
  words = (words | words >> 3) & 0x03030303;
  words = (words | words >> 6) & 0x000F000F;
  return (words | words >> 12) & 0xFF;
}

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
  static constexpr uint32_t kNeverSettled = 0;  // No generation is 0.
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

  union {
    Plane* planes;
    Sketch* sketch;
  };
  std::atomic<uint64_t> settled;  // A tag, and a bit for each word.
  uint32_t generation;            // The planes are stale unless this equals the pool's.
  SpinLock lock;
  bool is_sketched;
  uint16_t spills;  // Its number in the pool's SpilledReads.
};

// The unit in which a pool hands out memory. It holds planes, sketches or part of a log of reads.
struct alignas(machine::kCacheLine) Slab {
  uint32_t used_planes;
  uint32_t used_sketches;
  uint32_t used_bytes;
  union {
    std::array<Plane, 60> planes;
    std::array<Sketch, sizeof planes / sizeof(Sketch)> sketches;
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
    slab_ = slab_of_sketches_ = nullptr;
    returned_.clear();
  }

  SpilledReads& spills() { return pool_.spills(); }

  [[gnu::noinline]] Slab& take_slab() {
    Slab& slab = returned_.empty() ? pool_.take() : *returned_.back();
    if (!returned_.empty()) returned_.pop_back();
    slab.used_planes = slab.used_sketches = slab.used_bytes = 0;
    return slab;
  }
  void give_back(Slab& slab) { returned_.push_back(&slab); }

  bool is_stale(const ShadowLine& line) const { return line.generation != pool_.generation(); }

  // Gives a stale line a sketch of one span.
  void start_sketch(ShadowLine& line, uint64_t address, Span span, uint32_t words) {
    if (slab_of_sketches_ == nullptr ||
        slab_of_sketches_->used_sketches == slab_of_sketches_->sketches.size())
      slab_of_sketches_ = &take_slab();
    Sketch& sketch = slab_of_sketches_->sketches[slab_of_sketches_->used_sketches++];
    sketch.spans.fill(span);
    sketch.words = {words};
    sketch.address = address;
    refresh(line, true);
    line.sketch = &sketch;
  }

  // Makes sure that the line has planes. Returns true if it has no records.
  bool give_planes(ShadowLine& line, uint64_t address) {
    if (!is_stale(line)) {
      if (line.is_sketched) fill_in(line);
      return false;
    }
    refresh(line, false);
    line.planes = &vacant_plane(address);
    return true;
  }

  // Adds a vacant plane to the line. Returns null if the line may have no more.
  Plane* extend(ShadowLine& line) {
    assert(!is_stale(line) && !line.is_sketched);
    constexpr int kMostPlanes = 24;
    int count = 1;
    Plane* last = line.planes;
    for (; last->next != nullptr; last = last->next) ++count;
    if (count == kMostPlanes || (count >= 2 && !pool_.spend_spare())) return nullptr;
    return last->next = &vacant_plane(last->address);
  }

 private:
  void refresh(ShadowLine& line, bool is_sketched) {
    line.generation = pool_.generation();
    line.settled.store(0, std::memory_order_relaxed);
    line.spills = 0;
    line.is_sketched = is_sketched;
    if (++lines_touched_ % 64 == 0) pool_.earn_spares(32);
  }

  // Moves the records that the line's sketch stands for to planes.
  [[gnu::noinline]] void fill_in(ShadowLine& line) {
    Sketch& sketch = *line.sketch;
    line.is_sketched = false;
    line.planes = &vacant_plane(sketch.address);
    uint32_t taken = 0;
    for (size_t index = 0; index < Sketch::kSpans; ++index) {
      const uint32_t words = std::exchange(sketch.words[index], 0);
      if ((words & taken) != 0 && line.planes->next == nullptr) extend(line);
      for (const int word : machine::EachLane(words))
        (machine::has_lane(taken, word) ? line.planes->next : line.planes)->records[word] =
            sketch.spans[index].record_at(word);
      taken |= words;
    }
  }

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
  Slab* slab_of_sketches_ = nullptr;
  std::vector<Slab*> returned_;
  uint64_t lines_touched_ = 0;
};

}  // namespace warpcheck::detect
