#include "cudart/executor.hpp"

#include <algorithm>
#include <filesystem>

#include "cudart/host_memory.hpp"
#include "cudart/progress.hpp"
#include "cudart/refusal.hpp"
#include "cudart/transfers.hpp"

namespace warpcheck::cudart {
namespace {

using namespace std::chrono_literals;
using machine::Failure;
using Progress = machine::Launch::Progress;

constexpr auto kSliceOfIssuer = 2ms;
constexpr auto kSlice = 20ms;
constexpr auto kTimeBeforeSharing = 200ms;
constexpr auto kTimeBetweenRetries = 500us;
// How long a stalled kernel is given while some host thread could still come to its help.
constexpr auto kPatience = 20s;

void join(detect::StreamClock& clock, const detect::StreamClock& other) {
  if (other.size() > clock.size()) clock.resize(other.size());
  for (size_t index = 0; index < other.size(); ++index) clock[index] = std::max(clock[index], other[index]);
}

size_t program_thread_count() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) -
         machine::quiet_threads_started();
}

template <class Body>
void start_service(Body body) {
  machine::start_quiet_thread([body] {
    try {
      body();
    } catch (const std::exception& error) {
      refuse(std::string("the CPU device failed: ") + error.what(), "");
    }
  }).detach();
}

}  // namespace

OperationPtr Executor::issue(Operation operation, std::span<const OperationPtr> predecessors) {
  auto issued = std::make_shared<Operation>(std::move(operation));
  place_on_timeline(*issued, predecessors);
  issued->among_unfinished = unfinished_.insert(unfinished_.end(), host_clock_);
  for (const OperationPtr& predecessor : predecessors) {
    if (predecessor == nullptr || predecessor->ended_at) continue;
    predecessor->successors.push_back(issued);
    ++issued->awaited;
  }
  if (issued->awaited == 0) make_ready(issued);
  return issued;
}

void Executor::start(Lock& lock, const Operation& last) {
  const auto is_fresh = [](const OperationPtr& operation) { return !operation->launch; };
  while (!last.ended_at && can_step() &&
         (kernels_in_flight_ == 0 || (is_fresh(ready_[0]) && ready_[0].get() == &last)))
    step(lock, kSliceOfIssuer);
  wake_background();
}

void Executor::place_on_timeline(Operation& operation, std::span<const OperationPtr> predecessors) {
  auto& [timeline, clock] = operation.position;
  clock = host_clock_;
  for (const OperationPtr& predecessor : predecessors) {
    if (predecessor != nullptr) join(clock, predecessor->position.clock);
  }
  clock.resize(timeline_ends_.size());
  while (timeline < clock.size() && clock[timeline] != timeline_ends_[timeline]) ++timeline;
  if (timeline == clock.size()) {
    clock.push_back(0);
    timeline_ends_.push_back(0);
  }
  clock[timeline] = ++timeline_ends_[timeline];
}

void Executor::note_seen(const Operation& operation) { join(host_clock_, operation.position.clock); }

void Executor::make_ready(const OperationPtr& operation) {
  if (!std::holds_alternative<HostWork>(operation->work.what)) {
    // What only marks a point goes first, so that an event has the time at which its stream got there.
    const bool is_mark = std::holds_alternative<std::monostate>(operation->work.what);
    auto place = is_mark ? ready_.begin() : ready_.end();
    while (place != ready_.begin() && (*std::prev(place))->priority > operation->priority) --place;
    ready_.insert(place, operation);
    return;
  }
  callbacks_.push_back(operation);
  if (!std::exchange(has_callback_thread_, true)) start_service([this] { serve_callbacks(); });
  has_callback_.notify_one();
}

bool Executor::can_step() const {
  return !is_stepping_ && !std::ranges::all_of(ready_, &Operation::is_stuck);
}

bool Executor::is_everything_stuck() const { return !is_stepping_ && !ready_.empty() && !can_step(); }

void Executor::step(Lock& lock, WallClock::duration slice) {
  const auto place = std::ranges::find_if_not(ready_, &Operation::is_stuck);
  const OperationPtr operation = std::move(*place);
  ready_.erase(place);
  if (failure_on(operation->device) != Failure::none && !operation->launch) return end(operation);
  is_stepping_ = true;
  if (!std::holds_alternative<KernelWork>(operation->work.what)) {
    detect::Footprint footprint = transfer(operation->work, machine_.memory, checker_);
    is_stepping_ = false;
    return end(operation, std::move(footprint));
  }
  const bool has_ended = advance_kernel(lock, *operation, slice);
  is_stepping_ = false;
  if (has_ended) return end_kernel(operation);
  ready_.insert(operation->time_run > kTimeBeforeSharing ? ready_.end() : ready_.begin(), operation);
  changed_.notify_all();
}

void Executor::start_kernel(Operation& operation, KernelWork& work) {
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
  if (checker_.stream_races) checker_.stream_races->release_records(common_past());
  operation.launch = std::make_unique<machine::Launch>(machine_, *work.kernel, std::move(work.config));
  ++kernels_in_flight_;
  report::JournalWriter::of_this_process()->count_launch();
}

bool Executor::advance_kernel(Lock& lock, Operation& operation, WallClock::duration slice) {
  if (!operation.launch) start_kernel(operation, std::get<KernelWork>(operation.work.what));
  machine::Launch& launch = *operation.launch;
  if (failure_on(operation.device) != Failure::none) launch.fail(failure_on(operation.device));
  const auto start = WallClock::now();
  lock.unlock();
  const Progress progress = launch.advance(start + slice);
  lock.lock();
  operation.time_run += WallClock::now() - start;
  show_progress(launch, operation.time_run, progress == Progress::finished);
  if (progress == Progress::finished) return true;
  if (progress == Progress::paused) refuse_if_memory_is_short();
  if (progress == Progress::paused || launch.has_moved()) unstick();
  operation.is_stuck = progress == Progress::stalled;
  const bool is_out_of_time = timeout_.count() > 0 && operation.time_run > timeout_;
  if (is_out_of_time) launch.give_up(Failure::timeout);
  return is_out_of_time;
}

