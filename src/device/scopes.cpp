#include "device/scopes.hpp"

#include "device/memory/caching_allocator.hpp"

namespace warpcheck::device {
namespace {

template <class Body>
void once_work_has_ended(Body body) {
  Process& process = Process::instance();
  if (const Lock lock = process.lock(); process.is_forked() || !process.has_platform()) return;
  process.drain();
  Call::run({.name = "the end of a scope"}, [&](Call& call) { body(call); });
}

void forget_findings(Call& call) {
  if (auto& races = call.platform().checker.data_races) races->spare_slots().settle_all();
  call.reporter().forget_findings();
  if (auto& uninitialized = call.platform().checker.uninitialized) uninitialized->values().forget_reports();
}

}  // namespace

void begin_scope() {
  once_work_has_ended(forget_findings);
  report::JournalWriter::of_this_process()->hold(1);
}

std::map<report::Sink::Ticket, report::Finding> take_findings() {
  once_work_has_ended(forget_findings);
  return report::JournalWriter::of_this_process()->take_held();
}

void recover() {
  once_work_has_ended([](Call& call) {
    Platform& platform = call.platform();
    for (Context& context : platform.contexts) {
      context.sticky_error = Error::none;
      platform.runner.failure_on(context.device) = machine::Failure::none;
      std::erase_if(context.unawaited_ends, [&](const auto& entry) {
        if (entry.second->ended_at) platform.timelines.note_seen(*entry.second);
        return entry.second->ended_at.has_value();
      });
    }
    platform.state<CachingAllocator>().release_unused(call);
  });
}

}  // namespace warpcheck::device
