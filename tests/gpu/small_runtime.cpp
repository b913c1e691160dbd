// As much of the CUDA runtime as the cases need, on the driver API alone. NVIDIA's runtime needs a real
// driver, and the CPU device would take its place. With this one, `warpcheck --gpu` finds the CPU device
// where a GPU would be. It is linked with --wrap=__cudaRegisterFatBinary, since the CPU device knows a
// runtime by that name.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <tuple>
#include <utility>

namespace {

struct Module {
  const void* image;
  CUlibrary library = nullptr;
};
struct Symbol {
  Module* module;
  const char* name;
};
struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared;
  CUstream stream;
};

std::map<const void*, Symbol>& symbols() {
  static std::map<const void*, Symbol> all;
  return all;
}
thread_local Configuration configuration;
thread_local CUresult last_error;

void start() {
  static CUcontext context = [] {
    CUcontext primary = nullptr;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&primary, 0);
    return primary;
  }();
  cuCtxSetCurrent(context);
}

// The runtime and the driver number their errors alike.
cudaError_t kept(CUresult result) {
  if (result != CUDA_SUCCESS) last_error = result;
  return static_cast<cudaError_t>(result);
}
#define FORWARD(call) (start(), kept(call))

CUlibrary library_of(const Symbol& symbol) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  start();
  if (symbol.module->library == nullptr)
    cuLibraryLoadData(&symbol.module->library, symbol.module->image, nullptr, nullptr, 0, nullptr, nullptr,
                      0);
  return symbol.module->library;
}

CUkernel kernel_of(const void* stub) {
  const Symbol& symbol = symbols().at(stub);
  CUkernel kernel = nullptr;
  cuLibraryGetKernel(&kernel, library_of(symbol), symbol.name);
  return kernel;
}

CUdeviceptr variable_of(const void* shadow) {
  const Symbol& symbol = symbols().at(shadow);
  CUdeviceptr address = 0;
  cuLibraryGetGlobal(&address, nullptr, library_of(symbol), symbol.name);
  return address;
}

CUdeviceptr number(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
CUdeviceptr* place(void** pointer) { return reinterpret_cast<CUdeviceptr*>(pointer); }

CUDA_KERNEL_NODE_PARAMS node_of(const cudaKernelNodeParams& node) {
  return {nullptr,           node.gridDim.x,  node.gridDim.y,      node.gridDim.z,
          node.blockDim.x,   node.blockDim.y, node.blockDim.z,     node.sharedMemBytes,
          node.kernelParams, node.extra,      kernel_of(node.func)};
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

Module* __wrap___cudaRegisterFatBinary(const void* image) { return new Module{image}; }
void __cudaRegisterFatBinaryEnd(Module* /*module*/) {}
void __cudaUnregisterFatBinary(Module* /*module*/) {}
bool __cudaInitModule(Module* /*module*/) { return true; }
void __cudaRegisterFunction(Module* module, const void* stub, const char* name) {
  symbols()[stub] = {module, name};
}
void __cudaRegisterVar(Module* module, const void* shadow, const char* name) {
  symbols()[shadow] = {module, name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream stream) {
  configuration = {grid, block, shared, stream};
  return 0;
}
unsigned __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, CUstream* stream) {
  std::tie(*grid, *block, *shared, *stream) =
      std::tie(configuration.grid, configuration.block, configuration.shared, configuration.stream);
  return 0;
}
cudaError_t __cudaGetKernel(CUkernel* kernel, const void* stub) {
  *kernel = kernel_of(stub);
  return cudaSuccess;
}
cudaError_t __cudaLaunchKernel(CUfunction kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               CUstream stream) {
  return FORWARD(cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                                arguments, nullptr));
}
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                        size_t shared, CUstream stream) {
  return FORWARD(cuLaunchCooperativeKernel(reinterpret_cast<CUfunction>(kernel_of(stub)), grid.x, grid.y,
                                           grid.z, block.x, block.y, block.z, shared, stream, arguments));
}
cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return FORWARD(
      cuKernelSetAttribute(static_cast<CUfunction_attribute>(attribute), value, kernel_of(stub), 0));
}

cudaError_t cudaGetLastError() { return static_cast<cudaError_t>(std::exchange(last_error, CUDA_SUCCESS)); }
cudaError_t cudaDeviceSynchronize() { return FORWARD(cuCtxSynchronize()); }

cudaError_t cudaMalloc(void** pointer, size_t size) { return FORWARD(cuMemAlloc(place(pointer), size)); }
cudaError_t cudaMallocHost(void** pointer, size_t size) { return FORWARD(cuMemAllocHost(pointer, size)); }
cudaError_t cudaMallocAsync(void** pointer, size_t size, CUstream stream) {
  return FORWARD(cuMemAllocAsync(place(pointer), size, stream));
}
cudaError_t cudaFree(void* pointer) { return FORWARD(cuMemFree(number(pointer))); }
cudaError_t cudaFreeAsync(void* pointer, CUstream stream) {
  return FORWARD(cuMemFreeAsync(number(pointer), stream));
}
cudaError_t cudaMemset(void* to, int value, size_t size) {
  return FORWARD(cuMemsetD8(number(to), value, size));
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind /*kind*/) {
  return FORWARD(cuMemcpy(number(to), number(from), size));
}
cudaError_t cudaMemcpyToSymbol(const void* shadow, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind /*kind*/) {
  return FORWARD(cuMemcpyHtoD(variable_of(shadow) + offset, from, size));
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* shadow, size_t size, size_t offset,
                                 cudaMemcpyKind /*kind*/) {
  return FORWARD(cuMemcpyDtoH(to, variable_of(shadow) + offset, size));
}

cudaError_t cudaStreamCreateWithFlags(CUstream* stream, unsigned flags) {
  return FORWARD(cuStreamCreate(stream, flags));
}
cudaError_t cudaStreamCreate(CUstream* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamSynchronize(CUstream stream) { return FORWARD(cuStreamSynchronize(stream)); }
cudaError_t cudaStreamBeginCapture(CUstream stream, cudaStreamCaptureMode mode) {
  return FORWARD(cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}
cudaError_t cudaStreamEndCapture(CUstream stream, CUgraph* graph) {
  return FORWARD(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaGraphCreate(CUgraph* graph, unsigned flags) { return FORWARD(cuGraphCreate(graph, flags)); }
cudaError_t cudaGraphAddKernelNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count,
                                   const cudaKernelNodeParams* given) {
  const CUDA_KERNEL_NODE_PARAMS node = node_of(*given);
  return FORWARD(cuGraphAddKernelNode(added, graph, before, count, &node));
}
cudaError_t cudaGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode changed,
                                             const cudaKernelNodeParams* given) {
  const CUDA_KERNEL_NODE_PARAMS node = node_of(*given);
  return FORWARD(cuGraphExecKernelNodeSetParams(executable, changed, &node));
}
cudaError_t cudaGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return FORWARD(cuGraphInstantiateWithFlags(executable, graph, flags));
}
cudaError_t cudaGraphLaunch(CUgraphExec executable, CUstream stream) {
  return FORWARD(cuGraphLaunch(executable, stream));
}
}
