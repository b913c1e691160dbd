#include "device/execution/runner.hpp"

#include <cassert>
#include <cstring>

#include "device/execution/family.hpp"
#include "device/execution/host_memory.hpp"
#include "device/execution/progress.hpp"
#include "device/execution/transfers.hpp"
#include "device/host_watch/host_watch.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::device {

using machine::Failure;
using report::Counter;

void Runner::expect(const Operation& operation) {
  if (std::holds_alternative<KernelWork>(operation.work.what)) journal_.add(Counter::unfinished_launches);
}

Runner::Outcome Runner::advance(Lock& lock, Operation& operation, WallClock::duration slice) {
  mind_memory();
  if (!std::holds_alternative<std::monostate>(operation.work.what)) host_watch_.before_step();
  if (failure_on(operation.device) != Failure::none && !operation.launch) {
    retire(operation);
  } else if (std::holds_alternative<KernelWork>(operation.work.what)) {
    return advance_kernel(lock, operation, slice);
  } else if (std::holds_alternative<WaitWork>(operation.work.what)) {
    if (!waits_.try_to_end(operation)) return Outcome::stalled;
    retire(operation);
  } else {
    retire(operation, transfer(operation.work, machine_.memory, checker_), nullptr);
  }
  return Outcome::ended;
}

void Runner::mind_memory() {
  const auto now = WallClock::now();
  if (now - memory_minded_at_ < std::chrono::milliseconds(10)) return;
  memory_minded_at_ = now;
  refuse_if_memory_is_short();
}

void Runner::start_kernel(Operation& operation, KernelWork& work) {
  work.config.launched_at = operation.work.issued_at;
  if (work.is_cooperative) {
    // Cooperative groups expect the workspace's size, and then a barrier's word.
    constexpr std::array<uint32_t, 2> kWorkspace{8, 0};
    const machine::Allocation* workspace = machine_.memory.allocate(
        {.kind = machine::MemoryKind::variable, .size = sizeof kWorkspace, .device = operation.device});
    if (workspace == nullptr) throw std::bad_alloc();
    std::memcpy(workspace->region.data, &kWorkspace, sizeof kWorkspace);
    work.config.grid_workspace = operation.workspace = workspace->region.address;
  }
  if (checker_.stream_races) checker_.stream_races->release_records(timelines_.common_past());
  journal_.add(Counter::launches);
  if (!work.config.is_checked) journal_.add(Counter::unselected_launches);
  operation.launch = std::make_unique<machine::Launch>(machine_, *work.kernel, std::move(work.config));
  ++kernels_in_flight_;
  host_watch_.note_started(operation);
  waits_.note_started(operation);
}

Runner::Outcome Runner::advance_kernel(Lock& lock, Operation& operation, WallClock::duration slice) {
  using Progress = machine::Launch::Progress;
  if (!operation.launch) start_kernel(operation, std::get<KernelWork>(operation.work.what));
  machine::Launch& launch = *operation.launch;
  if (failure_on(operation.device) != Failure::none) launch.fail(failure_on(operation.device));
  const auto start = WallClock::now();
  lock.unlock();
  const Progress progress = launch.advance(start + slice);
  lock.lock();
  operation.time_run += WallClock::now() - start;
  if (settings_.counts_executions) count_instructions(launch.kernel());
  if (settings_.shows_progress) show_progress(launch, operation.time_run, progress == Progress::finished);
  if (progress == Progress::finished) return end_kernel(operation) ? Outcome::ended : Outcome::paused;
  if (settings_.timeout_seconds > 0 &&
      operation.time_run > std::chrono::duration<double>(settings_.timeout_seconds)) {
    give_up(operation, Failure::timeout);
    return Outcome::ended;
  }
  machine_.memory.trim();
  if (progress == Progress::paused) return Outcome::paused;
  return launch.has_moved() ? Outcome::stalled_after_moving : Outcome::stalled;
}

// After each slice, so that the count is right however the process ends.
void Runner::count_instructions(const machine::Kernel& kernel) {
  uint64_t total = 0;
  for (const machine::Code& code : kernel.codes()) {
    for (const auto& counter : code.counters) total += counter.entered * (counter.end - counter.begin);
  }
  journal_.add(Counter::thread_instructions,
               static_cast<int64_t>(total - std::exchange(instructions_counted_[&kernel], total)));
}

