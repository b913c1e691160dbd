// Keeps the plain reads that later readers of a word have pushed out of its records. Where threads
// synchronise one by one, any of them may be the only read that a write races with.
#pragma once

#include <deque>

#include "detect/race/record.hpp"
#include "detect/race/spin_lock.hpp"

namespace warpcheck::detect {

// A line is known by a number that its ShadowLine keeps, which is 0 until it first spills. The caller must
// have that line to itself.
class SpilledReads {
 public:
  void clear() {
    if (!lines_.empty()) lines_.clear();
    room_.store(kMostReads, std::memory_order_relaxed);
  }

  // The read is forgotten if there is no room for it.
  void add(uint16_t& line, uint32_t word, Record read) {
    if (room_.load(std::memory_order_relaxed) <= 0) return;
    if (line == 0) {
      const std::lock_guard lock(lock_);
      if (lines_.size() == kMostLines) return;
      lines_.emplace_back();
      line = lines_.size();
    }
    std::vector<Record>& reads = of(line, word);
    if (reads.size() == kMostReadsOfWord) return;
    reads.push_back(read);
    room_.fetch_sub(1, std::memory_order_relaxed);
  }

  std::vector<Record>& of(uint16_t line, uint32_t word) {
    const std::lock_guard lock(lock_);
    return lines_[line - 1][word];
  }

 private:
  static constexpr int kMostReads = 1 << 18;
  static constexpr size_t kMostReadsOfWord = 4096;
  static constexpr size_t kMostLines = 1024;

  std::atomic<int> room_ = kMostReads;
  SpinLock lock_;
  std::deque<std::array<std::vector<Record>, 32>> lines_;
};

}  // namespace warpcheck::detect
