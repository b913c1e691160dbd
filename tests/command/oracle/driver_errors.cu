// Prints what the driver answers, mostly to misuse. The answers of a real GPU are recorded beside this file.
#include <cuda.h>

#include <array>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "show.cuh"

constexpr const char* kPtx = R"(
.version 8.0
.target sm_80
.address_size 64
.visible .global .align 4 .u32 table[4] = {1, 2, 3, 4};
.visible .const .align 4 .u32 scale = 3;
.visible .func helper() { ret; }
.visible .entry nothing() { ret; }
.visible .entry bounded() .maxntid 64, 1, 1 { ret; }
.visible .entry traps() { trap; }
.visible .entry store(.param .u32 value, .param .u64 out) {
  .reg .u32 r;
  .reg .u64 p;
  .shared .align 4 .u32 tile[256];
  ld.param.u32 r, [value];
  ld.param.u64 p, [out];
  st.volatile.shared.u32 [tile], r;
  ld.volatile.shared.u32 r, [tile];
  st.u32 [p], r;
  ret;
})";
constexpr const char* kCaller = R"(
.version 8.0
.target sm_80
.address_size 64
.extern .func helper();
.visible .entry caller() { call helper; ret; })";

CUcontext context, other_context, found_context;
CUmodule module, other_module;
CUfunction function;
CUstream stream;
CUevent event;
CUdeviceptr memory, other;
void* host;
int number;
unsigned word;
size_t size;

#if CUDA_VERSION < 13000
#undef cuCtxCreate
#define cuCtxCreate cuCtxCreate_v4
#endif

void begin() {
  cuInit(0);
  cuCtxCreate(&context, nullptr, 0, 0);
}

CUfunction kernel(const char* name) {
  if (module == nullptr) cuModuleLoadData(&module, kPtx);
  CUfunction found = nullptr;
  cuModuleGetFunction(&found, module, name);
  return found;
}

CUresult launch(CUfunction what, unsigned blocks = 1, unsigned threads = 1, unsigned shared = 0,
                void** arguments = nullptr, void** extra = nullptr) {
  return cuLaunchKernel(what, blocks, 1, 1, threads, 1, 1, shared, stream, arguments, extra);
}

unsigned word_at(CUdeviceptr address) {
  unsigned value = 0;
  cuMemcpyDtoH(&value, address, sizeof value);
  return value;
}

void before_init() {
  const char* text = nullptr;
  SHOW_RESULT(cuDriverGetVersion(&number));
  SHOW_RESULT(cuDriverGetVersion(nullptr));
  SHOW_RESULT(cuDeviceGetCount(&number));
  SHOW_RESULT(cuCtxGetCurrent(&context));
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuGetErrorName(static_cast<CUresult>(12345), &text));
  SHOW_RESULT(cuInit(1));
  SHOW_RESULT(cuInit(0));
  SHOW_RESULT(cuDeviceGet(&number, 99));
  SHOW_RESULT(cuDeviceGet(nullptr, 0));
  SHOW_RESULT(cuDeviceGetCount(nullptr));
  SHOW_RESULT(cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
  SHOW_RESULT(cuDeviceGetAttribute(&number, static_cast<CUdevice_attribute>(999), 0));
  SHOW_RESULT(cuDeviceTotalMem(&size, -1));
  SHOW_RESULT(cuDeviceGetByPCIBusId(&number, "0000:FE:1F.0"));
  for (const int code : {0,   1,   2,   3,   4,   100, 101, 200, 201, 205, 209, 211, 217, 218, 301, 400,
                         401, 500, 600, 700, 701, 702, 704, 705, 708, 709, 710, 712, 713, 715, 716, 718,
                         719, 720, 800, 801, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910, 999}) {
    cuGetErrorString(static_cast<CUresult>(code), &text);
    std::printf("%d: %s\n", code, text);
  }
}

