// Allocations and pools.
#include "api/driver/calls.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::driver {
namespace {

void add_host_calls(Calls& calls) {
  calls.add_twin("cuMemAllocHost_v2", "cudaMallocHost");
  calls.add_twin("cuMemHostAlloc", "cudaHostAlloc");
  calls.add_twin("cuMemFreeHost", "cudaFreeHost");
  calls.add_twin("cuMemHostRegister_v2", "cudaHostRegister");
  calls.add_twin("cuMemHostUnregister", "cudaHostUnregister");
  calls.add_twin("cuMemHostGetDevicePointer_v2", "cudaHostGetDevicePointer");
  calls.add_twin("cuMemHostGetFlags", "cudaHostGetFlags");
}

void add_managed_calls(Calls& calls) {
  calls.add("cuMemAllocManaged", [](Call& call, void** pointer, size_t size, unsigned flags) {
    require(size != 0 && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    given(pointer) = allocate(call, machine::MemoryKind::managed, size);
  });
  calls.add_twin("cuMemAdvise", "cudaMemAdvise@12");
  calls.add_twin("cuMemAdvise_v2", "cudaMemAdvise@13");
  calls.add_twin("cuMemPrefetchAsync", "cudaMemPrefetchAsync@12");
  calls.add_twin("cuMemPrefetchAsync_v2", "cudaMemPrefetchAsync@13");
  calls.add_twins({"MemRangeGetAttribute", "MemRangeGetAttributes", "StreamAttachMemAsync"});
}

void add_pool_calls(Calls& calls) {
  calls.add_twin("cuMemAllocAsync", "cudaMallocAsync");
  calls.add_twin("cuMemAllocFromPoolAsync", "cudaMallocFromPoolAsync");
  calls.add_twin("cuMemFreeAsync", "cudaFreeAsync");
  calls.add_twins({"DeviceGetDefaultMemPool", "DeviceGetMemPool", "DeviceSetMemPool", "MemGetDefaultMemPool",
                   "MemGetMemPool", "MemPoolCreate", "MemPoolDestroy", "MemPoolGetAccess",
                   "MemPoolGetAttribute", "MemPoolSetAccess", "MemPoolSetAttribute", "MemPoolTrimTo",
                   "MemSetMemPool"});
}

}  // namespace

void add_memory_calls(Calls& calls) {
  calls.add("cuMemAlloc_v2", [](Call& call, void** pointer, size_t size) {
    require(size != 0 && pointer != nullptr);
    *pointer = allocate(call, machine::MemoryKind::device, size);
  });
  calls.add("cuMemAllocPitch_v2", [](Call& call, void** pointer, size_t* pitch, size_t width, size_t height,
                                     unsigned element_size) {
    require(width != 0 && height != 0 && (element_size == 4 || element_size == 8 || element_size == 16));
    given(pointer) = allocate_rows(call, given(pitch), {width, height});
  });
  calls.add_twin("cuMemFree_v2", "cudaFree");
  calls.add_twins({"MemGetInfo_v2"});
  add_host_calls(calls);
  add_managed_calls(calls);
  add_pool_calls(calls);
}

}  // namespace warpcheck::driver
