#include "device/host_watch/host_watch.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstring>

#include "detect/host/host_race_report.hpp"
#include "device/host_watch/host_instruction.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::device {
namespace {

using detect::ByteRange;
using detect::HostFlags;
using detect::Touch;
using Claim = PageGuards::Claim;

ByteRange bytes_of(const Strided& range, const Extent& extent) {
  return {range.address, range.address + (extent.empty() ? 0 : range.span_of(extent))};
}

}  // namespace

struct HostWatch::Registration final : machine::Attachment {
  Registration(HostWatch& owner, AreaPtr added) : watch(owner), area(std::move(added)) {}
  ~Registration() override {
    const std::lock_guard lock(watch.mutex_);
    watch.areas_.remove(area);
  }

  HostWatch& watch;
  AreaPtr area;
};

HostWatch::HostWatch(machine::Machine& machine, detect::Reporter& reporter, const report::Settings& settings)
    : memory_(machine.memory),
      reporter_(reporter),
      is_strict_(settings.is_strict),
      flag_finder_(settings.is_volatile_strict || settings.is_strict,
                   std::bind_front(&HostWatch::note_reached, this)),
      races_(std::bind_front(&HostWatch::guard, this)) {
  if (!settings.checks_races || !kCanStepHostCode) return;
  machine.observers.push_back(&flag_finder_);
  machine.memory.attach(std::bind_front(&HostWatch::add, this));
}

std::unique_ptr<machine::Attachment> HostWatch::add(const machine::Allocation& allocation) {
  if (!allocation.is_host_visible()) return nullptr;
  if (!is_enabled_.exchange(true)) enable();
  const std::lock_guard lock(mutex_);
  AreaPtr area = areas_.add(allocation);
  return area != nullptr ? std::make_unique<Registration>(*this, std::move(area)) : nullptr;
}

// A forked process cannot use CUDA, but may go on using the memory.
void HostWatch::enable() {
  static HostWatch* const watch = this;
  of_process = this;
  pthread_atfork([] { watch->mutex_.lock(); }, [] { watch->mutex_.unlock(); },
                 [] {
                   watch->areas_.abandon();
                   watch->mutex_.unlock();
                 });
}

void HostWatch::note_issued(Operation& operation) {
  if (!is_enabled_) return;
  const std::lock_guard lock(mutex_);
  operation.host_time = races_.mark_time();
  const auto name = [&](const Strided& range, const Extent& extent) {
    unfinished_.try_emplace(&operation, areas_)
        .first->second.named_pages.add(bytes_of(range, extent), Claim::pending);
  };
  if (const auto* copy = std::get_if<CopyWork>(&operation.work.what)) {
    name(copy->to, copy->extent);
    name(copy->from, copy->extent);
  } else if (const auto* fill = std::get_if<FillWork>(&operation.work.what)) {
    name(fill->to, fill->extent);
  } else if (const auto* kernel = std::get_if<KernelWork>(&operation.work.what)) {
    const std::vector<std::byte>& arguments = kernel->config.arguments;
    for (size_t at = 0; at + sizeof(uint64_t) <= arguments.size(); at += sizeof(uint64_t)) {
      uint64_t pointer = 0;
      std::memcpy(&pointer, &arguments[at], sizeof pointer);
      areas_.note_reached(areas_.find({pointer, pointer + 1}), operation.host_time);
    }
  }
}

void HostWatch::before_step() {
  if (!is_enabled_) return;
  const std::lock_guard lock(mutex_);
  areas_.lend_to_device();
}

void HostWatch::note_started(const Operation& kernel) {
  if (!is_enabled_) return;
  const std::shared_ptr<HostFlags> flags = flag_finder_.follow(*kernel.launch);
  const std::lock_guard lock(mutex_);
  unfinished_.try_emplace(&kernel, areas_).first->second.flags = flags;
  races_.note_started(kernel.position, flags);
}

// The kernel may still be inside the call that launched it, while another thread is polling.
void HostWatch::note_reached(const machine::Allocation& allocation, const HostFlags& flags, unsigned roles) {
  const std::lock_guard lock(mutex_);
  const AreaPtr area =
      areas_.find({allocation.region.address, allocation.region.address + allocation.region.size});
  areas_.note_reached(area, races_.mark_time());
  if (roles != 0) set_busy(true);
  if ((roles & HostFlags::raised) != 0 && (area == nullptr || area->is_borrowed))
    races_.assume_acquired(flags);
  apply();
}

// The host may have written a flag unseen, at any time until its page was guarded.
uint64_t HostWatch::time_released_to(const HostFlags& flags, std::span<const Touch> touches) {
  uint64_t time = races_.time_released_to(flags, touches);
  for (const uint64_t flag : flags.with(HostFlags::polled)) {
    const AreaPtr area = areas_.find({flag, flag + 1});
    const bool is_guarded = area != nullptr && !area->is_borrowed && area->reached_at;
    time = std::max(time, is_guarded ? area->reached_at.value_or(0) : races_.mark_time());
  }
  return time;
}