void no_context() {
  cuInit(0);
  CUlibrary library = nullptr;
  CUkernel library_kernel = nullptr;
  CUgraph graph = nullptr;
  CUmemoryPool pool = nullptr;
  SHOW_RESULT(cuCtxGetCurrent(&context));
  SHOW_VALUE(context == nullptr);
  SHOW_RESULT(cuCtxGetDevice(&number));
  SHOW_RESULT(cuCtxPopCurrent(&context));
  SHOW_RESULT(cuCtxSetCurrent(nullptr));
  SHOW_RESULT(cuCtxPushCurrent(nullptr));
  SHOW_RESULT(cuCtxDestroy(nullptr));
  SHOW_RESULT(cuCtxSynchronize());
  SHOW_RESULT(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
  SHOW_RESULT(cuCtxGetStreamPriorityRange(&number, &number));
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuMemAllocHost(&host, 4));
  SHOW_RESULT(cuMemGetInfo(&size, &size));
  SHOW_RESULT(cuMemFree(0));
  SHOW_RESULT(cuStreamCreate(&stream, 0));
  SHOW_RESULT(cuStreamSynchronize(nullptr));
  SHOW_RESULT(cuEventCreate(&event, 0));
  SHOW_RESULT(cuModuleLoadData(&module, kPtx));
  SHOW_RESULT(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW_RESULT(cuLibraryGetKernel(&library_kernel, library, "nothing"));
  SHOW_RESULT(cuKernelGetFunction(&function, library_kernel));
  SHOW_RESULT(cuKernelGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, library_kernel, 0));
  SHOW_RESULT(cuLibraryGetGlobal(&memory, &size, library, "table"));
  SHOW_RESULT(launch(reinterpret_cast<CUfunction>(library_kernel)));
  SHOW_RESULT(cuGraphCreate(&graph, 0));
  SHOW_RESULT(cuDeviceGetDefaultMemPool(&pool, 0));
}

int is_primary_active() {
  cuDevicePrimaryCtxGetState(0, &word, &number);
  return number;
}

void primary() {
  cuInit(0);
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuDevicePrimaryCtxRelease(0));
  SHOW_RESULT(cuDevicePrimaryCtxRetain(&context, 99));
  SHOW_RESULT(cuDevicePrimaryCtxSetFlags(0, 3));
  SHOW_RESULT(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
  SHOW_RESULT(cuDevicePrimaryCtxRetain(&context, 0));
  SHOW_VALUE(is_primary_active());
  SHOW_VALUE(word);
  SHOW_RESULT(cuCtxGetCurrent(&found_context));
  SHOW_VALUE(found_context == nullptr);
  SHOW_RESULT(cuCtxSetCurrent(context));
  SHOW_RESULT(cuCtxGetFlags(&word));
  SHOW_VALUE(word);
  SHOW_RESULT(cuDevicePrimaryCtxRetain(&other_context, 0));
  SHOW_VALUE(other_context == context);
  SHOW_RESULT(cuCtxDestroy(context));
  SHOW_RESULT(cuDevicePrimaryCtxRelease(0));
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuDevicePrimaryCtxReset(0));
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuDevicePrimaryCtxRetain(&other_context, 0));
  SHOW_VALUE(other_context == context);
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuDevicePrimaryCtxRelease(0));
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuDevicePrimaryCtxRelease(0));
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuCtxGetDevice(&number));
  SHOW_RESULT(cuDevicePrimaryCtxRelease(0));
}

void contexts() {
  begin();
  SHOW_RESULT(cuCtxCreate(&other_context, nullptr, 3, 0));
  SHOW_RESULT(cuCtxCreate(&other_context, nullptr, 0, 99));
  SHOW_RESULT(cuCtxGetApiVersion(context, &word));
  SHOW_VALUE(word);
  SHOW_RESULT(cuCtxSetLimit(static_cast<CUlimit>(99), 1));
  SHOW_RESULT(cuCtxEnablePeerAccess(context, 0));
  SHOW_RESULT(cuCtxDisablePeerAccess(context));
  cuMemAlloc(&memory, 4);
  cuStreamCreate(&stream, 0);
  cuEventCreate(&event, 0);
  function = kernel("nothing");
  SHOW_RESULT(cuCtxCreate(&other_context, nullptr, 0, 0));
  SHOW_RESULT(cuMemsetD32(memory, 7, 1));
  SHOW_VALUE(word_at(memory));
  SHOW_RESULT(cuEventRecord(event, nullptr));
  SHOW_RESULT(cuEventRecord(event, stream));
  SHOW_RESULT(cuStreamWaitEvent(nullptr, event, 0));
  SHOW_RESULT(cuCtxRecordEvent(context, event));
  SHOW_RESULT(cuCtxRecordEvent(other_context, event));
  SHOW_RESULT(cuCtxWaitEvent(other_context, event));
  SHOW_RESULT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW_RESULT(launch(function));
  SHOW_RESULT(cuStreamGetCtx(stream, &found_context));
  SHOW_VALUE(found_context == context);
  std::thread([] {
    SHOW_RESULT(cuMemAlloc(&other, 4));
    SHOW_RESULT(cuMemsetD32(memory, 8, 1));
    SHOW_RESULT(cuMemsetD32Async(memory, 8, 1, stream));
    SHOW_RESULT(launch(function));
    SHOW_RESULT(cuStreamSynchronize(stream));
    SHOW_RESULT(cuEventQuery(event));
    SHOW_RESULT(cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, memory));
    SHOW_RESULT(cuMemFree(memory));
  }).join();
  SHOW_RESULT(cuCtxDestroy(other_context));
  SHOW_RESULT(cuCtxGetCurrent(&found_context));
  SHOW_VALUE(found_context == context);
  std::thread([] { SHOW_RESULT(cuCtxDestroy(context)); }).join();
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuCtxPopCurrent(&found_context));
  SHOW_RESULT(cuCtxPopCurrent(&found_context));
}

