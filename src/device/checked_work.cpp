#include "device/checked_work.hpp"

#include "device/graphs/capture.hpp"

namespace warpcheck::device {

OperationPtr submit_checked(Call& call, StreamHandle stream, CheckedWork::Function function) {
  Stream& own = stream_for_work(call, stream);
  const uint64_t reachable = call.platform().contexts[own.device].reachable_devices;
  return submit(call, own, call.work(CheckedWork{std::move(function), own.device, reachable}));
}

bool run_checked(Call& call, StreamHandle stream, const CheckedWork::Function& function) {
  forbid_on_capturing(stream_for_work(call, stream));
  bool has_run = false;
  const OperationPtr operation = submit_checked(call, stream, [&](CheckedMemory& memory) {
    has_run = true;
    function(memory);
  });
  call.platform().executor.wait_for(call.lock(), *operation);
  return has_run;
}

}  // namespace warpcheck::device
