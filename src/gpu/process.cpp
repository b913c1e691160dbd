#include "gpu/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <future>

#include "loader/host_stack.hpp"
#include "loader/refusal.hpp"
#include "report/names.hpp"
#include "report/processes.hpp"

namespace warpcheck::gpu {
namespace {

// A program may end while a kernel of its own spins for good.
constexpr std::chrono::seconds kLongestWaitAtExit{30};

}  // namespace

report::Stack stack_of_program(std::span<void* const> addresses) {
  report::Stack stack = loader::symbolize(addresses);
  const auto first_line =
      std::ranges::find_if(stack, [](const report::Frame& frame) { return frame.line != 0; });
  if (first_line != stack.end()) stack.erase(stack.begin(), first_line);
  std::erase_if(stack,
                [](const report::Frame& frame) { return frame.function.starts_with("libcudart_static"); });
  return stack;
}

Process& Process::instance() {
  static auto* const process = [] {
    if (report::journal_folder() == nullptr)
      loader::refuse("the checks for a GPU were loaded without the warpcheck command",
                     "pass on the variables that it sets");
    return new Process(report::journal_folder());
  }();
  return *process;
}

Process::Process(const char* folder)
    : journal(*report::JournalWriter::of_this_process()),
      settings(report::read_settings(folder)),
      reporter(journal, stack_of_program) {
  if (settings.shows_all) report::show_all();
  pthread_atfork([] { instance().mutex.lock(); }, [] { instance().mutex.unlock(); },
                 [] { instance().after_fork(); });
}

// The child cannot use the contexts, and lacks the pages that kernels share. It may still free their memory.
void Process::after_fork() {
  new (&mutex) std::recursive_mutex;
  for (Context& context : catalog.contexts()) context.end_after_fork();
  harvest.forget_work();
}

// The handler is added after the runtime's own, and so runs while the contexts are still there.
void Process::enrol() {
  if (enrolled_ != 0) return;
  enrolled_ = getpid();
  if (!report::enrol_process()) journal.add(report::Counter::lost_records);
  std::atexit([] { instance().finish(); });
}

void Process::count_unchecked(const Kernel& kernel, const std::string& obstacle) {
  auto& [unwritten, written] = unchecked_[&kernel];
  if (written == 0) unwritten = {report::signature_of(kernel.symbol()).name, obstacle};
  // Each line doubles the count, so there are few, and a crash loses at most half.
  if (++unwritten.launches < written) return;
  report::note_unchecked(unwritten);
  written += std::exchange(unwritten.launches, 0);
}

void Process::drain(uint64_t context) {
  std::vector<CUcontext> handles;
  Lock held = lock();
  for (const Context& some : catalog.contexts()) {
    if (!some.has_ended && (context == 0 || some.number() == context)) handles.push_back(some.handle());
  }
  held.unlock();
  for (CUcontext handle : handles) {
    const InContext inside(handle);
    const CUresult result = WARPCHECK_DRIVER(cuCtxSynchronize)();
    held.lock();
    harvest.after_wait(result, false);
    held.unlock();
  }
}

void Process::finish() {
  if (enrolled_ != getpid()) return;
  auto task = std::make_shared<std::packaged_task<void()>>([this] { drain(); });
  const std::future<void> drained = task->get_future();
  std::thread([task] { (*task)(); }).detach();
  if (drained.wait_for(kLongestWaitAtExit) == std::future_status::timeout)
    journal.add(report::Counter::unfinished_launches);
  const Lock held = lock();
  harvest.take_all();
  for (auto& [kernel, unchecked] : unchecked_) {
    if (unchecked.unwritten.launches != 0) report::note_unchecked(unchecked.unwritten);
    unchecked.unwritten.launches = 0;
  }
  report::withdraw_process();
}

}  // namespace warpcheck::gpu
