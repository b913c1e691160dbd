// nvcc: -lcuda -Wno-deprecated-declarations
// builds: optimised
// Programs that use the driver API, by itself or beside the runtime.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "case.cuh"

constexpr const char* kAdder = R"(
.version 8.0
.target sm_80
.visible .global .align 4 .u32 step = 5;
.visible .func (.param .u32 sum) add_step(.param .u32 value) {
  .reg .u32 a, b;
  ld.param.u32 a, [value];
  ld.global.u32 b, [step];
  add.u32 a, a, b;
  st.param.u32 [sum], a;
})";
constexpr const char* kStepper = R"(
.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .u32 sum) add_step(.param .u32 value);
.visible .entry advance(.param .u64 word) {
  .reg .u64 p;
  .reg .u32 a;
  .param .u32 value;
  .param .u32 sum;
  ld.param.u64 p, [word];
  ld.u32 a, [p];
  st.param.u32 [value], a;
  call (sum), add_step, (value);
  ld.param.u32 a, [sum];
  st.u32 [p], a;
})";

CUmodule linked_module() {
  CUlinkState link = nullptr;
  cuLinkCreate(0, nullptr, nullptr, &link);
  for (const char* text : {kAdder, kStepper})
    cuLinkAddData(link, CU_JIT_INPUT_PTX, const_cast<char*>(text), std::strlen(text), "", 0, nullptr,
                  nullptr);
  void* image = nullptr;
  cuLinkComplete(link, &image, nullptr);
  CUmodule module = nullptr;
  cuModuleLoadData(&module, image);
  cuLinkDestroy(link);
  return module;
}

CUfunction advance_in(CUmodule module) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, module, "advance");
  return function;
}

template <class Kernel>
CUfunction function_of(Kernel* kernel) {
  CUfunction function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel));
  return function;
}

CUresult launch(CUfunction function, unsigned threads, void* pointer, CUstream stream = nullptr) {
  void* argument = static_cast<void*>(&pointer);
  return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, &argument, nullptr);
}

CUcontext new_context() {
  cuInit(0);
  CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
  cuCtxCreate(&context, nullptr, 0, 0);
#else
  cuCtxCreate(&context, 0, 0);
#endif
  return context;
}

CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

__global__ void set(int* values) { values[threadIdx.x] = 1; }

__global__ void overrun(int* values) {
  // expect: out-of-bounds "past the end of argument 1" "index 32"
  values[threadIdx.x] = 1;
}

CASE(one_thread_too_many) {
  new_context();
  CUdeviceptr values = 0;
  // related: allocated
  cuMemAlloc(&values, 32 * sizeof(int));
  launch(function_of(overrun), fixed ? 32 : 33, reinterpret_cast<void*>(values));
  return all_equal(reinterpret_cast<int*>(values), 32, 1);
}

CASE(every_form_of_launch) {
  int* word = filled(1, 0);
  CUfunction advance = advance_in(linked_module());
  CUstream stream = nullptr;
  cuStreamCreate(&stream, 0);
  void* argument = static_cast<void*>(&word);
  size_t size = sizeof word;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, argument, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                             CU_LAUNCH_PARAM_END};
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream};
  launch(advance, 1, word);
  cuLaunchKernel(advance, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra.data());
  cuLaunchKernelEx(&config, advance, &argument, nullptr);
  cuLaunchCooperativeKernel(advance, 1, 1, 1, 1, 1, 1, 0, stream, &argument);
  CUDA_LAUNCH_PARAMS on_each_device{advance, 1, 1, 1, 1, 1, 1, 0, stream, &argument};
  cuLaunchCooperativeKernelMultiDevice(&on_each_device, 1, 0);
  cuFuncSetBlockShape(advance, 1, 1, 1);
  cuParamSetv(advance, 0, argument, size);
  cuParamSetSize(advance, size);
  cuLaunch(advance);
  cuLaunchGrid(advance, 1, 1);
  cuLaunchGridAsync(advance, 1, 1, stream);
  return all_equal(word, 1, 8 * 5);
}

CASE(buffer_of_arguments_too_short) {
  int* word = filled(1, 0);
  size_t size = fixed ? sizeof word : sizeof *word;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, static_cast<void*>(&word),
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  // expect: invalid-launch "its buffer of arguments has 4 bytes, and the kernel takes 8"
  cuLaunchKernel(function_of(set), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra.data());
  return all_equal(word, 1, 1);
}

