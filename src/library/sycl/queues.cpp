#include "library/sycl/queues.hpp"

#include <algorithm>
#include <mutex>

#include <warpcheck/detail/sycl_abi.hpp>

#include "library/delivery.hpp"
#include "library/queue_log.hpp"

namespace warpcheck::library::sycl {
namespace {

using Queue = detail::sycl_queue;
using QueueList = std::vector<std::shared_ptr<Queue>>;

class Queues final : public Backend {
 public:
  // Never destroyed: failures are reported after static destructors have run.
  static Queues& instance() {
    static Queues& queues = *new Queues;
    return queues;
  }

  QueueList watched() const {
    const std::scoped_lock lock(list_mutex_);
    return watched_;
  }

  void watch(std::shared_ptr<Queue> queue) {
    std::call_once(has_started_, wait_for_devices_at_exit);
    wait_for_devices_before_exit_handlers();
    const std::scoped_lock lock(list_mutex_);
    if (std::ranges::none_of(watched_, [&](const auto& known) { return known->is_same_as(*queue); }))
      watched_.push_back(std::move(queue));
  }

  void unwatch(const Queue& queue) {
    const std::scoped_lock lock(list_mutex_);
    std::erase_if(watched_, [&](const auto& known) { return known->is_same_as(queue); });
  }

  void wait_for(Queue& queue, const report::Stack& place, Outcome& outcome) try {
    queue.wait();
    const auto read = [&](size_t offset, size_t bytes, void* to) { queue.read_log(offset, bytes, to); };
    if (!has_failures(read)) return;
    // The device's other queues write to the same log, and its counts must be final.
    for (const auto& other : watched()) {
      if (other->shares_log_with(queue)) other->wait();
    }
    const std::scoped_lock lock(log_mutex_);
    append(outcome.checks, read_queue_log(read));
    queue.clear_log();
  } catch (const std::exception& error) {
    outcome.faults.push_back({{.kind = report::Kind::api_error,
                               .message = std::string("waiting for a SYCL queue failed: ") + error.what(),
                               .stack = place}});
  }

  void wait_for_all(Outcome& outcome) override {
    for (const auto& queue : watched()) wait_for(*queue, {}, outcome);
  }

  void salvage(Failures& /*checks*/) override {}  // The logs are in device memory.
  void apply_trap_setting() override {}           // Watching a queue refuses it.

 private:
  Queues() { add_backend(*this); }

  std::once_flag has_started_;
  std::mutex log_mutex_;
  mutable std::mutex list_mutex_;
  QueueList watched_;
};

QueueList queues_that_read(const void* memory) {
  QueueList queues = Queues::instance().watched();
  std::erase_if(queues, [&](const auto& queue) { return !queue->can_read(memory); });
  return queues;
}

}  // namespace

void locate(detail::array_source& array) {
  for (const auto& queue : queues_that_read(array.data)) {
    queue->wait();
    array.read = [](void* to, const void* from, size_t bytes, detail::source_place /*place*/) {
      queues_that_read(from).at(0)->read(to, from, bytes);
    };
  }
}

}  // namespace warpcheck::library::sycl

namespace warpcheck::detail {

using library::sycl::Queues;

void watch_sycl_queue(std::shared_ptr<sycl_queue> queue, source_place place) {
  library::refuse_traps("SYCL", place);
  Queues::instance().watch(std::move(queue));
}

void unwatch_sycl_queue(sycl_queue& queue, source_place place) {
  library::Outcome outcome;
  Queues::instance().wait_for(queue, {library::frame_of(place)}, outcome);
  Queues::instance().unwatch(queue);
  library::hold(std::exchange(outcome.checks, {}));
  if (!outcome.faults.empty()) library::deliver(std::move(outcome));
}

void synchronize_sycl_queue(const std::shared_ptr<sycl_queue>& queue, source_place place) {
  watch_sycl_queue(queue, place);
  library::Outcome outcome;
  Queues::instance().wait_for(*queue, {library::frame_of(place)}, outcome);
  library::deliver(std::move(outcome));
}

}  // namespace warpcheck::detail
