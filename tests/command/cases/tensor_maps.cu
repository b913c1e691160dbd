// nvcc: -gencode arch=compute_90a,code=compute_90a
// builds: optimised
#include <array>

#include "pipeline.cuh"

// A box is 8 rows of 16 floats, a thread for each.
constexpr int kWidth = 16;
constexpr int kRows = 8;
constexpr int kBox = kWidth * kRows;

CUtensorMap map_of(const float* tensor, uint64_t rows = kRows, uint64_t pitch = kWidth * sizeof(float)) {
  cudaSetDevice(0);  // The driver needs a context.
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  CUtensorMap map{};
  const std::array<cuuint64_t, 2> extents{kWidth, rows};
  const std::array<uint32_t, 2> box{kWidth, kRows};
  const std::array<uint32_t, 2> steps{1, 1};
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, const_cast<float*>(tensor), extents.data(), &pitch,
      box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

// Returns the thread's element of the box.
__device__ float fetch(const CUtensorMap* map, int column = 0, int row = 0, int tile_offset = 0) {
  __shared__ alignas(128) float tile[2 * kBox];
  __shared__ Mbarrier full;
  set_up(full, 1);
  if (threadIdx.x == 0) {
    full.arrive_expecting(kBox * sizeof(float));
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
        "[%4];" ::"r"(shared_address(tile + tile_offset)),
        "l"(map), "r"(column), "r"(row), "r"(shared_address(&full))
        : "memory");
  }
  full.wait(0);
  return tile[tile_offset + threadIdx.x];
}

template <class Kernel, class... Arguments>
bool gives(float expected, Kernel kernel, Arguments... arguments) {
  auto* out = filled(kBox, -1.0F);
  kernel<<<1, kBox>>>(out, arguments...);
  return all_equal(out, kBox, expected);
}

__global__ void below_last_row(float* out, const __grid_constant__ CUtensorMap map) {
  // expect: out-of-bounds "a tensor map describes more than its allocation" "(16, 16) elements" "takes 1,024 bytes"
  out[threadIdx.x] = fetch(&map, 0, kRows);
}
// advice: "give the map the tensor's true sizes, innermost first, and"
CASE(map_larger_than_its_allocation) {
  // related: map encoded
  const CUtensorMap map = map_of(filled(kBox, 1.0F), fixed ? kRows : 2 * kRows);
  return gives(0, below_last_row, map);
}

__global__ void within_rows(float* out, const __grid_constant__ CUtensorMap map) {
  // warning: out-of-bounds "a tensor map describes more than its allocation"
  out[threadIdx.x] = fetch(&map);
}
CASE(excess_that_no_copy_reaches) {
  return gives(1, within_rows, map_of(filled(kBox, 1.0F), fixed ? kRows : 2 * kRows));
}

__global__ void first_box(float* out, const __grid_constant__ CUtensorMap map) {
  // expect: use-after-free "a tensor map whose memory has been freed"
  out[threadIdx.x] = fetch(&map);
}
// advice: "a map holds only an address; keep the memory for as long as"
CASE(map_outlives_its_allocation) {
  float* tensor = filled(kBox, 1.0F);
  const CUtensorMap map = map_of(tensor);
  // related: freed
  if (!fixed) cudaFree(tensor);
  return gives(1, first_box, map);
}

__global__ void from_host(float* out, const __grid_constant__ CUtensorMap map) {
  // expect: invalid-address "memory that the device cannot reach"
  out[threadIdx.x] = fetch(&map);
}
// advice: "encode the map with the address of device memory"
CASE(map_of_host_memory) {
  const std::vector<float> tensor(kBox, 1);
  return gives(1, from_host, map_of(fixed ? upload(tensor) : tensor.data()));
}

