// Which calls of the runtime order the work around them, and which only seem to.
// builds: optimised
#include "case.cuh"

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void store(int* data, int value) { data[threadIdx.x] = value; }
__global__ void copy(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }

cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

// expect: stream-race "returns before its 65,540 bytes have reached the device"
__global__ void use_large(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
// advice: "after the copy, or copy on the stream that uses the data"
CASE(large_upload_from_pageable_memory) {
  int* out = allocate<int>(kCount);
  const int* data = filled(16'385, 3);
  if (fixed) cudaStreamSynchronize(nullptr);
  use_large<<<1, kCount, 0, new_stream(cudaStreamNonBlocking)>>>(data, out);
  return cudaDeviceSynchronize() == cudaSuccess && all_equal(out, kCount, 3);
}

// warning: stream-race "CUDA does not promise it"
__global__ void use_small(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
CASE(small_upload_from_pageable_memory) {
  int* out = allocate<int>(kCount);
  const int* data = filled(16'384, 3);
  use_small<<<1, kCount, 0, new_stream(fixed ? cudaStreamDefault : cudaStreamNonBlocking)>>>(data, out);
  return cudaDeviceSynchronize() == cudaSuccess && all_equal(out, kCount, 3);
}

CASE(synchronous_transfers_flag) {
  if (fixed) cudaSetDeviceFlags(cudaDeviceSyncMemops);
  int* data = allocate<int>(kCount);
  int* out = allocate<int>(kCount);
  // expect: stream-race "cudaMemset"
  cudaMemset(data, 0, kBytes);
  copy<<<1, kCount, 0, new_stream(cudaStreamNonBlocking)>>>(data, out);
  return cudaDeviceSynchronize() == cudaSuccess && all_equal(out, kCount, 0);
}

CASE(copy_between_host_buffers_waits) {
  int* data = allocate<int>(kCount);
  int* pinned = nullptr;
  cudaMallocHost(&pinned, 2 * kBytes);
  const cudaStream_t stream = new_stream();
  store<<<1, kCount, 0, stream>>>(data, 1);
  cudaMemcpyAsync(pinned, fixed ? pinned + kCount : data, kBytes, cudaMemcpyDefault, stream);
  // expect: stream-race
  cudaMemsetAsync(data, 0, kBytes, new_stream());
  return all_equal(data, kCount, 0);
}

CASE(prefetch_on_the_legacy_stream) {
  int* data = nullptr;
  cudaMallocManaged(&data, kBytes);
  const cudaStream_t first = new_stream();
  store<<<1, kCount, 0, first>>>(data, 1);
  cudaMemPrefetchAsync(data, kBytes, {cudaMemLocationTypeDevice, 0}, 0, fixed ? nullptr : first);
  // expect: stream-race
  cudaMemsetAsync(data, 0, kBytes, new_stream());
  return all_equal(data, kCount, 0);
}

CASE(managed_calls_check_their_targets) {
  int* data = nullptr;
  cudaMallocManaged(&data, kBytes);
  const cudaMemLocation target{cudaMemLocationTypeDevice, fixed ? 0 : 9};
  // warning: api-error "cudaErrorInvalidDevice"
  const cudaError_t fetched = cudaMemPrefetchAsync(data, kBytes, target, 0, nullptr);
  // warning: api-error
  const cudaError_t advised = cudaMemAdvise(data, kBytes, cudaMemAdviseSetAccessedBy, target);
  // warning: api-error "cudaErrorInvalidValue"
  const cudaError_t attached =
      cudaStreamAttachMemAsync(new_stream(), data, fixed ? kBytes : 4, cudaMemAttachSingle);
  return (fetched == cudaSuccess) == fixed && (advised == cudaSuccess) == fixed &&
         (attached == cudaSuccess) == fixed;
}

// options: --devices 2
CASE(synchronous_peer_copy_orders_both_devices) {
  int* source = allocate<int>(kCount);
  store<<<1, kCount>>>(source, 5);
  cudaSetDevice(1);
  int* target = allocate<int>(kCount);
  if (fixed) {
    cudaMemcpyPeer(target, 1, source, 0, kBytes);
    cudaSetDevice(0);
    store<<<1, kCount, 0, new_stream(cudaStreamNonBlocking)>>>(source, 6);
    cudaSetDevice(1);
  } else {
    // expect: stream-race "kernel store writes"
    cudaMemcpyPeerAsync(target, 1, source, 0, kBytes, new_stream());
  }
  return all_equal(target, kCount, 5);
}

// The streams are more than one node of a clock holds, and their slices share lines of memory.
CASE(many_streams_joined_by_events) {
  constexpr int kStreams = 700;
  int* data = allocate<int>(kStreams * 3);
  const cudaStream_t joiner = new_stream();
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  for (int index = 0; index < kStreams; ++index) {
    const cudaStream_t stream = new_stream();
    store<<<1, 3, 0, stream>>>(data + 3 * index, 1);
    cudaEventRecord(event, stream);
    if (fixed || index != 421) cudaStreamWaitEvent(joiner, event);
  }
  // expect: stream-race "stream 423"
  cudaMemsetAsync(data, 0, kStreams * 3 * sizeof(int), joiner);
  return all_equal(data, kStreams * 3, 0);
}
