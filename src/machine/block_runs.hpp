// Hands out a grid's blocks in order, in runs. Neighbouring blocks touch neighbouring memory, so a run keeps
// workers off each other's cache lines.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>

namespace warpcheck::machine {

class BlockRuns {
 public:
  using Clock = std::chrono::steady_clock;

  // One worker's.
  struct Run {
    bool empty() const { return next == end; }

    uint64_t next = 0;
    uint64_t end = 0;
    uint64_t length = 0;
    Clock::time_point taken_at;
  };

  BlockRuns(uint64_t blocks, unsigned workers) : blocks_(blocks), workers_(workers) {}

  uint64_t handed_out() const { return std::min(next_.load(std::memory_order_relaxed), blocks_); }
  uint64_t left() const { return blocks_ - handed_out(); }

  std::optional<uint64_t> take(Run& run) {
    if (run.empty() && left() != 0) renew(run);
    return run.empty() ? std::nullopt : std::optional(run.next++);
  }

  // A block that waits may be waiting for the one before it, which must not lie deep in another's run.
  void end_long_runs() {
    if (are_long_.load(std::memory_order_relaxed)) are_long_ = false;
  }

 private:
  static constexpr std::chrono::milliseconds kTimeOfRun{2};

  // Runs grow until they take their time, and shrink at the end of the grid so that workers finish together.
  void renew(Run& run) {
    const Clock::time_point now = Clock::now();
    const uint64_t wanted = now - run.taken_at < kTimeOfRun ? run.length * 2 : run.length / 2;
    const uint64_t most = are_long_.load(std::memory_order_relaxed) ? left() / workers_ / 2 : 1;
    run.length = std::max<uint64_t>(std::min(wanted, most), 1);
    run.taken_at = now;
    run.next = std::min(next_.fetch_add(run.length, std::memory_order_relaxed), blocks_);
    run.end = std::min(run.next + run.length, blocks_);
  }

  const uint64_t blocks_;
  const unsigned workers_;
  std::atomic<bool> are_long_ = true;
  std::atomic<uint64_t> next_ = 0;
};

}  // namespace warpcheck::machine
