// The calls that build, change and start graphs.
#include "detect/target.hpp"
#include "gpu/hooks/hook.hpp"
#include "gpu/launches.hpp"
#include "gpu/process.hpp"
#include "gpu/replicas.hpp"
#include "loader/host_stack.hpp"
#include "report/names.hpp"

namespace warpcheck::gpu {
namespace {

// `submit` makes the program's call, with the node's parameters as they then are.
template <class Node, class Submit>
CUresult put_kernel_in_graph(const void* graph, Node& node, Submit submit) {
  const Node given = node;
  CUfunction function = given.func != nullptr ? given.func : reinterpret_cast<CUfunction>(given.kern);
  const InContext inside(given.func == nullptr ? given.ctx : nullptr);
  const LaunchRequest request{.callee = {function, given.kernelParams, given.extra},
                              .size = {{given.gridDimX, given.gridDimY, given.gridDimZ},
                                       {given.blockDimX, given.blockDimY, given.blockDimZ},
                                       given.sharedMemBytes},
                              .is_node = true,
                              .graph = graph};
  return launch(request, [&](const Callee& callee) {
    node = given;
    if (callee.function != function) {
      node.func = callee.function;
      node.kern = nullptr;
      node.kernelParams = callee.parameters;
      node.extra = nullptr;
    }
    return submit();
  });
}

// The first version of the parameters is the start of the second.
CUresult put_kernel_node(Call& call, const void* graph, size_t index) {
  if (call.at<const void*>(index) == nullptr) return call.forward();
  CUDA_KERNEL_NODE_PARAMS_v2 node{};
  std::memcpy(&node, call.at<const void*>(index),
              call.symbol.ends_with("_v2") ? sizeof node : sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
  call.set(index, &node);
  return put_kernel_in_graph(graph, node, [&] { return call.forward(); });
}

void add_memory_of(const void* graph, uint64_t address, size_t size) {
  const Process::Lock lock = Process::instance().lock();
  if (size != 0)
    Process::instance().memory.add({.start = address,
                                    .size = size,
                                    .is_stream_ordered = true,
                                    .graph = graph,
                                    .made_at = loader::capture_stack()});
}

CUresult put_node(Call& call, const void* graph, size_t index) {
  auto* given = call.at<CUgraphNodeParams*>(index);
  if (given != nullptr && given->type == CU_GRAPH_NODE_TYPE_KERNEL) {
    CUgraphNodeParams node = *given;
    call.set(index, &node);
    return put_kernel_in_graph(graph, node.kernel, [&] { return call.forward(); });
  }
  const CUresult result = call.forward();
  if (result == CUDA_SUCCESS && given != nullptr && given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    add_memory_of(graph, given->alloc.dptr, given->alloc.bytesize);
  return result;
}

CUresult add_kernel_node(Call& call) { return put_kernel_node(call, call.at<const void*>(1), 4); }
CUresult add_node(Call& call) {
  return put_node(call, call.at<const void*>(1), call.symbol.ends_with("_v2") ? 5 : 4);
}

CUresult add_allocation_node(Call& call, CUgraphNode* /*node*/, const void* graph) {
  const CUresult result = call.forward();
  if (const auto* node = call.at<const CUDA_MEM_ALLOC_NODE_PARAMS*>(4); result == CUDA_SUCCESS)
    add_memory_of(graph, node->dptr, node->bytesize);
  return result;
}

// The memory that the node used before may no longer be needed. A node does not say which graph it is in.
void forget_uses(const Call& call) {
  const Process::Lock lock = Process::instance().lock();
  Graphs& graphs = Process::instance().graphs;
  call.name().starts_with("cuGraphExec") || call.name() == "cuGraphDestroy"
      ? graphs.forget(call.at<const void*>(0))
      : graphs.forget_all();
}

CUresult change_node(Call& call) {
  forget_uses(call);
  const size_t index = call.name().starts_with("cuGraphExec") ? 2 : 1;
  return call.name().ends_with("KernelNodeSetParams") ? put_kernel_node(call, nullptr, index)
                                                      : put_node(call, nullptr, index);
}

CUresult change_graph(Call& call) {
  forget_uses(call);
  return call.forward();
}

// The program must see its own kernel. It ignores the parameter that a twin has beyond that one's.
CUresult give_kernel_node(Call& call, CUgraphNode /*handle*/, CUDA_KERNEL_NODE_PARAMS_v2* node) {
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS) return result;
  const Process::Lock lock = Process::instance().lock();
  for (const Kernel& kernel : Process::instance().catalog.kernels()) {
    if (kernel.context().has_ended ||
        std::ranges::count(kernel.twins(), node->func, &LoadedTwin::function) == 0)
      continue;
    node->func = kernel.function();
    if (call.symbol.ends_with("_v2")) node->kern = nullptr;
  }
  return result;
}

CUresult begin_capture(Call& call) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) Process::instance().memory.begin_capture();
  return result;
}

CUresult end_capture(Call& call) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  Process::instance().memory.end_capture();
  return result;
}