__global__ void unencoded(float* out, const __grid_constant__ CUtensorMap map) {
  // expect: trap "never encoded"
  out[threadIdx.x] = fetch(&map);
}
CASE(failed_encoding_ignored) {
  // warning: api-error "the stride in bytes of dimension 1 is no multiple of 16"
  const CUtensorMap map = map_of(filled(kBox, 1.0F), kRows, fixed ? 64 : 68);
  unencoded<<<1, kBox>>>(allocate<float>(kBox), map);
  return !fixed || cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void shifted(float* out, const __grid_constant__ CUtensorMap map, int column) {
  // expect: misaligned "the box starts at element 17 of a row"
  out[threadIdx.x] = fetch(&map, column);
}
CASE(box_starts_within_16_bytes) {
  shifted<<<1, kBox>>>(allocate<float>(kBox), map_of(filled(kBox, 1.0F)), fixed ? 16 : 17);
  return !fixed || cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void askew(float* out, const __grid_constant__ CUtensorMap map, int offset) {
  // expect: misaligned "not aligned to 128 bytes"
  out[threadIdx.x] = fetch(&map, 0, 0, offset);
}
CASE(misaligned_tile) {
  askew<<<1, kBox>>>(allocate<float>(kBox), map_of(filled(kBox, 1.0F)), fixed ? 32 : 16);
  return !fixed || cudaDeviceSynchronize() == cudaSuccess;
}

__device__ void redirect(CUtensorMap* map, const float* tensor) {
  asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(map), "l"(tensor)
               : "memory");
}
__device__ void release_maps() { asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory"); }
__device__ void acquire(const CUtensorMap* map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
}

CUtensorMap* map_of_ones() { return filled(1, map_of(filled(kBox, 1.0F))); }

__global__ void unreleased(float* out, CUtensorMap* map, const float* other, bool fixed) {
  if (threadIdx.x == 0) {
    // related: map changed
    redirect(map, other);
    if (fixed) release_maps();
    acquire(map);
  }
  // expect: data-race "no fence that releases the change"
  out[threadIdx.x] = fetch(map);
}
// advice: "follow the change with"
CASE(map_changed_with_no_release) { return gives(2, unreleased, map_of_ones(), filled(kBox, 2.0F), fixed); }

__global__ void unacquired(float* out, CUtensorMap* map, const __grid_constant__ CUtensorMap other,
                           bool fixed) {
  if (threadIdx.x == 0) {
    // related: map changed
    *map = other;
    release_maps();
    if (fixed) acquire(map);
  }
  // expect: data-race "no fence that acquires the change"
  out[threadIdx.x] = fetch(map);
}
// advice: "have each block that uses the map run"
CASE(map_copied_with_no_acquire) {
  return gives(2, unacquired, map_of_ones(), map_of(filled(kBox, 2.0F)), fixed);
}

#define TO_BOX(OPERATION) "cp." OPERATION ".bulk_group [%0, {0, 0}], [%1]; cp.async.bulk.commit_group;"
__device__ void store(const CUtensorMap* map, const float* tile) {
  asm volatile(TO_BOX("async.bulk.tensor.2d.global.shared::cta")::"l"(map), "r"(shared_address(tile))
               : "memory");
}
__device__ void add(const CUtensorMap* map, const float* tile) {
  asm volatile(TO_BOX("reduce.async.bulk.tensor.2d.global.shared::cta.add")::"l"(map),
               "r"(shared_address(tile))
               : "memory");
}
__device__ void await_stores() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

__global__ void reuse_tile(const __grid_constant__ CUtensorMap map, bool fixed) {
  __shared__ alignas(128) float tile[kBox];
  tile[threadIdx.x] = 3;
  fence_proxy();
  __syncthreads();
  // related: copy started
  if (threadIdx.x < 32) store(&map, tile);  // A warp that makes one store together does not race with itself.
  if (fixed) await_stores();
  __syncthreads();
  // expect: data-race "before the bulk store from it was awaited"
  tile[threadIdx.x] = 4;
  fence_proxy();
  __syncthreads();
  await_stores();
}
CASE(tile_changed_during_its_store) {
  auto* out = allocate<float>(kBox);
  reuse_tile<<<1, kBox>>>(map_of(out), fixed);
  return all_equal(out, kBox, 3.0F);
}

__global__ void combine(const __grid_constant__ CUtensorMap map, bool fixed) {
  __shared__ alignas(128) float tile[kBox];
  tile[threadIdx.x] = 3;
  fence_proxy();
  __syncthreads();
  if (threadIdx.x != 0) return;
  // expect: data-race "asynchronous"
  fixed || blockIdx.x != 0 ? add(&map, tile) : store(&map, tile);
  await_stores();
}
CASE(store_among_reductions) {
  auto* out = filled(kBox, 1.0F);
  combine<<<4, kBox>>>(map_of(out), fixed);
  return all_equal(out, kBox, 13.0F);
}
