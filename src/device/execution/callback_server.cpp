#include "device/execution/callback_server.hpp"

#include "loader/inert_code.hpp"

namespace warpcheck::device {
namespace {

thread_local bool serves_callbacks = false;

}  // namespace

CallbackServer::CallbackServer(std::mutex& mutex, OperationQueue& queue, Runner& runner, Timelines& timelines,
                               std::function<void()> on_starting, std::function<void(Operation&)> on_ended)
    : queue_(queue),
      runner_(runner),
      timelines_(timelines),
      on_starting_(std::move(on_starting)),
      on_ended_(std::move(on_ended)),
      thread_(mutex, [this](Lock& lock) { serve(lock); }) {}

bool CallbackServer::is_this_thread() { return serves_callbacks; }

void CallbackServer::serve(Lock& lock) {
  serves_callbacks = true;
  if (queue_.callbacks().empty()) return thread_.sleep(lock);
  const OperationPtr operation = queue_.callbacks().front();
  const HostWork& work = std::get<HostWork>(operation->work.what);
  const Error status = error_of(runner_.failure_on(operation->device));
  // This is Exemption::signalling_host_function.
  if (!loader::is_inert(reinterpret_cast<const void*>(work.function))) timelines_.note_seen(*operation);
  on_starting_();
  lock.unlock();
  if (work.call_with_status) {
    work.call_with_status(status);
  } else if (status == Error::none) {
    work.function(work.data);
  }
  lock.lock();
  queue_.callbacks().pop_front();
  runner_.retire(*operation);
  on_ended_(*operation);
}

}  // namespace warpcheck::device
