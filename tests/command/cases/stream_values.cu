// nvcc: -lcuda
// builds: optimised
// Streams that write words of memory, and wait for them.
#include <cuda.h>

#include "case.cuh"

struct Streams {
  Streams() {
    cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking);
    cudaDeviceSynchronize();
  }
  void signal(unsigned value) const { cuStreamWriteValue32(producer, flag_address, value, 0); }
  void await(unsigned value) const {
    cuStreamWaitValue32(consumer, flag_address, value, CU_STREAM_WAIT_VALUE_GEQ);
  }
  bool have_made(int value) const {
    return cudaDeviceSynchronize() == cudaSuccess && all_equal(values, 32, value);
  }

  int* values = filled(32, 0);
  unsigned* flag = filled(1, 0U);
  CUdeviceptr flag_address = reinterpret_cast<CUdeviceptr>(flag);
  cudaStream_t producer = nullptr;
  cudaStream_t consumer = nullptr;
};

__global__ void produce(int* values) { values[threadIdx.x] = 1; }

__global__ void consume(int* values) {
  // expect: stream-race "kernel consume" "kernel produce"
  values[threadIdx.x] += 1;
}

CASE(waits_for_too_early_a_value) {
  const Streams streams;
  streams.signal(1);
  produce<<<1, 32, 0, streams.producer>>>(streams.values);
  streams.signal(2);
  streams.await(fixed ? 2 : 1);
  consume<<<1, 32, 0, streams.consumer>>>(streams.values);
  return streams.have_made(2);
}

__global__ void consume_later(int* values) {
  // expect: stream-race
  values[threadIdx.x] += 1;
}

CASE(waits_before_the_signal_is_issued) {
  const Streams streams;
  streams.await(1);
  consume_later<<<1, 32, 0, streams.consumer>>>(streams.values);
  if (!fixed) streams.signal(1);
  produce<<<1, 32, 0, streams.producer>>>(streams.values);
  if (fixed) streams.signal(1);
  return streams.have_made(2);
}

__global__ void produce_and_signal(int* values, volatile unsigned* flag) {
  values[threadIdx.x] = 1;
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) *flag = 1;
}

CASE(signalled_by_a_kernel) {
  const Streams streams;
  streams.await(1);
  consume<<<1, 32, 0, streams.consumer>>>(streams.values);
  produce_and_signal<<<1, 32, 0, streams.producer>>>(streams.values, streams.flag);
  return streams.have_made(2);
}

__global__ void await_and_consume(int* values, const volatile unsigned* flag) {
  while (*flag == 0) {
  }
  __threadfence_system();
  // expect: stream-race "cuMemsetD32Async"
  values[threadIdx.x] += 1;
}

CASE(awaited_by_a_kernel) {
  const Streams streams;
  await_and_consume<<<1, 32, 0, streams.consumer>>>(streams.values, streams.flag);
  if (!fixed) streams.signal(1);
  cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(streams.values), 1, 32, streams.producer);
  if (fixed) streams.signal(1);
  return streams.have_made(2);
}

CASE(signalled_by_the_host) {
  const Streams streams;
  int* pinned = nullptr;
  cudaMallocHost(&pinned, 33 * sizeof(int));
  volatile int& flag = pinned[32];
  flag = 0;
  cuStreamWaitValue32(streams.consumer, reinterpret_cast<CUdeviceptr>(&flag), 1, CU_STREAM_WAIT_VALUE_EQ);
  cudaMemcpyAsync(streams.values, pinned, 32 * sizeof(int), cudaMemcpyDefault, streams.consumer);
  for (int index = 0; index < 32; ++index) pinned[index] = 6;
  __sync_synchronize();
  flag = 1;
  return streams.have_made(6);
}

CASE(never_signalled) {
  const Streams streams;
  streams.signal(fixed ? 3 : 2);
  // expect: deadlock "cuStreamWaitValue32 holds up stream 2" "at least 3, and the word holds 2"
  cuStreamWaitValue32(streams.consumer, streams.flag_address, 3, CU_STREAM_WAIT_VALUE_GEQ);
  return streams.have_made(0);
}

CASE(flag_never_cleared) {
  const Streams streams;
  const auto flag = reinterpret_cast<CUdeviceptr>(fixed ? streams.flag : allocate<unsigned>(1));
  // expect: uninitialized "the awaited word"
  cuStreamWaitValue32(streams.consumer, flag, 1, CU_STREAM_WAIT_VALUE_EQ);
  cuStreamWriteValue32(streams.producer, flag, 1, 0);
  return streams.have_made(0);
}

CASE(wide_write_at_the_end) {
  const Streams streams;
  const auto words = reinterpret_cast<CUdeviceptr>(allocate<unsigned>(fixed ? 4 : 3));
  // expect: out-of-bounds "cuStreamWriteValue64 writes 8 bytes"
  return cuStreamWriteValue64(streams.producer, words + 8, 1, 0) == CUDA_SUCCESS;
}
