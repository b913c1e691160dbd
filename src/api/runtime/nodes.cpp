// The nodes of a graph, a kind at a time.
#include "api/runtime/nodes.hpp"

#include "api/runtime/copies.hpp"
#include "api/runtime/edges.hpp"
#include "api/runtime/launches.hpp"
#include "api/runtime/pools.hpp"
#include "device/graphs/conditions.hpp"
#include "device/memory/copies.hpp"

namespace warpcheck::runtime {
namespace {

template <auto Check, class... Parameters>
Node copy_node(Call& call, Parameters... arguments) {
  return node_of(call.work(Check(call, arguments...)));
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
  return node_of(call.work(
      checked_fill(call, {address_of(to), pitch}, {width * element_size, height}, value, element_size)));
}

cudaMemsetParams parameters_of_fill(Node& node) {
  const auto& [to, extent, value, element_size] = std::get<FillWork>(node.work.what);
  return {reinterpret_cast<void*>(to.address), to.pitch,     value, element_size,
          extent.width / element_size,         extent.height};
}

Node host_node(Call& call, const cudaHostNodeParams* parameters) {
  require(given(parameters).fn != nullptr);
  return node_of(call.work(HostWork{parameters->fn, parameters->userData}));
}

cudaHostNodeParams parameters_of_host(Node& node) {
  const HostWork& work = std::get<HostWork>(node.work.what);
  return {work.function, work.data};
}

Node child_node(Call& call, GraphHandle child) { return child_graph_node(call, child); }
Node recording_node(Call& call, EventHandle event) { return event_node(call, NodeType::record_event, event); }
Node waiting_node(Call& call, EventHandle event) { return event_node(call, NodeType::wait_for_event, event); }
Node empty_node(Call& /*call*/) { return {}; }
EventHandle event_of(Node& node) { return node.event; }

Node allocating_node(Call& call, cudaMemAllocNodeParams* parameters) {
  auto& [properties, accesses, access_count, size, pointer] = given(parameters);
  const int device = device_of(properties);
  Node node = allocation_node(call, device, size, grants_of(accesses, access_count));
  pointer = pointer_to(std::get<LifetimeWork>(node.work.what).address);
  return node;
}

Node node_with_condition(Call& call, cudaConditionalNodeParams& parameters) {
  const ConditionalType type = parameters.type == cudaGraphCondTypeIf      ? ConditionalType::if_else
                               : parameters.type == cudaGraphCondTypeWhile ? ConditionalType::loop
                                                                           : ConditionalType::switch_on_value;
  Node node = conditional_node(call, parameters.handle, type, parameters.size);
  parameters.phGraph_out = reinterpret_cast<cudaGraph_t*>(bodies_of_condition(call, parameters.handle));
  return node;
}

// The access of other devices is left out.
cudaMemAllocNodeParams parameters_of_allocation(Node& node) {
  const uint64_t address = std::get<LifetimeWork>(node.work.what).address;
  const machine::Allocation& allocation = *Process::instance().platform().machine.memory.find(address);
  return {.poolProps = {.allocType = cudaMemAllocationTypePinned,
                        .location = {cudaMemLocationTypeDevice, allocation.device}},
          .bytesize = allocation.region.size,
          .dptr = pointer_to(address)};
}

uint64_t freed_address(Node& node) { return std::get<LifetimeWork>(node.work.what).address; }

Node& kernel_node_at(const Call& call, NodeHandle handle) {
  Node& node = node_at(call, handle);
  require(std::holds_alternative<KernelWork>(node.work.what));
  return node;
}

void set_node_attribute(Node& node, const cudaLaunchAttribute& attribute) {
  auto& kernel = std::get<KernelWork>(node.work.what);
  LaunchRequest request{.is_cooperative = kernel.is_cooperative};
  apply_attribute(request, attribute);
  if (attribute.id == cudaLaunchAttributeClusterDimension)
    loader::refuse("giving a graph's node clusters is not supported", "capture a launch that has them");
  require(!request.is_cooperative || kernel.config.grid.count() <= kernel.config.most_resident_blocks,
          Error::cooperative_grid_too_large);
  kernel.is_cooperative = request.is_cooperative;
  node.hints[attribute.id] = std::bit_cast<Stream::Hint>(attribute.val);
}

void add_node_attribute_calls(Calls& calls) {
  constexpr int kLastLaunchAttribute = 16;
  calls.add("cudaGraphKernelNodeSetAttribute",
            [](Call& call, NodeHandle node, cudaLaunchAttributeID id, const cudaLaunchAttributeValue* value) {
              set_node_attribute(kernel_node_at(call, node), {.id = id, .val = given(value)});
            });
  calls.add("cudaGraphKernelNodeGetAttribute",
            [](Call& call, NodeHandle handle, int id, cudaLaunchAttributeValue* value) {
              Node& node = kernel_node_at(call, handle);
              require(id > cudaLaunchAttributeIgnore && id <= kLastLaunchAttribute);
              given(value) = std::bit_cast<cudaLaunchAttributeValue>(node.hints[id]);
              if (id == cudaLaunchAttributeCooperative)
                value->cooperative = std::get<KernelWork>(node.work.what).is_cooperative ? 1 : 0;
            });
  calls.add("cudaGraphKernelNodeCopyAttributes", [](Call& call, NodeHandle to, NodeHandle from) {
    const Node& source = kernel_node_at(call, from);
    const int is_cooperative = std::get<KernelWork>(source.work.what).is_cooperative ? 1 : 0;
    set_node_attribute(kernel_node_at(call, to),
                       {.id = cudaLaunchAttributeCooperative, .val = {.cooperative = is_cooperative}});
    kernel_node_at(call, to).hints = source.hints;
  });
}

template <auto Check, class... Parameters>
void add_copy_kind(Calls& calls, const std::string& suffix,
                   CopyWork (* /*signature*/)(Call&, Parameters...)) {
  add_kind<copy_node<Check, Parameters...>, Parameters...>(
      calls, ("cudaGraphAddMemcpyNode" + suffix).c_str(), ("cudaGraphMemcpyNodeSetParams" + suffix).c_str(),
      ("cudaGraphExecMemcpyNodeSetParams" + suffix).c_str());
}

void add_kinds(Calls& calls) {
  add_kind<kernel_node, const cudaKernelNodeParams*>(
      calls, "cudaGraphAddKernelNode", "cudaGraphKernelNodeSetParams", "cudaGraphExecKernelNodeSetParams");
  add_copy_kind<box_copy>(calls, "", box_copy);
  add_copy_kind<linear_copy>(calls, "1D", linear_copy);
  add_copy_kind<copy_to_symbol>(calls, "ToSymbol", copy_to_symbol);
  add_copy_kind<copy_from_symbol>(calls, "FromSymbol", copy_from_symbol);
  add_kind<fill_node, const cudaMemsetParams*>(
      calls, "cudaGraphAddMemsetNode", "cudaGraphMemsetNodeSetParams", "cudaGraphExecMemsetNodeSetParams");
  add_kind<host_node, const cudaHostNodeParams*>(calls, "cudaGraphAddHostNode", "cudaGraphHostNodeSetParams",
                                                 "cudaGraphExecHostNodeSetParams");
  add_kind<child_node, GraphHandle>(calls, "cudaGraphAddChildGraphNode", nullptr,
                                    "cudaGraphExecChildGraphNodeSetParams");
  add_kind<recording_node, EventHandle>(calls, "cudaGraphAddEventRecordNode",
                                        "cudaGraphEventRecordNodeSetEvent",
                                        "cudaGraphExecEventRecordNodeSetEvent");
  add_kind<waiting_node, EventHandle>(calls, "cudaGraphAddEventWaitNode", "cudaGraphEventWaitNodeSetEvent",
                                      "cudaGraphExecEventWaitNodeSetEvent");
  add_kind<empty_node>(calls, "cudaGraphAddEmptyNode", nullptr, nullptr);
  add_kind<allocating_node, cudaMemAllocNodeParams*>(calls, "cudaGraphAddMemAllocNode", nullptr, nullptr);
  add_kind<free_node, void*>(calls, "cudaGraphAddMemFreeNode", nullptr, nullptr);
  add_kind<any_node, cudaGraphNodeParams*>(calls, "cudaGraphAddNode@12", "cudaGraphNodeSetParams",
                                           "cudaGraphExecNodeSetParams");
  calls.add("cudaGraphAddNode@13",
            [](Call& call, NodeHandle* out, GraphHandle graph, const NodeHandle* dependencies,
               const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* parameters) {
              require_plain_edges(edges, count);
              given(out) = insert(call, graph, given_array(dependencies, count), any_node(call, parameters));
            });
  calls.add_alias("cudaGraphAddNode_v2", "cudaGraphAddNode@13");
}

}  // namespace

cudaGraphNodeType type_of(const Node& node) {
  constexpr std::array kTypes{
      cudaGraphNodeTypeEmpty,     cudaGraphNodeTypeKernel,      cudaGraphNodeTypeMemcpy,
      cudaGraphNodeTypeMemset,    cudaGraphNodeTypeHost,        cudaGraphNodeTypeGraph,
      cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeEventRecord, cudaGraphNodeTypeMemAlloc,
      cudaGraphNodeTypeMemFree,   cudaGraphNodeTypeConditional};
  constexpr int kBatchOfStreamValues = 12;  // Only the driver has a name for it.
  if (node.type == NodeType::stream_values) return std::bit_cast<cudaGraphNodeType>(kBatchOfStreamValues);
  return kTypes.at(static_cast<size_t>(node.type));
}

Node kernel_node(Call& call, const cudaKernelNodeParams* parameters) {
  const auto& [function, grid, block, shared, arguments, extra] = given(parameters);
  return node_of(
      call.work(checked_launch(call, request_of(function, grid, block, arguments, shared, extra))));
}

cudaKernelNodeParams parameters_of_kernel(Node& node) {
  // A captured call of a library is a kernel node too.
  require(std::holds_alternative<KernelWork>(node.work.what), Error::not_supported);
  auto& [kernel, config, is_cooperative, symbol] = std::get<KernelWork>(node.work.what);
  auto& arguments = node.argument_pointers;
  arguments.clear();
  for (const machine::Parameter& parameter : kernel->parameters())
    arguments.push_back(&config.arguments[parameter.offset]);
  return {symbol->host_function != nullptr ? const_cast<void*>(symbol->host_function) : symbol,
          {config.grid.x, config.grid.y, config.grid.z},
          {config.block.x, config.block.y, config.block.z},
          config.dynamic_shared_size,
          arguments.data()};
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
    case cudaGraphNodeTypeMemAlloc:
      return allocating_node(call, reinterpret_cast<cudaMemAllocNodeParams*>(&parameters->alloc));
    case cudaGraphNodeTypeMemcpy:
      return copy_node<box_copy>(call, &parameters->memcpy.copyParams);
    case cudaGraphNodeTypeGraph:
      return child_graph_node(call, {address_of(parameters->graph.graph)},
                              parameters->graph.ownership == cudaGraphChildGraphOwnershipMove);
    case cudaGraphNodeTypeWaitEvent:
      return waiting_node(call, {address_of(parameters->eventWait.event)});
    case cudaGraphNodeTypeEventRecord:
      return recording_node(call, {address_of(parameters->eventRecord.event)});
    case cudaGraphNodeTypeMemFree:
      return free_node(call, parameters->free.dptr);
    case cudaGraphNodeTypeConditional:
      return node_with_condition(call, parameters->conditional);
    default:
      loader::refuse("semaphore nodes of graphs are not supported");
  }
}

