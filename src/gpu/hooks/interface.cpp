// What <warpcheck/pool.hpp> and the Python package call. src/api/python/findings.cpp has the rest of the
// interface, and finds the scopes that it needs here.
#include "device/scopes.hpp"
#include "gpu/launches.hpp"
#include "gpu/pools.hpp"
#include "gpu/process.hpp"
#include "gpu/sampling.hpp"

namespace warpcheck::device {
namespace {

report::JournalWriter& journal_once_work_has_ended() {
  gpu::Process& process = gpu::Process::instance();
  process.drain();
  const gpu::Process::Lock lock = process.lock();
  process.harvest.forget_findings();
  process.reporter.forget_findings();
  return process.journal;
}

}  // namespace

void begin_scope() { journal_once_work_has_ended().hold(1); }

std::map<report::Sink::Ticket, report::Finding> take_findings() {
  return journal_once_work_has_ended().take_held();
}

// A context that a kernel has ended stays so.
void recover() { gpu::Process::instance().drain(); }

}  // namespace warpcheck::device

#pragma GCC visibility push(default)
extern "C" {

bool warpcheck_is_on_gpu() { return true; }

void warpcheck_label_launches(const char* json) {
  warpcheck::gpu::label_launches(json != nullptr ? std::make_shared<std::string>(json) : nullptr);
}

void warpcheck_label_latest_launch(const char* json) {
  warpcheck::gpu::label_latest_launch(std::make_shared<std::string>(json));
}

bool warpcheck_samples_blocks() {
  return warpcheck::gpu::samples_blocks(warpcheck::gpu::Process::instance().settings);
}

void warpcheck_mark_allocated(const void* pointer, size_t size, const char* name) {
  warpcheck::gpu::mark_allocated(warpcheck::gpu::Divider::program, pointer, size, name);
}

void warpcheck_mark_array(const void* pointer, size_t size) {
  warpcheck::gpu::mark_allocated(warpcheck::gpu::Divider::framework, pointer, size);
}

void warpcheck_mark_freed(const void* pointer) { warpcheck::gpu::mark_freed(pointer); }
}
#pragma GCC visibility pop