void HostWatch::note_ended(Operation& operation, detect::StreamOperation& touched, bool has_failed) {
  if (!is_enabled_) return;
  std::unique_lock lock(mutex_);
  const auto unfinished = unfinished_.find(&operation);
  const std::shared_ptr<HostFlags> flags =
      unfinished != unfinished_.end() ? unfinished->second.flags : nullptr;
  if (flags != nullptr && flags->has_reached_host_memory && touched.records != nullptr) {
    lock.unlock();
    touched.footprint = footprint_maker_.make(*std::exchange(touched.records, nullptr));
    lock.lock();
  }
  if (unfinished != unfinished_.end()) unfinished_.erase(unfinished);

  // Once a kernel has failed, waits return early, and so say nothing of what the program meant to wait for.
  if (has_failed) races_.forget_ended();
  const std::span<const Touch> touches =
      has_failed ? std::span<const Touch>() : touched.footprint.sorted_touches();
  std::vector<Touch> watched;
  std::ranges::copy_if(touches, std::back_inserter(watched), [&](const Touch& touch) {
    return areas_.find({touch.address, touch.end}) != nullptr;
  });
  const uint64_t follows = operation.host_time;
  const uint64_t released = flags != nullptr ? time_released_to(*flags, touches) : 0;
  operation.host_time = std::max(follows, released);
  // This is Exemption::signalling_host_function: it may also have waited for a host thread.
  if (std::holds_alternative<HostWork>(operation.work.what)) operation.host_time = races_.mark_time();
  // The host may have written the awaited value.
  const auto* wait = std::get_if<WaitWork>(&operation.work.what);
  if (wait != nullptr && areas_.find({wait->address, wait->address + 1}) != nullptr)
    operation.host_time = races_.mark_time();
  // This is Exemption::copy_to_polled_flag.
  const bool may_signal = touched.kernel == nullptr && touches.size() <= 2 && !is_strict_;
  for (const Touch& touch : touches.first(may_signal ? touches.size() : 0)) {
    if (touch.is_write) races_.note_signal(touch.address, follows);
  }

  const auto description = watched.empty() ? nullptr : std::make_shared<detect::StreamOperation>(touched);
  if (description != nullptr && touched.kernel != nullptr) description->footprint = {};
  const std::optional<detect::HostRace> race =
      races_.note_ended({description, detect::TouchFinder(std::move(watched)), flags}, follows, released);
  lock.unlock();
  if (race) detect::report_host_race(reporter_, memory_, *race);
}

// The system limits a process's mappings, and each run of pages is one. So scattered pages are joined.
std::shared_ptr<void> HostWatch::guard(std::span<const Touch> touches) {
  constexpr size_t kMostRuns = 16;
  const auto claims = std::make_shared<Areas::Claims>(areas_);
  for (const bool is_write : {false, true}) {
    std::map<AreaPtr, std::vector<ByteRange>> runs_by_area;
    for (const Touch& touch : touches) {
      if (touch.is_write != is_write) continue;
      const ByteRange pages = ByteRange{touch.address, touch.end}.widened_to(getpagesize());
      std::vector<ByteRange>& runs = runs_by_area[areas_.find(pages)];
      if (runs.empty() || (pages.begin > runs.back().end && runs.size() < kMostRuns)) runs.push_back(pages);
      runs.back().end = std::max(runs.back().end, pages.end);
    }
    for (const auto& [area, runs] : runs_by_area) {
      for (const ByteRange run : runs) claims->add(run, is_write ? Claim::written : Claim::read);
    }
  }
  return claims;
}

void HostWatch::pass_on_flags(Timelines& timelines) {
  if (!is_enabled_) return;
  const std::lock_guard lock(mutex_);
  for (const detect::StreamPosition& position : races_.take_acquired()) timelines.note_seen(position);
}

void HostWatch::update(Timelines& timelines, bool is_device_busy) {
  if (!is_enabled_) return;
  pass_on_flags(timelines);
  const std::lock_guard lock(mutex_);
  if (std::exchange(times_host_has_seen_, timelines.times_host_has_seen()) != timelines.times_host_has_seen())
    races_.forget_seen(timelines.host_clock());
  set_busy(is_device_busy);
  apply();
}

void HostWatch::set_busy(bool is_busy) {
  races_.set_logging(is_busy);
  areas_.set_busy(is_busy);
}

void HostWatch::apply() try { areas_.apply(); } catch (const std::system_error& error) {
  of_process = nullptr;
  loader::refuse(error.what(),
                 "raise vm.max_map_count, or leave out the race check with `--check memory,init,sync`");
}

}  // namespace warpcheck::device
