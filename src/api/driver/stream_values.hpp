#pragma once

#include "api/driver/calls.hpp"
#include "device/graphs/graph.hpp"

namespace warpcheck::driver {

Node node_of_batch(Call& call, const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters);

}  // namespace warpcheck::driver