void Runner::give_up(Operation& operation, Failure failure) {
  if (!operation.launch) {
    waits_.report_deadlock(operation);
    failure_on(operation.device) = failure;
    return retire(operation);
  }
  machine::Launch& launch = *operation.launch;
  const uint64_t blocks_started = launch.blocks_started();
  const bool had_failed = launch.failure() != Failure::none;
  if (!launch.give_up(failure) && !had_failed) checker_.failures.report_timeout(launch, blocks_started);
  end_kernel(operation);
}

void Runner::check_early_start(Operation& operation) {
  constexpr size_t kMostOverlapped = 8;
  const machine::Launch& launch = *operation.launch;
  operation.overlappable = {operation.position.epoch};
  if (!operation.ahead || !checker_.early_accesses || !checker_.stream_races) return;
  const std::vector<detect::StreamEpoch>& overlapped = operation.ahead->overlappable;
  checker_.stream_races->check_early_part({.stream = operation.stream,
                                           .kernel = &launch.kernel(),
                                           .issued_at = operation.work.issued_at,
                                           .footprint = checker_.early_accesses->footprint_of(launch),
                                           .is_early_part = true},
                                          overlapped);
  if (!checker_.early_accesses->holds_back_successor(launch))
    std::copy_n(overlapped.begin(), std::min(overlapped.size(), kMostOverlapped - 1),
                std::back_inserter(operation.overlappable));
}

bool Runner::start_descendant(Operation& operation) {
  machine::Launch& ended = *operation.launch;
  const machine::DeviceRuntime* runtime = ended.device_runtime();
  if (!operation.family && (runtime == nullptr || runtime->work.empty())) return false;
  if (!operation.family) operation.family = std::make_shared<Family>(machine_, checker_, settings_.is_strict);
  operation.family->note_ended(ended);
  std::unique_ptr<machine::Launch> next =
      ended.failure() == Failure::none ? operation.family->start_next() : nullptr;
  if (next == nullptr) return false;
  journal_.add(Counter::launches);
  if (!next->config().is_checked) journal_.add(Counter::unselected_launches);
  operation.launch = std::move(next);
  host_watch_.note_started(operation);
  return true;
}

bool Runner::end_kernel(Operation& operation) {
  assert(kernels_in_flight_ > 0);
  const machine::Launch& launch = *operation.launch;
  const Failure failure = launch.failure();
  if (failure == Failure::unsupported && !loader::can_survive_refusal()) loader::exit_unchecked();
  // A GPU would have gone on with these.
  if (failure == Failure::timeout || failure == Failure::runaway) journal_.add(Counter::launches_cut_short);
  if (failure_on(operation.device) == Failure::none) failure_on(operation.device) = failure;
  if (!operation.family) check_early_start(operation);
  if (start_descendant(operation)) return false;
  const std::shared_ptr<Family> family = std::exchange(operation.family, nullptr);
  auto records = checker_.data_races && !family ? checker_.data_races->records_of(launch) : nullptr;
  if (operation.workspace != 0) machine_.memory.free(*machine_.memory.find(operation.workspace), {});
  operation.launch.reset();
  --kernels_in_flight_;
  retire(operation, family ? family->take_footprint() : detect::Footprint(), std::move(records));
  return true;
}

void Runner::retire(Operation& operation, detect::Footprint footprint,
                    std::shared_ptr<const detect::LaunchRecords> records) {
  assert(!operation.ended_at && !operation.launch);
  const auto* kernel = std::get_if<KernelWork>(&operation.work.what);
  const auto* copy = std::get_if<CopyWork>(&operation.work.what);
  operation.ahead.reset();
  timelines_.note_ended(operation);
  waits_.note_ended(operation);
  if (checker_.stream_races) {
    detect::StreamOperation touched{
        .position = operation.position,
        .stream = operation.stream,
        .call = operation.work.call,
        .kernel = kernel != nullptr ? kernel->kernel : nullptr,
        .issued_at = std::move(operation.work.issued_at),
        .footprint = std::move(footprint),
        .records = std::move(records),
        .bytes_in_flight = copy != nullptr && copy->returns_early ? copy->extent.bytes() : 0};
    host_watch_.note_ended(operation, touched, failure_on(operation.device) != Failure::none);
    if (touched.footprint.size() != 0 || touched.records != nullptr)
      checker_.stream_races->add(std::move(touched), timelines_.common_past());
  }
  if (kernel != nullptr) journal_.add(Counter::unfinished_launches, -1);
  operation.work = {};
  operation.ended_at = WallClock::now();
  collect();
}

void Runner::collect() {
  if (kernels_in_flight_ == 0) machine_.memory.collect();
}

}  // namespace warpcheck::device
