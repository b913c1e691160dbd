#include "detect/host/host_races.hpp"

#include "detect/race/exemptions.hpp"

namespace warpcheck::detect {
namespace {

constexpr size_t kMostEndedOperations = 1024;

// How flags order a host access with a kernel.
struct FlagOrder {
  bool follows_flag = false;   // The host had read a flag that the kernel raised.
  bool precedes_flag = false;  // The host went on to write a flag that the kernel polled.
  bool was_running = false;

  // A kernel's loads are over before it raises a flag, and its stores wait for its poll. The other two need a
  // fence.
  bool covers(const Touch& touch) const {
    return (follows_flag && (!touch.is_write || touch.precedes_release)) ||
           (precedes_flag && (touch.is_write || touch.follows_acquire));
  }
};

std::optional<HostRace> race_between(const HostAccess& access, const EndedOperation& ended, FlagOrder order) {
  const auto conflicts = [&](const Touch& touch) {
    return (access.is_write || touch.is_write) && !order.covers(touch);
  };
  // This is Exemption::host_access_to_flag.
  const unsigned roles =
      HostFlags::raised | HostFlags::polled | (order.was_running && access.is_write ? HostFlags::updated : 0);
  const auto is_data = [&](uint64_t address) {
    return ended.flags == nullptr || !ended.flags->has({address, address + 1}, roles);
  };
  const auto hit = ended.touches.first_in(access.bytes, conflicts, is_data);
  if (!hit) return std::nullopt;
  return HostRace{{},           access.is_write,
                  hit->address, ended.operation,
                  *hit->touch,  hit->touch->is_write ? order.follows_flag : order.precedes_flag};
}

ByteRange hull_of(ByteRange first, ByteRange second) {
  return {std::min(first.begin, second.begin), std::max(first.end, second.end)};
}

}  // namespace

void HostRaces::set_logging(bool is_on) {
  is_logging_ = is_on;
  if (is_on) return;
  log_.clear();
  latest_entries_.clear();
  signals_.clear();
}

// One missing wait gives one finding, and need not slow the rest of the loop. So the operations that race
// are forgotten.
std::optional<HostRace> HostRaces::before_access(const HostAccess& access, const void* instruction,
                                                 const CaptureStack& capture_stack) {
  ++now_;
  if (is_logging_) log(access, instruction, capture_stack);
  // A write to a flag releases only what came before it, so later accesses must not join those in the log.
  if (access.is_write && std::ranges::any_of(running_, [&](const RunningKernel& kernel) {
        return kernel.flags->has(access.flag_bytes, HostFlags::polled | HostFlags::updated);
      }))
    mark_time();
  std::optional<HostRace> latest;
  ended_.remove_if([&](const EndedOperation& ended) {
    std::optional<HostRace> race =
        race_between(access, ended, {.follows_flag = ended.acquired_at.has_value()});
    if (race && !latest) latest = race;
    return race.has_value();
  });
  if (latest) latest->stack = capture_stack();
  return latest;
}

void HostRaces::log(const HostAccess& access, const void* instruction, const CaptureStack& capture_stack) {
  const auto [latest, is_new] = latest_entries_.try_emplace({instruction, access.is_write});
  if (LoggedAccess* entry = is_new ? nullptr : &log_[latest->second];
      entry != nullptr && entry->first_time > marked_at_ && access.bytes.begin <= entry->access.bytes.end &&
      entry->access.bytes.begin <= access.bytes.end) {
    entry->access.bytes = hull_of(entry->access.bytes, access.bytes);
    entry->access.flag_bytes = hull_of(entry->access.flag_bytes, access.flag_bytes);
    entry->last_time = now_;
    return;
  }
  latest->second = log_.size();
  log_.push_back({access, now_, now_, capture_stack()});
}

void HostRaces::after_read(ByteRange flag_bytes) {
  const auto is_newly_polled = [&](const auto& kernel) {
    return !kernel.acquired_at && kernel.flags != nullptr && kernel.flags->has(flag_bytes, HostFlags::raised);
  };
  for (RunningKernel& kernel : running_) {
    if (is_newly_polled(kernel)) acquire(kernel.position, kernel.acquired_at);
  }
  for (EndedOperation& ended : ended_) {
    if (!is_newly_polled(ended)) continue;
    acquire(ended.operation->position, ended.acquired_at);
    renew_guards(ended);
  }
}

// What came before the kernel had ended when it started.
void HostRaces::acquire(StreamPosition position, std::optional<uint64_t>& acquired_at) {
  acquired_at = mark_time();
  ended_.remove_if([&](const EndedOperation& ended) {
    return &ended.acquired_at != &acquired_at && ended.operation->position.is_before(position.clock);
  });
  acquired_.push_back(std::move(position));
}

// Once the host has read a kernel's flag, it may use what that covers at full speed.
void HostRaces::renew_guards(EndedOperation& ended) const {
  if (ended.acquired_at) {
    std::vector<Touch> rest;
    std::ranges::copy_if(ended.touches.touches(), std::back_inserter(rest), [](const Touch& touch) {
      return !touch.is_atomic && !FlagOrder{.follows_flag = true}.covers(touch);
    });
    ended.touches = TouchFinder(std::move(rest));
  }
  ended.guards = guard_(ended.touches.touches());
}

void HostRaces::note_started(const StreamPosition& position, std::shared_ptr<const HostFlags> flags) {
  // A child grid takes the place of the grid before it in its family.
  const auto earlier = std::ranges::find(running_, position.epoch.timeline, [](const RunningKernel& kernel) {
    return kernel.position.epoch.timeline;
  });
  if (earlier != running_.end()) {
    earlier->flags = std::move(flags);
  } else {
    running_.push_back({position, std::move(flags)});
  }
}

void HostRaces::assume_acquired(const HostFlags& flags) {
  for (RunningKernel& kernel : running_) {
    if (kernel.flags.get() == &flags && !kernel.acquired_at) acquire(kernel.position, kernel.acquired_at);
  }
}

void HostRaces::note_signal(uint64_t address, uint64_t issued_at) {
  if (is_logging_) signals_[address] = issued_at;
}

uint64_t HostRaces::time_released_to(const HostFlags& flags, std::span<const Touch> touches) const {
  uint64_t time = 0;
  for (const LoggedAccess& entry : log_) {
    const HostAccess& access = entry.access;
    const bool may_write = access.is_write || access.flag_bytes != access.bytes;
    if (may_write && flags.has(access.flag_bytes, HostFlags::polled | HostFlags::updated))
      time = std::max(time, entry.last_time);
  }
  for (const Touch& touch : touches) {
    if (!touch.is_atomic) continue;
    for (auto signal = signals_.lower_bound(touch.address);
         signal != signals_.end() && signal->first < touch.end; ++signal)
      time = std::max(time, signal->second);
  }
  return time;
}

std::optional<HostRace> HostRaces::note_ended(EndedOperation ended, uint64_t follows, uint64_t released) {
  if (const auto kernel = std::ranges::find(running_, ended.flags, &RunningKernel::flags);
      kernel != running_.end()) {
    ended.acquired_at = kernel->acquired_at;
    running_.erase(kernel);
  }
  if (ended.touches.touches().empty()) return std::nullopt;
  for (auto entry = std::ranges::upper_bound(log_, follows, {}, &LoggedAccess::first_time);
       entry != log_.end(); ++entry) {
    // The accesses of an entry lie on one side of an acquire, since that marks the time.
    const FlagOrder order{ended.acquired_at && entry->first_time > *ended.acquired_at,
                          entry->first_time <= released, true};
    std::optional<HostRace> race = race_between(entry->access, ended, order);
    if (!race) continue;
    race->stack = entry->stack;
    return race;
  }
  renew_guards(ended_.emplace_front(std::move(ended)));
  if (ended_.size() > kMostEndedOperations) ended_.pop_back();
  return std::nullopt;
}

void HostRaces::forget_seen(const StreamClock& host_clock) {
  ended_.remove_if(
      [&](const EndedOperation& ended) { return ended.operation->position.is_before(host_clock); });
}

}  // namespace warpcheck::detect
