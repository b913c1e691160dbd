#include "device/execution/service_thread.hpp"

#include <fmt/format.h>

#include "device/execution/host_memory.hpp"
#include "loader/refusal.hpp"
#include "ptx/error.hpp"

namespace warpcheck::device {

void ServiceThread::wake() {
  if (std::exchange(has_started_, true)) return woken_.notify_one();
  machine::start_quiet_thread([this] {
    try {
      for (Lock lock(mutex_);;) job_(lock);
    } catch (const std::exception&) {
      refuse_after_exception("the background");
    }
  }).detach();
}

void refuse_after_exception(std::string_view activity) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    refuse_for_lack_of_memory();
  } catch (const ptx::Error& error) {
    loader::refuse(std::string("the program's device code cannot be loaded: ") + error.what());
  } catch (const std::exception& error) {
    loader::refuse(fmt::format("the CPU device failed in {}: {}", activity, error.what()));
  }
}

}  // namespace warpcheck::device
