// Hands out a grid's blocks in order, in batches of neighbours. Neighbouring blocks touch neighbouring
// memory, so batches keep workers off each other's cache lines.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>

namespace warpcheck::machine {

class BlockBatches {
 public:
  using Clock = std::chrono::steady_clock;

  // The blocks that one worker has taken and not yet started.
  struct Batch {
    bool empty() const { return next == end; }

    uint64_t next = 0;
    uint64_t end = 0;
    uint64_t length = 0;
    Clock::time_point taken_at;
  };

  BlockBatches(uint64_t blocks, unsigned workers) : blocks_(blocks), workers_(workers) {}

  uint64_t handed_out() const { return std::min(next_.load(std::memory_order_relaxed), blocks_); }
  uint64_t left() const { return blocks_ - handed_out(); }

  std::optional<uint64_t> take(Batch& batch) {
    if (batch.empty() && left() != 0) renew(batch);
    return batch.empty() ? std::nullopt : std::optional(batch.next++);
  }

  // Makes every later batch a single block. A block that waits may be waiting for the one before it, which
  // would start late if it lay deep in another worker's batch.
  void end_long_batches() {
    if (are_long_.load(std::memory_order_relaxed)) are_long_ = false;
  }

 private:
  static constexpr std::chrono::milliseconds kTimeOfBatch{2};

  // Batches grow until each takes about kTimeOfBatch. They shrink near the end of the grid, so that the
  // workers finish together.
  void renew(Batch& batch) {
    const Clock::time_point now = Clock::now();
    const uint64_t wanted = now - batch.taken_at < kTimeOfBatch ? batch.length * 2 : batch.length / 2;
    const uint64_t most = are_long_.load(std::memory_order_relaxed) ? left() / workers_ / 2 : 1;
    batch.length = std::max<uint64_t>(std::min(wanted, most), 1);
    batch.taken_at = now;
    batch.next = std::min(next_.fetch_add(batch.length, std::memory_order_relaxed), blocks_);
    batch.end = std::min(batch.next + batch.length, blocks_);
  }

  const uint64_t blocks_;
  const unsigned workers_;
  std::atomic<bool> are_long_ = true;
  std::atomic<uint64_t> next_ = 0;
};

}  // namespace warpcheck::machine