CASE(module_unloaded) {
  int* word = filled(1, 0);
  CUmodule module = linked_module();
  CUfunction advance = advance_in(module);
  void* argument = static_cast<void*>(&word);
  // related: unloaded
  if (!fixed) cuModuleUnload(module);
  // expect: invalid-launch "its kernel's module has been unloaded"
  cuLaunchKernel(advance, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
  return all_equal(word, 1, 5);
}

CASE(variable_of_a_module) {
  int* word = filled(1, 0);
  CUmodule module = linked_module();
  CUdeviceptr step = 0;
  cuModuleGetGlobal(&step, nullptr, module, "step");
  const std::array<int, 2> values{7, 7};
  // expect: out-of-bounds "cuMemcpyHtoD writes 8 bytes" "`step`"
  cuMemcpyHtoD(step, values.data(), fixed ? sizeof(int) : sizeof values);
  launch(advance_in(module), 1, word);
  return all_equal(word, 1, 7);
}

// advice: "each thread needs a current context; make one current with"
CASE(thread_without_a_context) {
  CUcontext context = new_context();
  int* word = filled(1, 0);
  CUfunction advance = advance_in(linked_module());
  void* argument = static_cast<void*>(&word);
  std::thread([&] {
    if (fixed) cuCtxSetCurrent(context);
    // expect: invalid-launch "CUDA_ERROR_INVALID_CONTEXT" "cuCtxSetCurrent"
    cuLaunchKernel(advance, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
  }).join();
  return all_equal(word, 1, 5);
}

__global__ void outlive(int* values) {
  // expect: use-after-free
  values[threadIdx.x] = 1;
}

CASE(memory_of_a_destroyed_context) {
  int* own = allocate<int>(32);
  CUcontext context = new_context();
  int* foreign = allocate<int>(32);
  // related: freed
  cuCtxDestroy(context);
  outlive<<<1, 32>>>(fixed ? own : foreign);
  return fixed && all_equal(own, 32, 1);
}

__global__ void add_one(int* values) {
  // expect: stream-race "the default stream of context 1"
  values[threadIdx.x] += 1;
}

CASE(contexts_do_not_take_turns) {
  int* values = filled(32, 0);
  cudaDeviceSynchronize();
  CUevent event = nullptr;
  cuEventCreate(&event, 0);
  set<<<1, 32>>>(values);
  cuCtxRecordEvent(nullptr, event);
  CUcontext context = new_context();
  if (fixed) cuCtxWaitEvent(context, event);
  add_one<<<1, 32>>>(values);
  return fixed && all_equal(values, 32, 2);
}

__global__ void follow(int* values) {
  // expect: stream-race "cuMemsetD32Async" "the default stream of thread"
  values[threadIdx.x] += 1;
}

// The per-thread default stream is not ordered with another blocking stream, and the legacy one is.
CASE(entry_point_for_the_per_thread_stream) {
  int* values = allocate<int>(32);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  void* found = nullptr;
  cudaGetDriverEntryPointByVersion("cuMemsetD32Async", &found, 12000,
                                   fixed ? cudaEnableLegacyStream : cudaEnablePerThreadDefaultStream);
  reinterpret_cast<PFN_cuMemsetD32Async_v3020>(found)(address(values), 4, 32, nullptr);
  follow<<<1, 32, 0, stream>>>(values);
  return all_equal(values, 32, 5);
}

CASE(entry_points_of_each_version) {
  using Oldest = CUresult (*)(CUcontext*, unsigned, CUdevice);
  using Newest = CUresult (*)(CUcontext*, CUctxCreateParams*, unsigned, CUdevice);
  void* oldest = nullptr;
  void* newest = nullptr;
  cuGetProcAddress("cuCtxCreate", &oldest, 11000, 0, nullptr);
  cuGetProcAddress("cuCtxCreate", &newest, 12050, 0, nullptr);
  cuInit(0);
  CUcontext context = nullptr;
  std::array<unsigned, 2> flags{};
  reinterpret_cast<Oldest>(oldest)(&context, CU_CTX_SCHED_YIELD, 0);
  cuCtxGetFlags(flags.data());
  reinterpret_cast<Newest>(newest)(&context, nullptr, CU_CTX_SCHED_SPIN, 0);
  cuCtxGetFlags(&flags[1]);
  return (flags[0] & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_YIELD &&
         (flags[1] & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_SPIN;
}

__global__ void use_pooled(int* values) {
  // expect: use-after-free
  values[threadIdx.x] = 1;
}

CASE(memory_back_in_its_pool) {
  new_context();
  CUmemPoolProps properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemoryPool pool = nullptr;
  cuMemPoolCreate(&pool, &properties);
  CUdeviceptr values = 0;
  cuMemAllocFromPoolAsync(&values, 128, pool, nullptr);
  if (!fixed) cuMemFreeAsync(values, nullptr);
  use_pooled<<<1, 32>>>(reinterpret_cast<int*>(values));
  cuuint64_t used = 0;
  cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
  return used == 128;
}

__global__ void fill_pinned(int* values) {
  // expect: out-of-bounds "pinned allocation"
  values[threadIdx.x] = 1;
}

CASE(pool_of_host_memory) {
  new_context();
  CUmemPoolProps properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}};
  CUmemoryPool pool = nullptr;
  cuMemPoolCreate(&pool, &properties);
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  cuMemPoolSetAccess(pool, &access, 1);
  CUdeviceptr values = 0;
  cuMemAllocFromPoolAsync(&values, 128, pool, nullptr);
  fill_pinned<<<1, fixed ? 32 : 33>>>(reinterpret_cast<int*>(values));
  cuCtxSynchronize();
  return reinterpret_cast<int*>(values)[31] == 1 && cuMemFreeAsync(values, nullptr) == CUDA_SUCCESS;
}

__global__ void in_graph(int* values) {
  // expect: stream-race "parallel branches of a graph"
  values[threadIdx.x] += 1;
}

CASE(graph_with_a_missing_edge) {
  CUcontext context = new_context();
  int* values = allocate<int>(32);
  CUgraph graph = nullptr;
  cuGraphCreate(&graph, 0);
  CUgraphNode fill = nullptr;
  CUgraphNode kernel = nullptr;
  const CUDA_MEMSET_NODE_PARAMS filling{address(values), 0, 4, sizeof(int), 32, 1};
  cuGraphAddMemsetNode(&fill, graph, nullptr, 0, &filling, context);
  void* argument = static_cast<void*>(&values);
  const CUDA_KERNEL_NODE_PARAMS launching{function_of(in_graph), 1, 1, 1, 32, 1, 1, 0, &argument};
  cuGraphAddKernelNode(&kernel, graph, &fill, fixed ? 1 : 0, &launching);
  CUgraphExec executable = nullptr;
  cuGraphInstantiate(&executable, graph, 0);
  cuGraphLaunch(executable, nullptr);
  CUDA_KERNEL_NODE_PARAMS kept{};
  cuGraphKernelNodeGetParams(kernel, &kept);
  return kept.func == launching.func && kept.blockDimX == 32 && all_equal(values, 32, 5);
}

CASE(user_object_lasts_as_long_as_an_executable) {
  new_context();
  static std::atomic<int> destroyed = 0;
  CUuserObject object = nullptr;
  cuUserObjectCreate(&object, nullptr, [](void*) { ++destroyed; }, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  cuGraphCreate(&graph, 0);
  cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  cuGraphInstantiate(&executable, graph, 0);
  cuGraphDestroy(graph);
  cuLaunchHostFunc(nullptr, [](void*) {}, nullptr);
  cuCtxSynchronize();
  const bool has_lasted = destroyed == 0;
  cuGraphExecDestroy(executable);
  cuLaunchHostFunc(nullptr, [](void*) {}, nullptr);
  cuCtxSynchronize();
  return has_lasted && destroyed == 1;
}

__global__ void sample(cudaTextureObject_t texture, float* out) { *out = tex2D<float>(texture, 1, 0.5F); }

CASE(texture_over_an_array) {
  float* out = allocate<float>(1);
  const CUDA_ARRAY_DESCRIPTOR shape{2, 2, CU_AD_FORMAT_FLOAT, 1};
  CUarray array = nullptr;
  cuArrayCreate(&array, &shape);
  const std::array<float, 6> texels{2, 4, 6, 8};
  CUDA_MEMCPY2D copy{0, 0, CU_MEMORYTYPE_HOST, texels.data(), 0, nullptr, 0, 0, 0, CU_MEMORYTYPE_ARRAY};
  copy.dstArray = array;
  copy.WidthInBytes = 2 * sizeof(float);
  copy.Height = fixed ? 2 : 3;
  // expect: out-of-bounds "cuMemcpy2D goes outside a CUDA array"
  if (cuMemcpy2D(&copy) != CUDA_SUCCESS) return false;
  const CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY, {{array}}};
  const CUDA_TEXTURE_DESC settings{{}, CU_TR_FILTER_MODE_LINEAR};
  CUtexObject texture = 0;
  cuTexObjectCreate(&texture, &resource, &settings, nullptr);
  sample<<<1, 1>>>(texture, out);
  return all_equal(out, 1, 3.0F);
}

CASE(advice_is_kept) {
  constexpr size_t kHalf = 1 << 16;
  char* managed = nullptr;
  cudaMallocManaged(&managed, 2 * kHalf);
  cuMemAdvise_v2(address(managed), kHalf, CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
                 {CU_MEM_LOCATION_TYPE_DEVICE, 0});
  const auto preferred = [&](size_t size) {
    int device = 9;
    cuMemRangeGetAttribute(&device, sizeof device, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                           address(managed), size);
    return device;
  };
  return preferred(kHalf) == 0 && preferred(2 * kHalf) == CU_DEVICE_INVALID;
}
