#include "api/driver/copies.hpp"
#include "api/driver/stream_values.hpp"
#include "api/runtime/edges.hpp"
#include "api/runtime/nodes.hpp"
#include "device/graphs/conditions.hpp"

namespace warpcheck::driver {
namespace {

using runtime::add_getter;
using runtime::add_kind;

// The later versions of the struct begin as the runtime's does. They may name a library's kernel instead.
template <class Parameters>
Node node_of_kernel(Call& call, const Parameters* parameters) {
  cudaKernelNodeParams common;
  std::memcpy(static_cast<void*>(&common), &given(parameters), sizeof common);
  if (parameters->func == nullptr) {
    common.func = parameters->kern;
    if (parameters->ctx != nullptr) call.act_in(context_at(call, {address_of(parameters->ctx)}).id);
  }
  return runtime::kernel_node(call, &common);
}

CUDA_KERNEL_NODE_PARAMS_v2 kernel_of_node(Node& node) {
  const cudaKernelNodeParams common = runtime::parameters_of_kernel(node);
  CUDA_KERNEL_NODE_PARAMS_v2 parameters{};
  std::memcpy(&parameters, &common, sizeof common);
  void* symbol = std::get<KernelWork>(node.work.what).symbol;
  parameters.func = static_cast<CUfunction>(symbol);
  parameters.kern = static_cast<CUkernel>(symbol);
  return parameters;
}

Node node_of_copy(Call& call, const CUDA_MEMCPY3D* parameters) {
  return node_of(call.work(copy_of_box(call, parameters)));
}

CUDA_MEMCPY3D copy_of_node(Node& node) {
  const CopyWork& copy = std::get<CopyWork>(node.work.what);
  const auto rows = [](const Strided& range) {
    return range.pitch != 0 ? range.slice_pitch / range.pitch : 1;
  };
  return {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
          .srcDevice = copy.from.address,
          .srcPitch = copy.from.pitch,
          .srcHeight = rows(copy.from),
          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
          .dstDevice = copy.to.address,
          .dstPitch = copy.to.pitch,
          .dstHeight = rows(copy.to),
          .WidthInBytes = copy.extent.width,
          .Height = copy.extent.height,
          .Depth = copy.extent.depth};
}

// The other kinds are laid out as the runtime's are.
Node node_of_any_kind(Call& call, CUgraphNodeParams* parameters) {
  if (given(parameters).type == CU_GRAPH_NODE_TYPE_KERNEL) return node_of_kernel(call, &parameters->kernel);
  if (parameters->type == CU_GRAPH_NODE_TYPE_MEMCPY)
    return node_of_copy(call, &parameters->memcpy.copyParams);
  if (parameters->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
    return node_of_batch(call, reinterpret_cast<const CUDA_BATCH_MEM_OP_NODE_PARAMS*>(&parameters->memOp));
  return runtime::any_node(call, reinterpret_cast<cudaGraphNodeParams*>(parameters));
}

void add_node_calls(Calls& calls) {
  calls.add_twins({"GraphAddKernelNode", "GraphExecKernelNodeSetParams", "GraphKernelNodeGetParams",
                   "GraphKernelNodeSetParams"});
  add_kind<node_of_kernel<CUDA_KERNEL_NODE_PARAMS_v2>, const CUDA_KERNEL_NODE_PARAMS_v2*>(
      calls, "cuGraphAddKernelNode_v2", "cuGraphKernelNodeSetParams_v2", "cuGraphExecKernelNodeSetParams_v2");
  add_getter<NodeType::kernel, kernel_of_node>(calls, "cuGraphKernelNodeGetParams_v2");
  add_kind<node_of_copy, const CUDA_MEMCPY3D*>(calls, "cuGraphAddMemcpyNode", "cuGraphMemcpyNodeSetParams",
                                               "cuGraphExecMemcpyNodeSetParams");
  add_getter<NodeType::copy, copy_of_node>(calls, "cuGraphMemcpyNodeGetParams");
  add_kind<node_of_any_kind, CUgraphNodeParams*>(calls, "cuGraphAddNode", "cuGraphNodeSetParams",
                                                 "cuGraphExecNodeSetParams");
  calls.add("cuGraphAddNode_v2", [](Call& call, NodeHandle* out, GraphHandle graph,
                                    const NodeHandle* dependencies, const cudaGraphEdgeData* edges,
                                    size_t count, CUgraphNodeParams* parameters) {
    runtime::require_plain_edges(edges, count);
    given(out) =
        runtime::insert(call, graph, given_array(dependencies, count), node_of_any_kind(call, parameters));
  });
  calls.add("cuGraphConditionalHandleCreate", [](Call& call, uint64_t* handle, GraphHandle graph,
                                                 ContextHandle context, unsigned default_value,
                                                 unsigned flags) {
    require(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    call.act_in(context_at(call, context).id);
    given(handle) = create_condition(call, graph, flags != 0 ? std::optional(default_value) : std::nullopt);
  });
  calls.add_twins({"GraphAddChildGraphNode",
                   "GraphAddEmptyNode",
                   "GraphAddEventRecordNode",
                   "GraphAddEventWaitNode",
                   "GraphAddHostNode",
                   "GraphAddMemAllocNode",
                   "GraphAddMemFreeNode",
                   "GraphAddMemsetNode",
                   "GraphChildGraphNodeGetGraph",
                   "GraphEventRecordNodeGetEvent",
                   "GraphEventRecordNodeSetEvent",
                   "GraphEventWaitNodeGetEvent",
                   "GraphEventWaitNodeSetEvent",
                   "GraphExecChildGraphNodeSetParams",
                   "GraphExecEventRecordNodeSetEvent",
                   "GraphExecEventWaitNodeSetEvent",
                   "GraphExecHostNodeSetParams",
                   "GraphExecMemsetNodeSetParams",
                   "GraphHostNodeGetParams",
                   "GraphHostNodeSetParams",
                   "GraphKernelNodeCopyAttributes",
                   "GraphKernelNodeGetAttribute",
                   "GraphKernelNodeSetAttribute",
                   "GraphMemAllocNodeGetParams",
                   "GraphMemFreeNodeGetParams",
                   "GraphMemsetNodeGetParams",
                   "GraphMemsetNodeSetParams",
                   "GraphNodeGetEnabled",
                   "GraphNodeGetType",
                   "GraphNodeSetEnabled"});
}

}  // namespace

void add_graph_calls(Calls& calls) {
  calls.add_twins({"DeviceGetGraphMemAttribute", "DeviceGraphMemTrim", "DeviceSetGraphMemAttribute",
                   "GraphClone", "GraphCreate", "GraphDestroy", "GraphDestroyNode", "GraphExecDestroy",
                   "GraphExecGetFlags", "GraphExecUpdate_v2", "GraphGetNodes", "GraphGetRootNodes",
                   "GraphInstantiateWithFlags", "GraphInstantiateWithParams", "GraphLaunch",
                   "GraphNodeFindInClone", "GraphUpload"});
  calls.add_twins({"GraphDebugDotPrint", "GraphReleaseUserObject", "GraphRetainUserObject",
                   "UserObjectCreate", "UserObjectRelease", "UserObjectRetain"});
  for (const std::string name : {"GraphAddDependencies", "GraphGetEdges", "GraphNodeGetDependencies",
                                 "GraphNodeGetDependentNodes", "GraphRemoveDependencies"}) {
    calls.add_twin("cu" + name, "cuda" + name + "@12");
    calls.add_twin("cu" + name + "_v2", "cuda" + name + "@13");
  }
  // These have a log for errors, which stays as it is.
  calls.add("cuGraphInstantiate_v2", [](Call& call, ExecutableHandle* out, GraphHandle graph) {
    given(out) = instantiate(call, graph, {});
  });
  calls.add_alias("cuGraphInstantiate", "cuGraphInstantiate_v2");
  calls.add("cuGraphExecUpdate", [](Call& call, ExecutableHandle executable, GraphHandle graph,
                                    NodeHandle* culprit, cudaGraphExecUpdateResult* result) {
    set_if_wanted(culprit, NodeHandle());
    runtime::update_executable(call, executable, graph, given(result));
  });
  add_node_calls(calls);
}

}  // namespace warpcheck::driver
