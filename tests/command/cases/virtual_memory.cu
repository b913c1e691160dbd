// nvcc: -lcuda
// builds: optimised
// Addresses that a program reserves, and maps by itself.
#include <cuda.h>

#include "case.cuh"

constexpr size_t kPage = 2 << 20;
constexpr size_t kIntsInPage = kPage / sizeof(int);
constexpr CUmemLocation kDevice{CU_MEM_LOCATION_TYPE_DEVICE, 0};

CUdeviceptr reserve(size_t pages) {
  cudaSetDevice(0);
  CUdeviceptr start = 0;
  cuMemAddressReserve(&start, pages * kPage, 0, 0, 0);
  return start;
}

CUmemGenericAllocationHandle create(size_t pages = 1) {
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, kDevice};
  CUmemGenericAllocationHandle handle = 0;
  cuMemCreate(&handle, pages * kPage, &properties, 0);
  return handle;
}

void allow(CUdeviceptr start, CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
           size_t pages = 1) {
  const CUmemAccessDesc access{kDevice, flags};
  cuMemSetAccess(start, pages * kPage, &access, 1);
}

int* ints_at(CUdeviceptr address) { return reinterpret_cast<int*>(address); }

int* map(CUdeviceptr start, CUmemGenericAllocationHandle handle, size_t pages = 1) {
  // warning: aliasing "cuMemMap maps memory at a second address"
  // twin warning: aliasing "races between the two addresses are not checked"
  cuMemMap(start, pages * kPage, 0, handle, 0);
  allow(start, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, pages);
  return ints_at(start);
}

__global__ void fill(int* values, int value) { values[threadIdx.x] = value; }
__global__ void increase(int* values) { ++values[threadIdx.x]; }

CASE(two_addresses) {
  const CUdeviceptr start = reserve(2);
  const auto handle = create();
  int* first = map(start, handle);
  int* second = map(start + kPage, handle);
  fill<<<1, 32>>>(first, 4);
  increase<<<1, 32>>>(second);
  return all_equal(first, 32, 5);
}

__global__ void cross(int* values) {
  // expect: invalid-address "in memory that is reserved but not mapped" "bytes 2,097,152 to 8,388,607"
  values[threadIdx.x] = 1;
}

CASE(past_the_mapped_part) {
  const CUdeviceptr start = reserve(4);
  int* last = map(start, create()) + kIntsInPage - 31;
  if (fixed) map(start + kPage, create());
  cross<<<1, 32>>>(last);
  return all_equal(last, fixed ? 32 : 31, 1);
}

__global__ void touch(int* values) {
  // expect: invalid-address "mapped, but with no access for this device" "cuMemSetAccess"
  values[threadIdx.x] = 1;
}

CASE(access_never_set) {
  const CUdeviceptr start = reserve(1);
  // related: mapped
  cuMemMap(start, kPage, 0, create(), 0);
  if (fixed) allow(start);
  touch<<<1, 32>>>(ints_at(start));
  return fixed && all_equal(ints_at(start), 32, 1);
}

__global__ void double_in_place(int* values) {
  // expect: invalid-address "write of 4 bytes" "is mapped read-only"
  values[threadIdx.x] *= 2;
}

CASE(read_only) {
  const CUdeviceptr start = reserve(1);
  int* values = map(start, create());
  fill<<<1, 32>>>(values, 3);
  if (!fixed) allow(start, CU_MEM_ACCESS_FLAGS_PROT_READ);
  double_in_place<<<1, 32>>>(values);
  return all_equal(values, 32, 6);
}

__global__ void use_stale(int* values) {
  // expect: use-after-free "in memory that has been unmapped"
  values[threadIdx.x] += 1;
}

// A vector grows by moving its memory to a larger reservation. The contents go with it.
CASE(moved_to_other_addresses) {
  const CUdeviceptr start = reserve(1);
  const auto handle = create();
  int* values = map(start, handle);
  fill<<<1, 32>>>(values, 3);
  cudaDeviceSynchronize();
  // related: unmapped
  cuMemUnmap(start, kPage);
  int* moved = map(reserve(1 << 19), handle);
  use_stale<<<1, 32>>>(fixed ? moved : values);
  return all_equal(moved, 32, 4);
}

__global__ void accumulate(int* sums) {
  // expect: uninitialized
  sums[threadIdx.x] += 1;
}

CASE(fresh_memory_at_a_used_address) {
  const CUdeviceptr start = reserve(1);
  const auto used = create();
  fill<<<1, 32>>>(map(start, used), 3);
  cudaDeviceSynchronize();
  cuMemUnmap(start, kPage);
  accumulate<<<1, 32>>>(map(start, fixed ? used : create()));
  return all_equal(ints_at(start), 32, 4);
}

CASE(copy_across_a_hole) {
  const CUdeviceptr start = reserve(3);
  map(start, create());
  map(start + 2 * kPage, create());
  if (fixed) map(start + kPage, create());
  // expect: invalid-address "cuMemsetD32 writes 6,291,456 bytes" "bytes 2,097,152 to 4,194,303"
  cuMemsetD32(start, 7, 3 * kIntsInPage);
  return fixed && all_equal(ints_at(start), 3 * kIntsInPage, 7);
}

CASE(unmapped_under_a_kernel) {
  const CUdeviceptr start = reserve(1);
  fill<<<1, 32>>>(map(start, create()), 1);
  if (fixed) cudaDeviceSynchronize();
  // expect: stream-race "cuMemUnmap" "kernel fill"
  return cuMemUnmap(start, kPage) == CUDA_SUCCESS;
}

CASE(released_twice) {
  const CUdeviceptr start = reserve(1);
  const auto handle = create();
  int* values = map(start, handle);
  cuMemRelease(handle);
  // expect: invalid-free "released already"
  if (!fixed) cuMemRelease(handle);
  fill<<<1, 32>>>(values, 2);
  return all_equal(values, 32, 2);
}

// options: --leak-check
CASE(never_released) {
  const CUdeviceptr start = reserve(1);
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, kDevice};
  CUmemGenericAllocationHandle handle = 0;
  // expect: leak "physical allocation" "cuMemRelease"
  cuMemCreate(&handle, kPage, &properties, 0);
  map(start, handle);
  if (fixed) cuMemRelease(handle);
  return cuMemUnmap(start, kPage) == CUDA_SUCCESS && cuMemAddressFree(start, kPage) == CUDA_SUCCESS;
}

CASE(cleared_in_bulk) {
  constexpr size_t kPages = 128;
  const CUdeviceptr start = reserve(kPages);
  int* values = map(start, create(kPages), kPages);
  fill<<<1, 32>>>(values + kIntsInPage, 9);
  cuMemsetD8(start, 0, kPages * kPage);
  return all_equal(values + kIntsInPage, 32, 0);
}
