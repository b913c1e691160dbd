// What CUDA calls stream memory operations.
#include "api/driver/stream_values.hpp"

#include "api/runtime/nodes.hpp"
#include "device/stream_values.hpp"

namespace warpcheck::driver {
namespace {

using Batch = std::vector<CUstreamBatchMemOpParams>;

Work write_of(Call& call, uint64_t address, uint32_t size, uint64_t value, unsigned flags) {
  require(flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
  return value_write(call, address, size, value);
}

Work wait_of(Call& call, uint64_t address, uint32_t size, uint64_t value, unsigned flags) {
  require((flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0, Error::not_supported);
  require(flags <= CU_STREAM_WAIT_VALUE_NOR);
  return value_wait(call, {address, size, value, static_cast<WaitWork::Test>(flags)});
}

Work step_of(Call& call, const CUstreamBatchMemOpParams& step) {
  const auto& [wait, write] = std::tie(step.waitValue, step.writeValue);
  switch (step.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      return wait_of(call, wait.address, 4, wait.value, wait.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      return wait_of(call, wait.address, 8, wait.value64, wait.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return write_of(call, write.address, 4, write.value, write.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return write_of(call, write.address, 8, write.value64, write.flags);
    case CU_STREAM_MEM_OP_BARRIER:
      return {};
    default:
      throw CallError{step.operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ? Error::not_supported
                                                                             : Error::invalid_value};
  }
}

void submit_batch(Call& call, StreamHandle stream, unsigned count, CUstreamBatchMemOpParams* steps,
                  unsigned flags) {
  const CUDA_BATCH_MEM_OP_NODE_PARAMS batch{nullptr, count, steps, flags};
  submit_values(call, stream, node_of_batch(call, &batch));
}

CUDA_BATCH_MEM_OP_NODE_PARAMS batch_of_node(Node& node) {
  Batch& batch = *std::static_pointer_cast<Batch>(node.description);
  return {nullptr, static_cast<unsigned>(batch.size()), batch.data()};
}

template <class Word, CUstreamBatchMemOpType Operation>
void add_single_step(Calls& calls, const std::string& name) {
  calls.add(name, [](Call& call, StreamHandle stream, CUdeviceptr address, Word value, unsigned flags) {
    // A write has the same fields as a wait.
    CUstreamBatchMemOpParams step{
        .waitValue = {.operation = Operation, .address = address, .value64 = value, .flags = flags}};
    submit_batch(call, stream, 1, &step, 0);
  });
  calls.add_alias(name + "_v2", name);
}

}  // namespace

Node node_of_batch(Call& call, const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  constexpr unsigned kMostSteps = 256;
  require(given(parameters).flags == 0 && parameters->count <= kMostSteps);
  const auto batch = given_array(parameters->paramArray, parameters->count);
  std::vector<Work> steps;
  for (const CUstreamBatchMemOpParams& step : batch) steps.push_back(step_of(call, step));
  Node node = node_of_values(call, std::move(steps));
  node.description = std::make_shared<Batch>(batch.begin(), batch.end());
  return node;
}

void add_stream_value_calls(Calls& calls) {
  add_single_step<uint32_t, CU_STREAM_MEM_OP_WAIT_VALUE_32>(calls, "cuStreamWaitValue32");
  add_single_step<uint64_t, CU_STREAM_MEM_OP_WAIT_VALUE_64>(calls, "cuStreamWaitValue64");
  add_single_step<uint32_t, CU_STREAM_MEM_OP_WRITE_VALUE_32>(calls, "cuStreamWriteValue32");
  add_single_step<uint64_t, CU_STREAM_MEM_OP_WRITE_VALUE_64>(calls, "cuStreamWriteValue64");
  calls.add("cuStreamBatchMemOp",
            [](Call& call, StreamHandle stream, unsigned count, CUstreamBatchMemOpParams* steps,
               unsigned flags) { submit_batch(call, stream, count, steps, flags); });
  calls.add_alias("cuStreamBatchMemOp_v2", "cuStreamBatchMemOp");
  runtime::add_kind<node_of_batch, const CUDA_BATCH_MEM_OP_NODE_PARAMS*>(
      calls, "cuGraphAddBatchMemOpNode", "cuGraphBatchMemOpNodeSetParams",
      "cuGraphExecBatchMemOpNodeSetParams");
  runtime::add_getter<NodeType::stream_values, batch_of_node>(calls, "cuGraphBatchMemOpNodeGetParams");
}

}  // namespace warpcheck::driver
