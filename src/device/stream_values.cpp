#include "device/stream_values.hpp"

#include <cstring>

#include "device/graphs/capture.hpp"
#include "device/memory/copies.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {

Work value_write(Call& call, uint64_t address, uint32_t size, uint64_t value) {
  require(address % size == 0);
  check_device_range(call, address, size, machine::Action::write);
  const auto word = std::make_shared<std::vector<std::byte>>(size);
  std::memcpy(word->data(), &value, size);
  return call.work(CopyWork{.to = {address},
                            .from = {address_of(word->data())},
                            .extent = {size},
                            .staged = word,
                            .is_signal = true});
}

Work value_wait(Call& call, const WaitWork& wait) {
  require(wait.address % wait.size == 0);
  check_device_range(call, wait.address, wait.size, machine::Action::read);
  return call.work(wait);
}

Node node_of_values(Call& call, std::vector<Work> steps) {
  const auto chain = std::make_shared<Graph>();
  std::vector<NodeHandle> last;
  for (Work& step : steps) {
    Node node = node_of(std::move(step));
    node.handle = {++call.platform().last_id * 16};
    node.dependencies = std::exchange(last, {node.handle});
    chain->add(std::move(node));
  }
  return {.type = NodeType::stream_values, .child = chain};
}

void submit_values(Call& call, StreamHandle handle, Node node) {
  // Issuing may release the lock, and another thread may then destroy the handle.
  const std::shared_ptr<Stream> stream = stream_for_work(call, handle).shared_from_this();
  if (stream->end.capture) return capture(call, *stream, std::move(node));
  for (auto& [step_handle, step] : node.child->nodes) submit(call, *stream, std::move(step.work));
}

}  // namespace warpcheck::device