void with_runtime() {
  cudaMalloc(&host, 4);
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuCtxGetCurrent(&found_context));
  SHOW_RESULT(cuDevicePrimaryCtxRetain(&context, 0));
  SHOW_VALUE(found_context == context);
  SHOW_RESULT(cuMemFree(reinterpret_cast<CUdeviceptr>(host)));
  SHOW_RESULT(cuDevicePrimaryCtxRelease(0));
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuCtxCreate(&other_context, nullptr, 0, 0));
  SHOW(cudaMalloc(&host, 4));
  SHOW_RESULT(cuPointerGetAttribute(&found_context, CU_POINTER_ATTRIBUTE_CONTEXT, CUdeviceptr(host)));
  SHOW_VALUE(found_context == other_context);
  SHOW(cudaLaunchKernel(kernel("nothing"), 1, 1, nullptr, 0, nullptr));
  SHOW_RESULT(cuMemAlloc(&memory, 0));
  SHOW(cudaPeekAtLastError());
  SHOW(cudaSetDevice(0));
  SHOW_RESULT(cuCtxGetCurrent(&found_context));
  SHOW_VALUE(found_context == context);
  SHOW(cudaDeviceReset());
  SHOW_VALUE(is_primary_active());
  SHOW_RESULT(cuMemAlloc(&memory, 4));
}

CUresult add_to_link(CUlinkState link, const char* text) {
  return cuLinkAddData(link, CU_JIT_INPUT_PTX, const_cast<char*>(text), std::strlen(text) + 1, "text", 0,
                       nullptr, nullptr);
}