CUresult instantiate(Call& call, const void** executable, const void* graph) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) Process::instance().graphs.copy(graph, *executable);
  return result;
}

CUresult update(Call& call, const void* executable, const void* graph) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) Process::instance().graphs.copy(graph, executable);
  return result;
}

void report_freed(Process& process, const Graphs::Use& use) {
  const machine::CallStack stack{loader::capture_stack()};
  process.reporter.note_host(
      stack, report::Kind::use_after_free, use.block->start, [&](report::Finding& finding) {
        const std::vector<uint32_t>& offsets = use.kernel->code()->argument_offsets();
        const int64_t argument = std::ranges::upper_bound(offsets, use.argument) - offsets.begin();
        finding.kernel = report::signature_of(use.kernel->symbol()).name;
        finding.message = "the graph runs this kernel with argument " + std::to_string(argument) +
                          ", whose memory has been freed";
        finding.details["argument"] = argument;
        Replicas replicas;
        detect::add_history(finding, *replicas.add(use.block), process.reporter);
      });
}

CUresult launch_graph(Call& call, const void* executable, CUstream stream) {
  Process& process = Process::instance();
  Process::Lock lock = process.lock();
  for (const Graphs::Use& use : process.graphs.take_freed(executable)) report_freed(process, use);
  Context* context = process.catalog.current_context();
  stream = call.stream_meant_by(stream);
  const bool copies = context != nullptr && context->has_table() && graph_capturing(stream) == nullptr;
  const Table::Copy copy = copies ? context->table().copy_for(stream) : Table::Copy();
  lock.unlock();
  copy.issue(stream);
  return call.forward();
}

}  // namespace

WARPCHECK_HOOK_PTSZ("cuStreamBeginCapture_v2", begin_capture)
WARPCHECK_HOOK_PTSZ("cuStreamBeginCaptureToGraph", begin_capture)
WARPCHECK_HOOK_PTSZ("cuStreamEndCapture", end_capture)
WARPCHECK_HOOK("cuGraphAddKernelNode", add_kernel_node)
WARPCHECK_HOOK("cuGraphAddKernelNode_v2", add_kernel_node)
WARPCHECK_HOOK("cuGraphAddMemAllocNode", add_allocation_node)
WARPCHECK_HOOK("cuGraphAddNode", add_node)
WARPCHECK_HOOK("cuGraphAddNode_v2", add_node)
WARPCHECK_HOOK("cuGraphKernelNodeGetParams", give_kernel_node)
WARPCHECK_HOOK("cuGraphKernelNodeGetParams_v2", give_kernel_node)
WARPCHECK_HOOK("cuGraphKernelNodeSetParams", change_node)
WARPCHECK_HOOK("cuGraphKernelNodeSetParams_v2", change_node)
WARPCHECK_HOOK("cuGraphExecKernelNodeSetParams", change_node)
WARPCHECK_HOOK("cuGraphExecKernelNodeSetParams_v2", change_node)
WARPCHECK_HOOK("cuGraphNodeSetParams", change_node)
WARPCHECK_HOOK("cuGraphExecNodeSetParams", change_node)
WARPCHECK_HOOK("cuGraphNodeSetEnabled", change_graph)
WARPCHECK_HOOK("cuGraphDestroyNode", change_graph)
WARPCHECK_HOOK("cuGraphDestroy", change_graph)
WARPCHECK_HOOK("cuGraphExecDestroy", change_graph)
WARPCHECK_HOOK("cuGraphInstantiate", instantiate)
WARPCHECK_HOOK("cuGraphInstantiate_v2", instantiate)
WARPCHECK_HOOK("cuGraphInstantiateWithFlags", instantiate)
WARPCHECK_HOOK_PTSZ("cuGraphInstantiateWithParams", instantiate)
WARPCHECK_HOOK("cuGraphExecUpdate", update)
WARPCHECK_HOOK("cuGraphExecUpdate_v2", update)
WARPCHECK_HOOK_PTSZ("cuGraphLaunch", launch_graph)

}  // namespace warpcheck::gpu