void add_node_calls(Calls& calls) {
  add_kinds(calls);
  add_node_attribute_calls(calls);
  add_getter<NodeType::allocate, parameters_of_allocation>(calls, "cudaGraphMemAllocNodeGetParams");
  add_getter<NodeType::free, freed_address>(calls, "cudaGraphMemFreeNodeGetParams");
  add_getter<NodeType::kernel, parameters_of_kernel>(calls, "cudaGraphKernelNodeGetParams");
  add_getter<NodeType::copy, parameters_of_copy>(calls, "cudaGraphMemcpyNodeGetParams");
  add_getter<NodeType::fill, parameters_of_fill>(calls, "cudaGraphMemsetNodeGetParams");
  add_getter<NodeType::host, parameters_of_host>(calls, "cudaGraphHostNodeGetParams");
  add_getter<NodeType::record_event, event_of>(calls, "cudaGraphEventRecordNodeGetEvent");
  add_getter<NodeType::wait_for_event, event_of>(calls, "cudaGraphEventWaitNodeGetEvent");
  calls.add("cudaGraphNodeGetType", [](Call& call, NodeHandle node, cudaGraphNodeType* type) {
    given(type) = type_of(node_at(call, node));
  });
  calls.add("cudaGraphNodeSetEnabled",
            [](Call& call, ExecutableHandle executable, NodeHandle node, unsigned is_enabled) {
              enable_node(call, executable, node, is_enabled != 0);
            });
  calls.add("cudaGraphNodeGetEnabled",
            [](Call& call, ExecutableHandle executable, NodeHandle node, unsigned* is_enabled) {
              given(is_enabled) = executable_at(call, executable)[node].is_enabled ? 1 : 0;
            });
  calls.add("cudaGraphChildGraphNodeGetGraph", [](Call& call, NodeHandle handle, GraphHandle* graph) {
    const Node& node = node_at(call, handle);
    require(node.type == NodeType::child_graph);
    given(graph) = expose_graph(call, node.child);
  });
  calls.add("cudaGraphConditionalHandleCreate", [](Call& call, uint64_t* handle, GraphHandle graph,
                                                   unsigned default_value, unsigned flags) {
    require(flags <= cudaGraphCondAssignDefault);
    given(handle) = create_condition(call, graph, flags != 0 ? std::optional(default_value) : std::nullopt);
  });
}

}  // namespace warpcheck::runtime
