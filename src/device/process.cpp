#include "device/process.hpp"

#include <pthread.h>

#include "detect/host_faults.hpp"
#include "device/coverage.hpp"
#include "device/host_faults.hpp"
#include "loader/ample_stack.hpp"
#include "loader/refusal.hpp"
#include "report/processes.hpp"

namespace warpcheck::device {
namespace {

constexpr int kDefaultArch = 80;

[[gnu::destructor]] void at_exit() { Process::instance().finish(); }

}  // namespace

Process& Process::instance() {
  static auto* const process = new Process;
  return *process;
}

Platform& Process::platform() {
  if (platform_ != nullptr) return *platform_;
  const char* folder = report::journal_folder();
  if (folder == nullptr) {
    loader::refuse("the CPU device was loaded without the warpcheck command",
                   "pass on the variable " + std::string(report::kJournalVariable));
  }
  report::Settings settings = report::read_settings(folder);
  int arch = settings.arch;
  if (arch == 0) arch = preferred_card_ != nullptr ? preferred_card_->arch : modules_.needed_arch();
  const Card& card = Card::for_arch(arch != 0 ? arch : kDefaultArch);
  platform_ = new Platform(mutex_, std::move(settings), card, *report::JournalWriter::of_this_process());
  if (!report::enrol_process()) report::JournalWriter::of_this_process()->add(report::Counter::lost_records);
  pthread_atfork(nullptr, nullptr, [] { instance().is_forked_ = true; });
  report_host_faults(*platform_);
  return *platform_;
}

void Process::drain() try {
  if (platform_ == nullptr || is_forked_) return;
  loader::with_ample_stack([&] {
    Lock held = lock();
    platform_->executor.finish(held);
    platform_->flush_printed();
  });
} catch (const std::exception&) {
  refuse_after_exception("the work that was left at the end");
}

void Process::unload(Module& module) {
  drain();
  const Lock held = lock();
  if (!is_forked_) save_coverage(module);
  module.forget_fatbins();
}

void Process::finish() {
  if (platform_ == nullptr || is_forked_) return;
  drain();
  for (Module& module : modules_.all()) {
    if (module.is_programs_own() && !module.unloaded_at) save_coverage(module);
  }
  if (auto& races = platform_->checker.data_races) races->spare_slots().settle_all();
  if (platform_->settings.checks_leaks)
    detect::report_leaks(platform_->checker.reporter, platform_->machine.memory.live_allocations());
  report::withdraw_process();
}

ThreadState& this_thread() {
  static thread_local ThreadState state;
  return state;
}

}  // namespace warpcheck::device
