#include "library/opencl/queues.hpp"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

#include "library/delivery.hpp"
#include "library/queue_log.hpp"

namespace warpcheck::library::opencl {
namespace {

constexpr size_t kMostIdleLogs = 4;  // Each keeps its context alive.

struct Log {
  _cl_context* context;
  std::unique_ptr<_cl_mem, int (*)(_cl_mem*)> buffer;
};

// A queue with launches since its last collection. It is kept alive until the next.
struct BusyQueue {
  Api api;
  std::unique_ptr<_cl_command_queue, int (*)(_cl_command_queue*)> queue;
  Log log;
};

class Queues final : public Backend {
 public:
  // Never destroyed: failures are reported after static destructors have run.
  static Queues& instance() {
    static Queues& queues = *new Queues;
    return queues;
  }

  void with_log_of(const Caller& caller, _cl_command_queue* queue,
                   const std::function<void(_cl_mem*)>& enqueue) {
    const std::scoped_lock lock(mutex_);
    auto busy = std::ranges::find(busy_, queue, handle_of);
    if (busy == busy_.end()) {
      Log log = empty_log(caller, about(caller, queue).value<_cl_context*>(kQueueContext));
      check(caller.api.retain_queue(queue), "clRetainCommandQueue", caller.place);
      busy = busy_.insert(busy, {caller.api, {queue, caller.api.release_queue}, std::move(log)});
    }
    enqueue(busy->log.buffer.get());
  }

  // Returns whether the queue had a log.
  bool wait_for(_cl_command_queue* queue, const detail::source_place& place, Outcome& outcome) {
    std::list<BusyQueue> taken;
    {
      const std::scoped_lock lock(mutex_);
      const auto busy = std::ranges::find(busy_, queue, handle_of);
      if (busy == busy_.end()) return false;
      taken.splice(taken.end(), busy_, busy);
    }
    collect(taken.front(), place, outcome);
    return true;
  }

  void wait_for_all(Outcome& outcome) override {
    std::list<BusyQueue> taken;
    {
      const std::scoped_lock lock(mutex_);
      taken.swap(busy_);
    }
    for (BusyQueue& busy : taken) collect(busy, {}, outcome);
  }

  void forget(_cl_context* context) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_, [context](const Log& log) { return log.context == context; });
  }

  void salvage(Failures& /*checks*/) override {}  // The logs are in device memory.
  void apply_trap_setting() override {}           // A launch refuses it.

 private:
  Queues() {
    add_backend(*this);
    wait_for_devices_at_exit();
  }

  static _cl_command_queue* handle_of(const BusyQueue& busy) { return busy.queue.get(); }

  Log empty_log(const Caller& caller, _cl_context* context) {
    if (const auto idle = std::ranges::find(idle_, context, &Log::context); idle != idle_.end()) {
      Log log = std::move(*idle);
      idle_.erase(idle);
      return log;
    }
    std::vector<char> zeros(sizeof(wc_queue_log));
    int error = kSuccess;
    _cl_mem* buffer = caller.api.create_buffer(context, kMemCopyHostPtr, zeros.size(), zeros.data(), &error);
    check(error, "clCreateBuffer", caller.place);
    return {context, {buffer, caller.api.release_buffer}};
  }

  // A launch from another thread gets a new log meanwhile, so that the counts in this one are final.
  void collect(BusyQueue& busy, const detail::source_place& place, Outcome& outcome) {
    const char* call = "clFinish";
    int error = busy.api.finish(busy.queue.get());
    Failures checks = read_queue_log([&](size_t offset, size_t bytes, void* to) {
      if (error != kSuccess) return;
      call = "clEnqueueReadBuffer";
      error = busy.api.read_buffer(busy.queue.get(), busy.log.buffer.get(), /*blocking=*/1, offset, bytes, to,
                                   0, nullptr, nullptr);
    });
    if (error != kSuccess) {
      report::Finding fault = describe_error(error, call, place);
      fault.notes.emplace_back("a kernel may have faulted, and any failed checks on this queue are lost");
      outcome.faults.push_back({std::move(fault)});
    } else if (checks.empty()) {
      const std::scoped_lock lock(mutex_);
      idle_.push_front(std::move(busy.log));
      if (idle_.size() > kMostIdleLogs) idle_.pop_back();
    } else {
      append(outcome.checks, std::move(checks));
    }
  }

  std::mutex mutex_;
  std::list<BusyQueue> busy_;
  std::list<Log> idle_;
};

}  // namespace

void with_log_of(const Caller& caller, _cl_command_queue* queue,
                 const std::function<void(_cl_mem*)>& enqueue) {
  // A driver that compiles in the background starts parts of itself, and their exit handlers, at any time.
  wait_for_devices_before_exit_handlers();
  Queues::instance().with_log_of(caller, queue, enqueue);
}

}  // namespace warpcheck::library::opencl

namespace warpcheck::detail {

using namespace library::opencl;

void synchronize_opencl(opencl_caller caller, _cl_command_queue* queue) {
  library::Outcome outcome;
  if (!Queues::instance().wait_for(queue, caller.place, outcome))
    check(caller.api.finish(queue), "clFinish", caller.place);
  library::deliver(std::move(outcome));
}

void forget_opencl_context(_cl_context* context) { Queues::instance().forget(context); }

}  // namespace warpcheck::detail
