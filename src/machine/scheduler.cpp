#include "machine/scheduler.hpp"

#include <algorithm>
#include <cfenv>

namespace warpcheck::machine {
namespace {

using namespace std::chrono_literals;

// Waking other threads costs more than a shorter launch does. They are woken sooner if the first blocks show
// that the launch will be long.
constexpr auto kTimeAlone = 100us;
constexpr auto kLongLaunch = 5ms;
// After an assertion or a trap the other threads go on for this long, so that all that fail are counted.
constexpr auto kTimeAfterFailure = 1s;
// A seed permutes blocks only within groups this small, since kernels may wait for lower-numbered blocks.
constexpr uint64_t kShuffledGroup = 8;

// The program may have set another rounding mode, or flushing to zero.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

uint64_t clusters_to_run(const LaunchConfig& config) {
  return config.sampled_clusters.empty() ? config.grid.count() / config.cluster.count()
                                         : config.sampled_clusters.size();
}

// An odd seed gives the opposite order to the even one below it. Only as many blocks are reversed at a time
// as the device is sure to hold, so that one which waits for a lower-numbered block does not keep that from
// starting.
uint64_t cluster_in_turn(const Launch& launch, uint64_t turn) {
  if (!launch.config().sampled_clusters.empty()) return launch.config().sampled_clusters[turn];
  const uint64_t seed = launch.machine().seed;
  const uint64_t count = launch.config().grid.count() / launch.config().cluster.count();
  if (seed % 2 != 0) {
    const uint64_t resident = launch.config().most_resident_blocks / launch.config().cluster.count();
    const uint64_t window = count <= resident ? count : std::max<uint64_t>(resident / 2, 1);
    const uint64_t first = turn / window * window;
    turn = std::min(first + window, count) - 1 - (turn - first);
  }
  if (seed < 2 || (turn | (kShuffledGroup - 1)) >= count) return turn;
  return turn ^ (mix(mix(seed / 2, turn / kShuffledGroup), 0) >> 40) % kShuffledGroup;
}

bool lets_others_go_on(Failure failure) { return failure == Failure::assertion || failure == Failure::trap; }

}  // namespace

Scheduler::Scheduler(Launch& launch)
    : launch_(launch),
      cluster_size_(launch.config().cluster.count()),
      batches_(clusters_to_run(launch.config()), launch.machine().pool.workers()) {
  workers_.push_back(std::make_unique<Worker>(changes_));
}

Launch::Progress Scheduler::advance(Launch::Clock::time_point pause_at) {
  started_at_ = Launch::Clock::now();
  pause_at_ = std::max(pause_at, started_at_ + least_slice_);
  must_stop_ = is_stalled_ = has_recruited_ = false;
  changes_at_start_ = ++changes_;
  if (workers_.size() > 1) recruit();
  work(*workers_[0]);
  if (has_recruited_) launch_.machine().pool.wait();
  if (error_) std::rethrow_exception(error_);

  const bool is_done = batches_.left() == 0 && std::ranges::all_of(workers_, [](const auto& worker) {
                         return worker->resident.empty() && worker->batch.empty();
                       });
  if (is_done || is_abandoned_) return Launch::Progress::finished;
  if (is_stalled_) return Launch::Progress::stalled;
  // The proof of a stall starts afresh in each slice, so one that was cut short gets twice as long.
  const bool was_proving = !has_moved() && std::ranges::all_of(workers_, [](const auto& worker) {
    return worker->watch.suspects_a_stall();
  });
  least_slice_ = was_proving ? 2 * (Launch::Clock::now() - started_at_) : 0s;
  return Launch::Progress::paused;
}

void Scheduler::recruit() {
  has_recruited_ = true;
  while (workers_.size() < std::min<uint64_t>(launch_.machine().pool.workers(), batches_.left() + 1)) {
    workers_.push_back(std::make_unique<Worker>(changes_));
  }
  if (workers_.size() == 1) return;
  launch_.machine().pool.start(workers_.size(), [this](unsigned number) { work(*workers_[number]); });
}

void Scheduler::work(Worker& worker) {
  try {
    const DefaultFloatEnvironment environment;
    for (const auto& block : worker.resident) block->forget_objects();
    for (const auto& block : worker.spare) block->forget_objects();
    run_rounds(worker);
    worker.pending.flush();
  } catch (...) {
    const std::lock_guard lock(error_mutex_);
    error_ = std::current_exception();
    must_stop_ = true;
  }
}

void Scheduler::run_rounds(Worker& worker) {
  while (!must_stop_.load(std::memory_order_relaxed)) {
    if (worker.resident.empty() && !admit(worker, 1)) {
      worker.pending.flush();
      // Freed by another thread, their memory would mingle with that thread's in the next launch.
      worker.spare.clear();
      return worker.watch.retire();
    }
    const Round round = run_round(worker);
    const bool all_wait = !round.any_finished && !round.any_busy;
    if (!round.any_finished) worker.pending.flush();
    if (all_wait) batches_.end_long_batches();
    if (const Failure failure = launch_.failure(); failure != Failure::none) {
      if (!lets_others_go_on(failure) || all_wait) must_stop_ = is_abandoned_ = true;
    }
    if (!round.any_finished && !(all_wait && admit(worker, worker.resident.size()))) {
      worker.watch.review(worker.resident);
      if (are_all_stalled()) must_stop_ = is_stalled_ = true;
      if (all_wait && workers_.size() > 1) std::this_thread::yield();
    }
    // The first worker may run out of blocks before the others do.
    if (&worker == workers_[0].get()) {
      mind_the_clock();
    } else if (!round.any_finished && Launch::Clock::now() >= pause_at_) {
      must_stop_ = true;
    }
  }
}

void Scheduler::mind_the_clock() {
  const auto now = Launch::Clock::now();
  if (now >= pause_at_) must_stop_ = true;
  const std::chrono::duration<double> so_far = now - started_at_;
  if (!has_recruited_ &&
      (so_far > kTimeAlone || so_far * batches_.left() > kLongLaunch * batches_.handed_out()))
    recruit();
  if (launch_.failure() == Failure::none) return;
  failed_at_ = failed_at_.value_or(now);
  if (now - *failed_at_ > kTimeAfterFailure) must_stop_ = is_abandoned_ = true;
}

Scheduler::Round Scheduler::run_round(Worker& worker) {
  Round round;
  const size_t before = worker.resident.size();
  for (size_t index = 0; index < worker.resident.size();) {
    const Block* block = worker.resident[index].get();
    const Block::Status status = worker.resident[index]->advance();
    round.any_busy = round.any_busy || status == Block::Status::busy;
    if (status == Block::Status::busy || status == Block::Status::spinning) {
      ++index;
      continue;
    }
    if (status == Block::Status::stuck && launch_.failure() == Failure::none) {
      launch_.fail(Failure::deadlock);
      launch_.notify(&Observer::on_hang, std::span(&block, 1), Failure::deadlock);
    }
    round.any_finished = true;
    worker.watch.reset(worker.resident);
    if (status == Block::Status::finished) worker.spare.push_back(std::move(worker.resident[index]));
    worker.resident.erase(worker.resident.begin() + static_cast<ptrdiff_t>(index));
  }
  if (before > 1) extra_resident_ -= before - std::max<size_t>(worker.resident.size(), 1);
  return round;
}

bool Scheduler::admit(Worker& worker, uint64_t count) {
  uint64_t admitted = 0;
  for (; admitted < count; admitted += cluster_size_) {
    const bool is_extra = !worker.resident.empty();
    if (is_extra && extra_resident_ + cluster_size_ >= launch_.config().most_resident_blocks) break;
    const std::optional<uint64_t> taken = batches_.take(worker.batch);
    if (!taken) break;
    const uint64_t first = cluster_in_turn(launch_, *taken) * cluster_size_;
    if (is_extra || cluster_size_ > 1) extra_resident_ += cluster_size_ - (is_extra ? 0 : 1);
    worker.watch.reset(worker.resident);
    const bool needs_cluster = cluster_size_ > 1 || launch_.kernel().abilities().has_cluster_barrier;
    const std::shared_ptr<Cluster> cluster = needs_cluster ? std::make_shared<Cluster>() : nullptr;
    for (uint64_t index = first; index < first + cluster_size_; ++index) {
      if (worker.spare.empty()) worker.spare.push_back(std::make_unique<Block>(launch_, worker.pending));
      worker.resident.push_back(std::move(worker.spare.back()));
      worker.spare.pop_back();
      worker.resident.back()->start(index, cluster);
    }
    // An odd seed also reverses the turns within a cluster.
    if (launch_.machine().seed % 2 != 0)
      std::reverse(worker.resident.end() - static_cast<ptrdiff_t>(cluster_size_), worker.resident.end());
  }
  return admitted != 0;
}

bool Scheduler::are_all_stalled() const {
  const uint64_t changes = changes_;
  return std::ranges::all_of(workers_,
                             [&](const auto& worker) { return worker->watch.is_stalled(changes); }) &&
         changes == changes_;
}

std::vector<const Block*> Scheduler::resident_blocks() const {
  std::vector<const Block*> blocks;
  for (const auto& worker : workers_) {
    for (const auto& block : worker->resident) blocks.push_back(block.get());
  }
  std::ranges::sort(blocks, {}, &Block::linear_index);
  return blocks;
}

bool Scheduler::waits_on_host() const {
  return std::ranges::any_of(workers_, [](const auto& worker) { return worker->watch.reads_host_memory(); });
}

}  // namespace warpcheck::machine