void Executor::end_kernel(const OperationPtr& operation) {
  const machine::Launch& launch = *operation->launch;
  if (launch.failure() == Failure::unsupported) exit_unchecked();
  if (failure_on(operation->device) == Failure::none) failure_on(operation->device) = launch.failure();
  auto records = checker_.data_races ? checker_.data_races->records_of(launch) : nullptr;
  if (operation->workspace != 0) machine_.memory.free(*machine_.memory.find(operation->workspace), {});
  operation->launch.reset();
  --kernels_in_flight_;
  end(operation, {}, std::move(records));
}

void Executor::end(const OperationPtr& operation, detect::Footprint footprint,
                   std::shared_ptr<const detect::LaunchRecords> records) {
  Work work = std::exchange(operation->work, {});
  unfinished_.erase(operation->among_unfinished);
  if (checker_.stream_races && (footprint.size() != 0 || records != nullptr)) {
    const auto* kernel = std::get_if<KernelWork>(&work.what);
    checker_.stream_races->add(
        {operation->position, operation->stream, work.call, kernel != nullptr ? kernel->kernel : nullptr,
         std::move(work.issued_at), std::move(footprint), std::move(records)},
        common_past());
  }
  operation->ended_at = WallClock::now();
  for (const OperationPtr& successor : std::exchange(operation->successors, {})) {
    if (--successor->awaited == 0) make_ready(successor);
  }
  if (!std::holds_alternative<std::monostate>(work.what)) unstick();
  collect();
  changed_.notify_all();
}

void Executor::collect() {
  if (kernels_in_flight_ == 0) machine_.memory.collect();
}

void Executor::unstick() {
  for (size_t index = 0; index < ready_.size() && kernels_in_flight_ != 0; ++index)
    ready_[index]->is_stuck = false;
  awaited_in_vain_since_.reset();
}

// A stall is a deadlock for certain once every thread of the program is itself waiting for the device.
void Executor::retry_or_give_up(Lock& lock, bool is_host_blocked) {
  const bool has_retried = awaited_in_vain_since_.has_value();
  awaited_in_vain_since_ = awaited_in_vain_since_.value_or(WallClock::now());
  const auto waited = WallClock::now() - *awaited_in_vain_since_;
  const bool is_hopeless =
      is_host_blocked && has_retried && callbacks_.empty() && program_thread_count() <= waiters_;
  const bool is_out_of_time = timeout_.count() > 0 && waited > timeout_;
  if (is_hopeless || is_out_of_time || (waited > kPatience && callbacks_.empty())) {
    const OperationPtr operation = ready_.front();
    ready_.pop_front();
    operation->launch->give_up(Failure::deadlock);
    return end_kernel(operation);
  }
  if (!is_host_blocked) return;
  changed_.wait_for(lock, kTimeBetweenRetries);
  for (const OperationPtr& operation : ready_) operation->is_stuck = false;
}

void Executor::wait_for(Lock& lock, const Operation& operation) {
  if (operation.ended_at) return;
  ++waiters_;
  awaited_in_vain_since_.reset();
  while (!operation.ended_at) {
    if (can_step()) {
      step(lock, kSlice);
    } else if (is_everything_stuck()) {
      retry_or_give_up(lock, true);
    } else {
      changed_.wait(lock);
    }
  }
  --waiters_;
  wake_background();
}

bool Executor::poll(Lock& lock, const Operation& operation) {
  if (operation.ended_at) return true;
  if (is_everything_stuck()) retry_or_give_up(lock, false);
  // A host that polls in a loop would otherwise take a core from the kernel.
  changed_.wait_for(lock, kTimeBetweenRetries / 10);
  return operation.ended_at.has_value();
}

void Executor::drain(Lock& lock) {
  ++waiters_;
  const auto waits_on_host = [](const OperationPtr& operation) { return operation->launch->waits_on_host(); };
  while (can_step() || is_stepping_ ||
         (is_everything_stuck() && std::ranges::none_of(ready_, waits_on_host))) {
    if (can_step()) {
      step(lock, kSlice);
    } else if (is_stepping_) {
      changed_.wait(lock);
    } else {
      retry_or_give_up(lock, true);
    }
  }
  --waiters_;
}

void Executor::wake_background() {
  if (ready_.empty()) return;
  if (!std::exchange(has_background_thread_, true)) start_service([this] { serve_background(); });
  has_background_work_.notify_one();
}

void Executor::serve_background() {
  Lock lock(mutex_);
  for (;;) {
    if (waiters_ == 0 && can_step()) {
      step(lock, kSlice);
    } else if (waiters_ == 0 && (is_everything_stuck() || is_stepping_)) {
      has_background_work_.wait_for(lock, kTimeBetweenRetries);
      for (const OperationPtr& operation : ready_) operation->is_stuck = false;
    } else {
      has_background_work_.wait(lock);
    }
  }
}

void Executor::serve_callbacks() {
  Lock lock(mutex_);
  for (;;) {
    has_callback_.wait(lock, [this] { return !callbacks_.empty(); });
    const OperationPtr operation = callbacks_.front();
    // The function may tell any host thread how far its stream has got.
    note_seen(*operation);
    const auto [function, data] = std::get<HostWork>(operation->work.what);
    lock.unlock();
    function(data);
    lock.lock();
    callbacks_.pop_front();
    end(operation);
    wake_background();
  }
}

}  // namespace warpcheck::cudart
