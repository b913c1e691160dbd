#include "device/execution/executor.hpp"

#include "device/host_watch/host_watch.hpp"

namespace warpcheck::device {
namespace {

using namespace std::chrono_literals;

constexpr auto kSliceOfIssuer = 2ms;
constexpr auto kSlice = 20ms;
constexpr auto kTimeBetweenRetries = 500us;

}  // namespace

Executor::Executor(std::mutex& mutex, Timelines& timelines, Runner& runner, HostWatch& host_watch,
                   double timeout_seconds)
    : timelines_(timelines),
      runner_(runner),
      host_watch_(host_watch),
      judge_(timeout_seconds),
      callbacks_(
          mutex, queue_, runner, timelines, [this] { update_host_watch(); },
          [this](Operation& operation) {
            note_change();
            note_ended(operation);
            update_host_watch();
            wake_background();
          }),
      background_(mutex, [this](Lock& lock) { serve_background(lock); }) {}

OperationPtr Executor::issue(Operation operation, std::span<const OperationPtr> predecessors,
                             std::span<const OperationPtr> awaited) {
  auto issued = std::make_shared<Operation>(std::move(operation));
  const auto* kernel = std::get_if<KernelWork>(&issued->work.what);
  if (kernel == nullptr || !kernel->config.may_start_early || !may_be_running(issued->ahead, predecessors))
    issued->ahead.reset();
  host_watch_.pass_on_flags(timelines_);
  timelines_.place(*issued, predecessors);
  host_watch_.note_issued(*issued);
  runner_.expect(*issued);
  queue_.add(issued, awaited);
  callbacks_.wake_if_needed();
  return issued;
}

// It has ended for certain if the host has seen that, or if another of the predecessors follows it.
bool Executor::may_be_running(const OperationPtr& ahead, std::span<const OperationPtr> predecessors) const {
  const auto follows_it = [&](const OperationPtr& other) {
    return other != nullptr && other != ahead && ahead->position.is_before(other->position.clock);
  };
  return ahead != nullptr && !timelines_.is_seen(*ahead) && std::ranges::none_of(predecessors, follows_it);
}

// The issuer does not take over a kernel that is under way, since its call should return at once.
void Executor::start(Lock& lock, const Operation& last) {
  while (!last.ended_at && can_step() &&
         (!runner_.has_kernels_in_flight() ||
          (&queue_.next() == &last && !last.launch && queue_.stalled().empty()))) {
    step(lock, kSliceOfIssuer);
  }
  wake_background();
}

void Executor::step(Lock& lock, WallClock::duration slice) {
  using Outcome = Runner::Outcome;
  OperationPtr operation = queue_.take_next();
  const bool is_mark = std::holds_alternative<std::monostate>(operation->work.what);
  is_stepping_ = true;
  const Outcome outcome = runner_.advance(lock, *operation, slice);
  is_stepping_ = false;
  if (!is_mark && outcome != Outcome::stalled) note_change();
  if (outcome == Outcome::ended) return note_ended(*operation);
  if (outcome == Outcome::paused) {
    queue_.put_back(std::move(operation));
  } else {
    queue_.set_aside(std::move(operation));
  }
  changed_.notify_all();
}

void Executor::note_change() {
  queue_.resume_stalled();
  judge_.note_change();
}

void Executor::note_ended(Operation& operation) {
  queue_.release_successors(operation);
  callbacks_.wake_if_needed();
  changed_.notify_all();
}

bool Executor::end_deadlock(unsigned waiting_threads) {
  if (!judge_.finds_deadlock({waiting_threads, !queue_.callbacks().empty()})) return false;
  const OperationPtr operation = queue_.take_stalled();
  runner_.give_up(*operation, machine::Failure::deadlock);
  note_change();
  note_ended(*operation);
  return true;
}

void Executor::step_or_wait(Lock& lock) {
  if (can_step()) {
    step(lock, kSlice);
  } else if (!has_everything_stalled()) {
    changed_.wait(lock);
  } else if (!end_deadlock(waiters_)) {
    changed_.wait_for(lock, kTimeBetweenRetries);
    queue_.resume_stalled();
  }
}

void Executor::wait_for(Lock& lock, const Operation& operation) {
  if (operation.ended_at) return;
  ++waiters_;
  judge_.note_change();
  while (!operation.ended_at) step_or_wait(lock);
  --waiters_;
  wake_background();
}

bool Executor::poll(Lock& lock, const Operation& operation) {
  if (operation.ended_at) return true;
  if (has_everything_stalled() && end_deadlock(0)) wake_background();
  // A host that polls in a loop would otherwise take a core from the kernel.
  changed_.wait_for(lock, kTimeBetweenRetries / 10);
  return operation.ended_at.has_value();
}

void Executor::drain(Lock& lock) {
  const auto waits_on_host = [](const OperationPtr& operation) {
    return !operation->launch || operation->launch->waits_on_host();
  };
  ++waiters_;
  while (can_step() || is_stepping_ ||
         (has_everything_stalled() && std::ranges::none_of(queue_.stalled(), waits_on_host)))
    step_or_wait(lock);
  --waiters_;
  update_host_watch();
  wake_background();
}

void Executor::finish(Lock& lock) {
  constexpr auto kTimeForCallback = 5s;
  const auto is_held_up = [&] {
    return !queue_.callbacks().empty() && timelines_.unfinished_count() > queue_.callbacks().size();
  };
  for (drain(lock); is_held_up() && !has_blocked_callback_ && !CallbackServer::is_this_thread();
       drain(lock)) {
    const OperationPtr callback = queue_.callbacks().front();
    has_blocked_callback_ =
        !changed_.wait_for(lock, kTimeForCallback, [&] { return callback->ended_at.has_value(); });
  }
}

// Work that is held up by a host function does not count, since all that the host does meanwhile precedes it.
void Executor::update_host_watch() {
  host_watch_.update(timelines_, is_stepping_ || queue_.has_ready() || !queue_.stalled().empty());
}

void Executor::wake_background() {
  if (queue_.has_ready() || !queue_.stalled().empty()) background_.wake();
}

void Executor::serve_background(Lock& lock) {
  if (waiters_ == 0 && can_step()) {
    step(lock, kSlice);
    update_host_watch();
  } else if (waiters_ == 0 && (has_everything_stalled() || is_stepping_)) {
    background_.sleep_for(lock, kTimeBetweenRetries);
    queue_.resume_stalled();
  } else {
    background_.sleep(lock);
  }
}

}  // namespace warpcheck::device
