// Deals a launch's blocks to workers. A worker runs one block at a time. It starts more only while all of its
// blocks are waiting, and never more than a GPU would hold. The blocks of a cluster are dealt and
// started together.
#pragma once

#include "machine/block_batches.hpp"
#include "machine/stall_watch.hpp"

namespace warpcheck::machine {

class Scheduler {
 public:
  explicit Scheduler(Launch& launch);

  Launch::Progress advance(Launch::Clock::time_point pause_at);
  // In order of index.
  std::vector<const Block*> resident_blocks() const;
  bool waits_on_host() const;
  uint64_t blocks_started() const { return batches_.handed_out() * cluster_size_; }
  bool has_moved() const { return changes_ != changes_at_start_; }

 private:
  struct alignas(kCacheLine) Worker {
    explicit Worker(StallWatch::Changes& changes) : watch(changes) {}

    std::vector<std::unique_ptr<Block>> resident;
    std::vector<std::unique_ptr<Block>> spare;
    BlockBatches::Batch batch;
    PendingUpdates pending;
    StallWatch watch;
  };

  struct Round {
    bool any_finished = false;
    bool any_busy = false;
  };

  void work(Worker& worker);
  void run_rounds(Worker& worker);
  Round run_round(Worker& worker);
  bool admit(Worker& worker, uint64_t count);
  void mind_the_clock();
  void recruit();
  bool are_all_stalled() const;

  Launch& launch_;
  const uint64_t cluster_size_;
  StallWatch::Changes changes_ = 0;
  uint64_t changes_at_start_ = 0;
  std::vector<std::unique_ptr<Worker>> workers_;
  Launch::Clock::time_point started_at_;
  Launch::Clock::time_point pause_at_;
  Launch::Clock::duration least_slice_{};
  std::optional<Launch::Clock::time_point> failed_at_;
  bool has_recruited_ = false;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::atomic<bool> must_stop_ = false;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_stalled_ = false;
  // How many blocks are resident beyond one for each worker.
  std::atomic<uint64_t> extra_resident_ = 0;
  alignas(kCacheLine) BlockBatches batches_;
};

}  // namespace warpcheck::machine
