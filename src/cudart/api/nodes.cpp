// The nodes of a graph, a kind at a time.
#include "cudart/api/conditions.hpp"
#include "cudart/api/copies.hpp"
#include "cudart/api/graphs.hpp"
#include "cudart/api/kernels.hpp"
#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"

namespace warpcheck::cudart {
namespace {

Node kernel_node(Call& call, const cudaKernelNodeParams* parameters) {
  const auto& [function, grid, block, shared, arguments, extra] = given(parameters);
  if (extra != nullptr)
    refuse("kernel arguments packed in `extra` are not supported", "pass them in kernelParams");
  return {.type = cudaGraphNodeTypeKernel,
          .work = call.work(checked_launch(call, {function, grid, block, arguments, shared}))};
}

cudaKernelNodeParams parameters_of_kernel(Node& node) {
  auto& [kernel, config, is_cooperative, function] = std::get<KernelWork>(node.work.what);
  auto& arguments = node.argument_pointers;
  arguments.clear();
  for (const machine::Parameter& parameter : kernel->parameters())
    arguments.push_back(&config.arguments[parameter.offset]);
  return {const_cast<void*>(function),
          {config.grid.x, config.grid.y, config.grid.z},
          {config.block.x, config.block.y, config.block.z},
          config.dynamic_shared_size,
          arguments.data()};
}

Node copy_node(Call& call, CopyWork copy) {
  return {.type = cudaGraphNodeTypeMemcpy, .work = call.work(std::move(copy))};
}

cudaMemcpy3DParms parameters_of_copy(Node& node) {
  const CopyWork& copy = std::get<CopyWork>(node.work.what);
  const auto pitched = [&](const Strided& range) {
    return cudaPitchedPtr{reinterpret_cast<void*>(range.address), range.pitch, copy.extent.width,
                          range.pitch != 0 ? range.slice_pitch / range.pitch : 1};
  };
  return {.srcPtr = pitched(copy.from),
          .dstPtr = pitched(copy.to),
          .extent = {copy.extent.width, copy.extent.height, copy.extent.depth},
          .kind = cudaMemcpyDefault};
}

Node fill_node(Call& call, const cudaMemsetParams* parameters) {
  const auto& [to, pitch, value, element_size, width, height] = given(parameters);
  require(element_size == 1 || element_size == 2 || element_size == 4);
  return {.type = cudaGraphNodeTypeMemset,
          .work = call.work(checked_fill(call, {address_of(to), pitch}, {width * element_size, height}, value,
                                         element_size))};
}

cudaMemsetParams parameters_of_fill(Node& node) {
  const auto& [to, extent, value, element_size] = std::get<FillWork>(node.work.what);
  return {reinterpret_cast<void*>(to.address), to.pitch,     value, element_size,
          extent.width / element_size,         extent.height};
}

Node host_node(Call& call, const cudaHostNodeParams* parameters) {
  require(given(parameters).fn != nullptr);
  return {.type = cudaGraphNodeTypeHost, .work = call.work(HostWork{parameters->fn, parameters->userData})};
}

cudaHostNodeParams parameters_of_host(Node& node) {
  const HostWork& work = std::get<HostWork>(node.work.what);
  return {work.function, work.data};
}

Node child_node(Call& call, cudaGraph_t child) {
  return {.type = cudaGraphNodeTypeGraph,
          .child = std::make_shared<Graph>(deep_copy(call.context().graphs[child]))};
}

template <cudaGraphNodeType Type>
Node event_node(Call& call, cudaEvent_t event) {
  call.context().events[event];
  return {.type = Type, .event = event};
}

Node allocation_node(Call& call, size_t size, void*& pointer) {
  pointer = allocate(call, machine::MemoryKind::device, size);
  require(pointer != nullptr);
  call.context().graph_memory.try_emplace(address_of(pointer));
  return {.type = cudaGraphNodeTypeMemAlloc, .work = call.work(LifetimeWork{address_of(pointer)})};
}

Node free_node(Call& call, void* pointer) {
  require(call.context().graph_memory.contains(address_of(pointer)));
  return {.type = cudaGraphNodeTypeMemFree, .work = call.work(LifetimeWork{address_of(pointer), true, true})};
}

Node any_node(Call& call, cudaGraphNodeParams* parameters) {
  switch (given(parameters).type) {
    case cudaGraphNodeTypeEmpty:
      return {};
    // The second version of each of these structs begins as the first does.
    case cudaGraphNodeTypeKernel:
      return kernel_node(call, reinterpret_cast<const cudaKernelNodeParams*>(&parameters->kernel));
    case cudaGraphNodeTypeMemset:
      return fill_node(call, reinterpret_cast<const cudaMemsetParams*>(&parameters->memset));
    case cudaGraphNodeTypeHost:
      return host_node(call, reinterpret_cast<const cudaHostNodeParams*>(&parameters->host));
    case cudaGraphNodeTypeMemcpy:
      return copy_node(call, checked_copy(call, parameters->memcpy.copyParams));
    case cudaGraphNodeTypeGraph:
      return child_node(call, parameters->graph.graph);
    case cudaGraphNodeTypeWaitEvent:
      return event_node<cudaGraphNodeTypeWaitEvent>(call, parameters->eventWait.event);
    case cudaGraphNodeTypeEventRecord:
      return event_node<cudaGraphNodeTypeEventRecord>(call, parameters->eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
      return allocation_node(call, parameters->alloc.bytesize, parameters->alloc.dptr);
    case cudaGraphNodeTypeMemFree:
      return free_node(call, parameters->free.dptr);
    case cudaGraphNodeTypeConditional:
      return conditional_node(call, parameters->conditional);
    default:
      refuse("semaphore nodes of graphs are not supported", "");
  }
}

void insert(Call& call, cudaGraphNode_t* out, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
            size_t count, Node node) {
  require(dependencies != nullptr || count == 0);
  node.dependencies.assign(dependencies, dependencies + count);
  given(out) = call.add_node(call.context().graphs[graph], std::move(node));
}

void replace(Node& node, Node fresh) {
  require(node.type == fresh.type);
  node.work = std::move(fresh.work);
  node.child = std::move(fresh.child);
  node.event = fresh.event;
}

// The calls that add a node, change it, and change it in an executable graph. A null name is left out.
template <auto Make, class... Parameters>
void add_kind(Calls& calls, const char* add, const char* set, const char* set_in_executable) {
  if (add != nullptr) {
    calls.add(add, [](Call& call, cudaGraphNode_t* out, cudaGraph_t graph,
                      const cudaGraphNode_t* dependencies, size_t count, Parameters... arguments) {
      insert(call, out, graph, dependencies, count, Make(call, arguments...));
    });
  }
  if (set != nullptr) {
    calls.add(set, [](Call& call, cudaGraphNode_t node, Parameters... arguments) {
      replace(node_at(call, node), Make(call, arguments...));
    });
  }
  if (set_in_executable != nullptr) {
    calls.add(set_in_executable,
              [](Call& call, cudaGraphExec_t executable, cudaGraphNode_t node, Parameters... arguments) {
                replace(executable_at(call, executable).graph[node], Make(call, arguments...));
              });
  }
}

template <cudaGraphNodeType Type, auto Get>
void add_getter(Calls& calls, const char* name) {
  calls.add(name, [](Call& call, cudaGraphNode_t handle, std::invoke_result_t<decltype(Get), Node&>* out) {
    Node& node = node_at(call, handle);
    require(node.type == Type);
    given(out) = Get(node);
  });
}

Node copy_node_3d(Call& call, const cudaMemcpy3DParms* parameters) {
  return copy_node(call, checked_copy(call, given(parameters)));
}
Node copy_node_1d(Call& call, void* to, const void* from, size_t size, int kind) {
  return copy_node(call, checked_copy(call, {address_of(to)}, {address_of(from)}, {size}, kind));
}
Node copy_node_to_symbol(Call& call, const void* symbol, const void* from, size_t size, size_t offset,
                         int kind) {
  return copy_node(
      call, checked_copy(call, range_in_symbol(call, symbol, offset), {address_of(from)}, {size}, kind));
}
Node copy_node_from_symbol(Call& call, void* to, const void* symbol, size_t size, size_t offset, int kind) {
  return copy_node(call,
                   checked_copy(call, {address_of(to)}, range_in_symbol(call, symbol, offset), {size}, kind));
}
Node empty_node(Call& /*call*/) { return {}; }
Node allocation_node_of(Call& call, cudaMemAllocNodeParams* parameters) {
  return allocation_node(call, given(parameters).bytesize, parameters->dptr);
}
cudaEvent_t event_of(Node& node) { return node.event; }

void add_memory_queries(Calls& calls) {
  calls.add("cudaDeviceGetGraphMemAttribute", [](Call& call, int device, int /*attribute*/, uint64_t* bytes) {
    given(bytes) = 0;
    for (const auto& [address, state] : call.context().graph_memory) {
      const machine::Allocation* allocation = allocation_at(call, address);
      if (allocation != nullptr && allocation->device == device) *bytes += allocation->region.size;
    }
  });
  calls.add("cudaDeviceGraphMemTrim", [](Call& call, int device) { call.checked_device_index(device); });
  calls.add_alias("cudaDeviceSetGraphMemAttribute", "cudaDeviceGraphMemTrim");
}

}  // namespace

void add_node_calls(Calls& calls) {
  add_kind<kernel_node, const cudaKernelNodeParams*>(
      calls, "cudaGraphAddKernelNode", "cudaGraphKernelNodeSetParams", "cudaGraphExecKernelNodeSetParams");
  add_kind<copy_node_3d, const cudaMemcpy3DParms*>(
      calls, "cudaGraphAddMemcpyNode", "cudaGraphMemcpyNodeSetParams", "cudaGraphExecMemcpyNodeSetParams");
  add_kind<copy_node_1d, void*, const void*, size_t, int>(calls, "cudaGraphAddMemcpyNode1D",
                                                          "cudaGraphMemcpyNodeSetParams1D",
                                                          "cudaGraphExecMemcpyNodeSetParams1D");
  add_kind<copy_node_to_symbol, const void*, const void*, size_t, size_t, int>(
      calls, "cudaGraphAddMemcpyNodeToSymbol", "cudaGraphMemcpyNodeSetParamsToSymbol",
      "cudaGraphExecMemcpyNodeSetParamsToSymbol");
  add_kind<copy_node_from_symbol, void*, const void*, size_t, size_t, int>(
      calls, "cudaGraphAddMemcpyNodeFromSymbol", "cudaGraphMemcpyNodeSetParamsFromSymbol",
      "cudaGraphExecMemcpyNodeSetParamsFromSymbol");
  add_kind<fill_node, const cudaMemsetParams*>(
      calls, "cudaGraphAddMemsetNode", "cudaGraphMemsetNodeSetParams", "cudaGraphExecMemsetNodeSetParams");
  add_kind<host_node, const cudaHostNodeParams*>(calls, "cudaGraphAddHostNode", "cudaGraphHostNodeSetParams",
                                                 "cudaGraphExecHostNodeSetParams");
  add_kind<child_node, cudaGraph_t>(calls, "cudaGraphAddChildGraphNode", nullptr,
                                    "cudaGraphExecChildGraphNodeSetParams");
  add_kind<event_node<cudaGraphNodeTypeEventRecord>, cudaEvent_t>(calls, "cudaGraphAddEventRecordNode",
                                                                  "cudaGraphEventRecordNodeSetEvent",
                                                                  "cudaGraphExecEventRecordNodeSetEvent");
  add_kind<event_node<cudaGraphNodeTypeWaitEvent>, cudaEvent_t>(calls, "cudaGraphAddEventWaitNode",
                                                                "cudaGraphEventWaitNodeSetEvent",
                                                                "cudaGraphExecEventWaitNodeSetEvent");
  add_kind<empty_node>(calls, "cudaGraphAddEmptyNode", nullptr, nullptr);
  add_kind<allocation_node_of, cudaMemAllocNodeParams*>(calls, "cudaGraphAddMemAllocNode", nullptr, nullptr);
  add_kind<free_node, void*>(calls, "cudaGraphAddMemFreeNode", nullptr, nullptr);
  add_kind<any_node, cudaGraphNodeParams*>(calls, "cudaGraphAddNode@12", "cudaGraphNodeSetParams",
                                           "cudaGraphExecNodeSetParams");
  calls.add("cudaGraphAddNode@13",
            [](Call& call, cudaGraphNode_t* out, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
               const void* /*edges*/, size_t count, cudaGraphNodeParams* parameters) {
              insert(call, out, graph, dependencies, count, any_node(call, parameters));
            });
  calls.add_alias("cudaGraphAddNode_v2", "cudaGraphAddNode@13");

  add_getter<cudaGraphNodeTypeKernel, parameters_of_kernel>(calls, "cudaGraphKernelNodeGetParams");
  add_getter<cudaGraphNodeTypeMemcpy, parameters_of_copy>(calls, "cudaGraphMemcpyNodeGetParams");
  add_getter<cudaGraphNodeTypeMemset, parameters_of_fill>(calls, "cudaGraphMemsetNodeGetParams");
  add_getter<cudaGraphNodeTypeHost, parameters_of_host>(calls, "cudaGraphHostNodeGetParams");
  add_getter<cudaGraphNodeTypeEventRecord, event_of>(calls, "cudaGraphEventRecordNodeGetEvent");
  add_getter<cudaGraphNodeTypeWaitEvent, event_of>(calls, "cudaGraphEventWaitNodeGetEvent");
  calls.add("cudaGraphNodeGetType", [](Call& call, cudaGraphNode_t node, cudaGraphNodeType* type) {
    given(type) = node_at(call, node).type;
  });
  calls.add("cudaGraphNodeSetEnabled",
            [](Call& call, cudaGraphExec_t executable, cudaGraphNode_t node, unsigned is_enabled) {
              Node& own = executable_at(call, executable).graph[node];
              require(own.type == cudaGraphNodeTypeKernel || own.type == cudaGraphNodeTypeMemcpy ||
                      own.type == cudaGraphNodeTypeMemset);
              own.is_enabled = is_enabled != 0;
            });
  calls.add("cudaGraphNodeGetEnabled",
            [](Call& call, cudaGraphExec_t executable, cudaGraphNode_t node, unsigned* is_enabled) {
              given(is_enabled) = executable_at(call, executable).graph[node].is_enabled ? 1 : 0;
            });
  calls.add("cudaGraphChildGraphNodeGetGraph", [](Call& call, cudaGraphNode_t handle, cudaGraph_t* graph) {
    const Node& node = node_at(call, handle);
    require(node.type == cudaGraphNodeTypeGraph);
    given(graph) = call.context().graphs.add(node.child);
  });
  add_condition_calls(calls);
  add_memory_queries(calls);
}

}  // namespace warpcheck::cudart