void modules() {
  begin();
  const std::string broken = std::string(kPtx) + ".visible .entry broken( {";
  SHOW_RESULT(cuModuleLoad(&module, "/no/such/file.ptx"));
  SHOW_RESULT(cuModuleLoadData(&module, nullptr));
  SHOW_RESULT(cuModuleLoadData(nullptr, kPtx));
  SHOW_RESULT(cuModuleLoadData(&module, "This is no device code at all."));
  SHOW_RESULT(cuModuleLoadData(&module, broken.c_str()));
  SHOW_RESULT(cuModuleLoadData(&module, kCaller));
  SHOW_RESULT(cuModuleLoadData(&module, kPtx));
  SHOW_RESULT(cuModuleGetFunction(&function, module, "missing"));
  SHOW_RESULT(cuModuleGetFunction(&function, module, "helper"));
  SHOW_RESULT(cuModuleGetFunction(&function, module, nullptr));
  SHOW_RESULT(cuModuleGetFunction(&function, nullptr, "nothing"));
  SHOW_RESULT(cuModuleGetFunctionCount(&word, module));
  SHOW_VALUE(word);
  SHOW_RESULT(cuModuleGetGlobal(&memory, &size, module, "missing"));
  SHOW_RESULT(cuModuleGetGlobal(nullptr, nullptr, module, "table"));
  SHOW_RESULT(cuModuleGetGlobal(&memory, &size, module, "table"));
  SHOW_VALUE(size);
  SHOW_VALUE(word_at(memory + 8));
  SHOW_RESULT(cuModuleGetGlobal(&memory, nullptr, module, "scale"));
  SHOW_VALUE(word_at(memory));
  SHOW_RESULT(cuModuleUnload(nullptr));
  SHOW_RESULT(cuModuleUnload(module));

  CUlibrary library = nullptr;
  CUkernel library_kernel = nullptr;
  SHOW_RESULT(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW_RESULT(cuLibraryGetKernel(&library_kernel, library, "missing"));
  SHOW_RESULT(cuLibraryGetManaged(&memory, &size, library, "table"));
  SHOW_RESULT(cuLibraryGetModule(&module, library));
  SHOW_RESULT(cuModuleUnload(module));
  SHOW_RESULT(cuLibraryUnload(library));

  CUlinkState link = nullptr;
  SHOW_RESULT(cuLinkCreate(0, nullptr, nullptr, &link));
  SHOW_RESULT(cuLinkAddFile(link, CU_JIT_INPUT_PTX, "/no/such/file.ptx", 0, nullptr, nullptr));
  SHOW_RESULT(cuLinkDestroy(link));
  cuLinkCreate(0, nullptr, nullptr, &link);
  SHOW_RESULT(add_to_link(link, broken.c_str()));
  cuLinkCreate(0, nullptr, nullptr, &link);
  SHOW_RESULT(add_to_link(link, kCaller));
  SHOW_RESULT(cuLinkComplete(link, &host, &size));
  cuLinkCreate(0, nullptr, nullptr, &link);
  SHOW_RESULT(add_to_link(link, kCaller));
  SHOW_RESULT(add_to_link(link, kPtx));
  SHOW_RESULT(cuLinkComplete(link, &host, &size));
  SHOW_RESULT(cuModuleLoadData(&module, host));
  SHOW_RESULT(launch(kernel("caller")));
}

int attribute(const char* name, CUfunction_attribute which) {
  cuFuncGetAttribute(&number, which, kernel(name));
  return number;
}

void launches() {
  begin();
  cuMemAlloc(&memory, 4);
  word = 5;
  std::array<void*, 2> arguments{&word, &memory};
  std::array<uint64_t, 3> packed{6, memory};
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, packed.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                             &size, CU_LAUNCH_PARAM_END};
  SHOW_RESULT(launch(nullptr));
  SHOW_RESULT(launch(kernel("nothing"), 0));
  SHOW_RESULT(launch(kernel("nothing"), 1, 1025));
  SHOW_RESULT(launch(kernel("bounded"), 1, 65));
  SHOW_RESULT(launch(kernel("nothing"), 1, 1, 49153));
  SHOW_RESULT(launch(kernel("store")));
  SHOW_RESULT(launch(kernel("store"), 1, 1, 0, arguments.data()));
  SHOW_VALUE(word_at(memory));
  size = 16;
  SHOW_RESULT(launch(kernel("store"), 1, 1, 0, arguments.data(), extra.data()));
  SHOW_RESULT(launch(kernel("store"), 1, 1, 0, nullptr, extra.data()));
  SHOW_VALUE(word_at(memory));
  size = 24;
  SHOW_RESULT(launch(kernel("store"), 1, 1, 0, nullptr, extra.data()));
  SHOW_RESULT(cuLaunchCooperativeKernel(kernel("nothing"), 2, 1, 1, 32, 1, 1, 0, nullptr, nullptr));
  SHOW_RESULT(cuLaunchCooperativeKernel(kernel("nothing"), 99999, 1, 1, 32, 1, 1, 0, nullptr, nullptr));
  SHOW_RESULT(cuLaunchKernelEx(nullptr, kernel("nothing"), nullptr, nullptr));
  SHOW_RESULT(cuLaunchHostFunc(nullptr, nullptr, nullptr));
  SHOW_VALUE(attribute("bounded", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  SHOW_VALUE(attribute("store", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  SHOW_VALUE(attribute("store", CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  SHOW_VALUE(attribute("store", CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES));
  SHOW_VALUE(attribute("store", CU_FUNC_ATTRIBUTE_PTX_VERSION));
  SHOW_VALUE(attribute("store", CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT));
  SHOW_RESULT(cuFuncGetAttribute(&number, static_cast<CUfunction_attribute>(99), kernel("store")));
  SHOW_RESULT(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_NUM_REGS, nullptr));
  SHOW_RESULT(cuFuncSetAttribute(kernel("store"), CU_FUNC_ATTRIBUTE_NUM_REGS, 8));
  SHOW_RESULT(cuFuncSetAttribute(kernel("store"), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20));
  SHOW_RESULT(cuFuncGetParamInfo(kernel("store"), 2, &size, nullptr));
  SHOW_RESULT(cuFuncGetParamInfo(kernel("store"), 1, &size, nullptr));
  SHOW_VALUE(size);
  SHOW_RESULT(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel("store"), 0, 0));
  SHOW_RESULT(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel("store"), 256, 0));
  SHOW_VALUE(number);
  int threads = 0;
  SHOW_RESULT(cuOccupancyMaxPotentialBlockSize(&number, &threads, kernel("store"), nullptr, 0, 0));
  SHOW_VALUE(threads);
  SHOW_RESULT(cuOccupancyMaxPotentialBlockSize(&number, &threads, kernel("store"), nullptr, 0, 100));
  SHOW_VALUE(threads);
  SHOW_RESULT(launch(kernel("traps")));
  SHOW_RESULT(cuCtxSynchronize());
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuCtxGetCurrent(&found_context));
  SHOW_RESULT(cuCtxDestroy(context));
}

void allocations() {
  begin();
  std::vector<char> pageable(8192);
  SHOW_RESULT(cuMemAlloc(&memory, 0));
  SHOW_RESULT(cuMemAlloc(&memory, size_t{1} << 50));
  SHOW_RESULT(cuMemAlloc(nullptr, 4));
  SHOW_RESULT(cuMemAllocHost(&host, 0));
  SHOW_RESULT(cuMemHostAlloc(&host, 4, 64));
  SHOW_RESULT(cuMemAllocPitch(&memory, &size, 513, 3, 3));
  SHOW_RESULT(cuMemAllocPitch(&other, &size, 513, 3, 4));
  SHOW_VALUE(size);
  cuMemAlloc(&memory, 100);
  cuMemAllocHost(&host, 100);
  SHOW_RESULT(cuMemFree(memory + 4));
  SHOW_RESULT(cuMemFree(CUdeviceptr(host)));
  SHOW_RESULT(cuMemFreeHost(reinterpret_cast<void*>(memory)));
  SHOW_RESULT(cuMemHostUnregister(pageable.data()));
  SHOW_RESULT(cuMemHostGetDevicePointer(&other, pageable.data(), 0));
  SHOW_RESULT(cuMemHostRegister(pageable.data(), 0, 0));
  SHOW_RESULT(cuMemGetAddressRange(&other, &size, memory + 10));
  SHOW_VALUE(other == memory && size == 100);
  SHOW_RESULT(cuMemGetAddressRange(&other, &size, CUdeviceptr(pageable.data())));
  SHOW_RESULT(cuMemcpyHtoD(memory, pageable.data(), 101));
  SHOW_RESULT(cuMemcpyHtoD(0, pageable.data(), 4));
  SHOW_RESULT(cuMemcpyHtoD(0, nullptr, 0));
  SHOW_RESULT(cuMemcpyDtoH(nullptr, memory, 4));
  SHOW_RESULT(cuMemcpyDtoD(memory, CUdeviceptr(pageable.data()), 4));
  SHOW_RESULT(cuMemcpy(memory, CUdeviceptr(pageable.data()), 4));
  SHOW_RESULT(cuMemsetD8(memory, 0, 101));
  SHOW_RESULT(cuMemsetD16(memory + 1, 0, 1));
  SHOW_RESULT(cuMemsetD32(memory + 2, 0, 1));
  SHOW_RESULT(cuMemsetD2D32(memory, 10, 0, 2, 2));
  SHOW_RESULT(cuMemsetD2D16(memory, 8, 0x1234, 2, 2));
  SHOW_VALUE(word_at(memory + 8));
  CUDA_MEMCPY2D rows{};  // NOLINT(bugprone-invalid-enum-default-initialization): that is the first misuse.
  rows.WidthInBytes = 8;
  rows.Height = 2;
  SHOW_RESULT(cuMemcpy2D(&rows));
  rows.srcMemoryType = CU_MEMORYTYPE_HOST;
  rows.srcHost = pageable.data();
  rows.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.dstDevice = memory;
  SHOW_RESULT(cuMemcpy2D(&rows));
  rows.srcPitch = rows.dstPitch = 4;
  SHOW_RESULT(cuMemcpy2D(&rows));
  rows.srcPitch = rows.dstPitch = 16;
  SHOW_RESULT(cuMemcpy2D(&rows));
  SHOW_RESULT(cuMemAllocAsync(&other, 0, nullptr));
  SHOW_RESULT(cuMemFreeAsync(CUdeviceptr(host), nullptr));
  SHOW_RESULT(cuMemFree(memory));
  SHOW_RESULT(cuMemFree(memory));
}

// Shows each attribute's code, and its value where that is the same in every run.
void show_pointer(const char* label, CUdeviceptr address) {
  std::printf("%s:", label);
  for (const int which : {1, 2, 3, 4, 6, 8, 9, 10, 11, 12, 13, 14, 16, 17}) {
    uint64_t value = 0;
    const CUresult result = cuPointerGetAttribute(&value, static_cast<CUpointer_attribute>(which), address);
    const std::string text = result != CUDA_SUCCESS ? "error " + std::to_string(result)
                             : value == address     ? "itself"
                             : value > 1000         ? "large"
                                                    : std::to_string(value);
    std::printf(" %d is %s;", which, text.c_str());
  }
  std::printf("\n");
}

void pointers() {
  begin();
  cuMemAlloc(&memory, 100);
  cuMemAllocHost(&host, 100);
  cuMemAllocAsync(&other, 100, nullptr);
  show_pointer("device", memory);
  show_pointer("inside", memory + 4);
  show_pointer("pinned", CUdeviceptr(host));
  show_pointer("pool", other);
  show_pointer("pageable", CUdeviceptr(&word));
  number = 1;
  SHOW_RESULT(cuPointerSetAttribute(&number, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
  SHOW_RESULT(cuPointerSetAttribute(&number, CU_POINTER_ATTRIBUTE_IS_MANAGED, memory));
  SHOW_RESULT(cuPointerSetAttribute(&number, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUdeviceptr(&word)));
  show_pointer("synchronous", memory);
  std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                   CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void*, 3> outs{&word, &number, &host};
  SHOW_RESULT(cuPointerGetAttributes(3, which.data(), outs.data(), CUdeviceptr(&size)));
  SHOW_VALUE(word);
  SHOW_VALUE(number);
  SHOW_VALUE(host == &size);
  SHOW_RESULT(cuPointerGetAttribute(&size, static_cast<CUpointer_attribute>(99), memory));
}

void streams() {
  begin();
  CUevent untimed = nullptr;
  CUgraph graph = nullptr;
  float time = 0;
  SHOW_RESULT(cuStreamCreate(&stream, 2));
  SHOW_RESULT(cuStreamDestroy(nullptr));
  SHOW_RESULT(cuEventCreate(&event, 64));
  SHOW_RESULT(cuEventDestroy(nullptr));
  cuStreamCreate(&stream, 0);
  cuEventCreate(&event, 0);
  cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING);
  SHOW_RESULT(cuEventElapsedTime(&time, event, event));
  cuEventRecord(untimed, stream);
  cuEventSynchronize(untimed);
  SHOW_RESULT(cuEventElapsedTime(&time, untimed, untimed));
  SHOW_RESULT(cuStreamWaitEvent(stream, nullptr, 0));
  SHOW_RESULT(cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SHOW_RESULT(cuStreamEndCapture(stream, &graph));
  SHOW_RESULT(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SHOW_RESULT(cuMemAlloc(&memory, 4));
  SHOW_RESULT(cuStreamEndCapture(stream, &graph));
  SHOW_RESULT(cuGraphCreate(&graph, 1));
  SHOW_RESULT(cuGraphLaunch(nullptr, stream));
}

void stream_values() {
  begin();
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  cuMemAlloc(&memory, 16);
  cuMemAllocHost(&host, 4);
  SHOW_RESULT(cuStreamWriteValue32(stream, memory + 2, 1, 0));
  SHOW_RESULT(cuStreamWriteValue64(stream, memory + 4, 1, 0));
  SHOW_RESULT(cuStreamWriteValue32(stream, 0, 1, 0));
  SHOW_RESULT(cuStreamWriteValue32(stream, CUdeviceptr(&word), 1, 0));
  SHOW_RESULT(cuStreamWriteValue32(stream, memory, 1, 64));
  SHOW_RESULT(cuStreamWriteValue64(stream, memory, 0x500000006, 0));
  SHOW_RESULT(cuStreamWaitValue32(stream, memory, 6, 64));
  SHOW_RESULT(cuStreamWaitValue32(stream, memory, 6, CU_STREAM_WAIT_VALUE_EQ));
  SHOW_RESULT(cuStreamWaitValue32(stream, memory, 0xFFFFFFF0, CU_STREAM_WAIT_VALUE_GEQ));
  SHOW_RESULT(cuStreamWaitValue32(stream, memory, 3, CU_STREAM_WAIT_VALUE_AND));
  SHOW_RESULT(cuStreamWaitValue32(stream, memory, 0xFFFFFFF0, CU_STREAM_WAIT_VALUE_NOR));
  SHOW_RESULT(cuStreamWaitValue64(stream, memory, 0x500000006, CU_STREAM_WAIT_VALUE_EQ));
  SHOW_RESULT(cuStreamSynchronize(stream));
  SHOW_VALUE(word_at(memory + 4));
  *static_cast<volatile unsigned*>(host) = 0;
  SHOW_RESULT(cuStreamWaitValue32(stream, CUdeviceptr(host), 1, CU_STREAM_WAIT_VALUE_EQ));
  SHOW_RESULT(cuStreamQuery(stream));
  *static_cast<volatile unsigned*>(host) = 1;
  SHOW_RESULT(cuStreamSynchronize(stream));

  std::array<CUstreamBatchMemOpParams, 2> batch{};
  SHOW_RESULT(cuStreamBatchMemOp(stream, 0, batch.data(), 0));
  SHOW_RESULT(cuStreamBatchMemOp(stream, 2, batch.data(), 0));
  batch[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, memory, {9}};
  batch[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, memory, {9}, CU_STREAM_WAIT_VALUE_EQ};
  SHOW_RESULT(cuStreamBatchMemOp(stream, 2, batch.data(), 1));
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphNode node = nullptr;
  CUgraphNodeType type{};
  cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  SHOW_RESULT(cuStreamBatchMemOp(stream, 2, batch.data(), 0));
  SHOW_RESULT(cuStreamEndCapture(stream, &graph));
  cuGraphGetNodes(graph, nullptr, &size);
  SHOW_VALUE(size);
  cuGraphGetNodes(graph, &node, &(size = 1));
  cuGraphNodeGetType(node, &type);
  SHOW_VALUE(type);
  cuGraphInstantiate(&executable, graph, 0);
  SHOW_RESULT(cuGraphLaunch(executable, stream));
  SHOW_RESULT(cuStreamSynchronize(stream));
  SHOW_VALUE(word_at(memory));
}

void virtual_memory() {
  begin();
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle first = 0, second = 0, found = 0;
  unsigned long long flags = 9;
  size_t page = 0;
  SHOW_RESULT(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  SHOW_VALUE(page);
  SHOW_RESULT(cuMemAddressReserve(&memory, 0, 0, 0, 0));
  SHOW_RESULT(cuMemAddressReserve(&memory, 4096, 0, 0, 0));
  SHOW_RESULT(cuMemAddressReserve(&memory, page, 3 * page, 0, 0));
  SHOW_RESULT(cuMemAddressReserve(&memory, page, 0, 0, 1));
  SHOW_RESULT(cuMemAddressReserve(&memory, size_t{1} << 60, 0, 0, 0));
  SHOW_RESULT(cuMemAddressReserve(&other, size_t{1} << 40, 64 * page, 0, 0));
  SHOW_VALUE(other % (64 * page));
  SHOW_RESULT(cuMemAddressReserve(&memory, 8 * page, 0, 0, 0));
  SHOW_VALUE(memory % page);
  SHOW_RESULT(cuMemCreate(&first, 0, &properties, 0));
  SHOW_RESULT(cuMemCreate(&first, page + 4096, &properties, 0));
  SHOW_RESULT(cuMemCreate(&first, size_t{1} << 40, &properties, 0));
  SHOW_RESULT(cuMemCreate(&first, page, &properties, 1));
  SHOW_RESULT(cuMemCreate(&first, page, &properties, 0));
  SHOW_RESULT(cuMemCreate(&second, 2 * page, &properties, 0));
  show_pointer("reserved", memory);
  SHOW_RESULT(cuMemsetD8(memory, 0, 4));
  SHOW_RESULT(cuMemSetAccess(memory, page, &access, 1));
  SHOW_RESULT(cuMemGetAccess(&flags, &access.location, memory));
  SHOW_RESULT(cuMemUnmap(memory, page));
  SHOW_RESULT(cuMemMap(memory + 4096, page, 0, first, 0));
  SHOW_RESULT(cuMemMap(memory + 8 * page, page, 0, first, 0));
  SHOW_RESULT(cuMemMap(memory + 7 * page, 2 * page, 0, second, 0));
  SHOW_RESULT(cuMemMap(memory, 2 * page, 0, first, 0));
  SHOW_RESULT(cuMemMap(memory, page, 0, second, 0));
  SHOW_RESULT(cuMemMap(memory, page, page, second, 0));
  SHOW_RESULT(cuMemMap(memory, page, 0, 0, 0));
  SHOW_RESULT(cuMemMap(memory, page, 0, first, 0));
  SHOW_RESULT(cuMemMap(memory, page, 0, first, 0));
  SHOW_RESULT(cuMemMap(memory + page, 2 * page, 0, second, 0));
  SHOW_RESULT(cuMemGetAccess(&flags, &access.location, memory));
  SHOW_VALUE(flags);
  SHOW_RESULT(cuMemsetD8(memory, 0, 4));
  SHOW_RESULT(cuMemSetAccess(memory, 4 * page, &access, 1));
  SHOW_RESULT(cuMemSetAccess(memory, 2 * page, &access, 1));
  SHOW_RESULT(cuMemSetAccess(memory, 3 * page, &access, 1));
  SHOW_RESULT(cuMemsetD8(memory, 7, 3 * page));
  SHOW_RESULT(cuMemsetD8(memory, 7, 3 * page + 4));
  show_pointer("mapped", memory);
  SHOW_RESULT(cuMemGetAddressRange(&other, &size, memory + page + 4));
  SHOW_VALUE((other - memory) / page);
  SHOW_VALUE(size / page);
  SHOW_RESULT(cuMemRetainAllocationHandle(&found, reinterpret_cast<void*>(memory + page + 4)));
  SHOW_VALUE(found == second);
  SHOW_RESULT(cuMemRelease(found));
  SHOW_RESULT(cuMemMap(memory + 5 * page, page, 0, first, 0));
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READ;
  SHOW_RESULT(cuMemSetAccess(memory + 5 * page, page, &access, 1));
  SHOW_VALUE(word_at(memory + 5 * page));
  SHOW_RESULT(cuMemRelease(first));
  SHOW_VALUE(word_at(memory));
  SHOW_RESULT(cuMemFree(memory));
  SHOW_RESULT(cuMemAddressFree(memory, 8 * page));
  SHOW_RESULT(cuMemUnmap(memory + page, page));
  SHOW_RESULT(cuMemUnmap(memory, 3 * page));
  SHOW_RESULT(cuMemUnmap(memory + 4 * page, 3 * page));
  SHOW_RESULT(cuMemUnmap(memory + 5 * page, page));
  SHOW_RESULT(cuMemRelease(second));
  SHOW_RESULT(cuMemAddressFree(memory, page));
  SHOW_RESULT(cuMemAddressFree(memory, 8 * page));
  SHOW_RESULT(cuMemAddressFree(memory, 8 * page));
}

void textures() {
  begin();
  CUarray array = nullptr;
  CUtexObject texture = 0;
  CUDA_ARRAY_DESCRIPTOR shape{0, 4, CU_AD_FORMAT_SIGNED_INT32, 1};
  SHOW_RESULT(cuArrayCreate(&array, &shape));
  shape = {4, 4, CU_AD_FORMAT_SIGNED_INT32, 3};
  SHOW_RESULT(cuArrayCreate(&array, &shape));
  shape.NumChannels = 1;
  SHOW_RESULT(cuArrayCreate(&array, &shape));
  const std::array<int, 32> texels{};
  SHOW_RESULT(cuMemcpyHtoA(array, 0, texels.data(), 16));
  SHOW_RESULT(cuMemcpyHtoA(array, 0, texels.data(), 128));
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY, {{array}}};
  CUDA_TEXTURE_DESC settings{};
  SHOW_RESULT(cuTexObjectCreate(&texture, &resource, nullptr, nullptr));
  SHOW_RESULT(cuTexObjectCreate(&texture, &resource, &settings, nullptr));
  SHOW_RESULT(cuTexObjectDestroy(texture));
  SHOW_RESULT(cuArrayDestroy(nullptr));
  SHOW_RESULT(cuArrayDestroy(array));
}

void show_entry_point(const char* name, int version, uint64_t flags) {
  auto status = static_cast<CUdriverProcAddressQueryResult>(9);
  void* found = nullptr;
  const CUresult result = cuGetProcAddress(name, &found, version, flags, &status);
  std::printf("%s in %d with flags %d: result %d, status %d, %s\n", name, version, static_cast<int>(flags),
              result, status, found != nullptr ? "found" : "null");
}

void entry_points() {
  show_entry_point("cuMemAlloc", 12000, 0);
  show_entry_point("cuMemAlloc", 12000, 2);
  show_entry_point("cuMemAlloc", 12000, 4);
  show_entry_point("cuMemAlloc", 99000, 0);
  show_entry_point("cuMemAlloc_v2", 12000, 0);
  show_entry_point("cuMemAllocAsync", 11000, 0);
  show_entry_point("cuNoSuchCall", 12000, 0);
  cudaDriverEntryPointQueryResult status{};
  SHOW(cudaGetDriverEntryPointByVersion("cuNoSuchCall", &host, 12000, 0, &status));
  SHOW_VALUE(status);
  SHOW(cudaGetDriverEntryPointByVersion("cuMemAllocAsync", &host, 11000, 0, &status));
  SHOW_VALUE(status);
  SHOW(cudaGetDriverEntryPointByVersion("cuMemAlloc", &host, 99000, 0, &status));
  SHOW(cudaGetDriverEntryPointByVersion("cuMemAlloc", &host, 12000, 4, &status));
}

int main(int /*argc*/, char** argv) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const std::map<std::string, void (*)()> parts{
      {"before_init", before_init}, {"no_context", no_context},       {"primary", primary},
      {"contexts", contexts},       {"with_runtime", with_runtime},   {"modules", modules},
      {"launches", launches},       {"allocations", allocations},     {"pointers", pointers},
      {"streams", streams},         {"stream_values", stream_values}, {"virtual_memory", virtual_memory},
      {"textures", textures},       {"entry_points", entry_points}};
  parts.at(argv[1])();
}
