// Work on streams that nothing orders.
// builds: optimised
#include <thread>

#include "case.cuh"

constexpr int kCount = 100;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void store(int* data, int value) { data[threadIdx.x] = value; }
__global__ void copy(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }

struct Streams {
  explicit Streams(unsigned flags = cudaStreamDefault) {
    cudaStreamCreateWithFlags(&first, flags);
    cudaStreamCreateWithFlags(&second, flags);
    cudaEventCreate(&event);
    cudaMallocHost(&pinned, kBytes);
    cudaDeviceSynchronize();
  }
  void order() const {
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
  }
  bool ends_with(int value) const {
    return cudaDeviceSynchronize() == cudaSuccess && all_equal(out, kCount, value);
  }

  cudaStream_t first{};
  cudaStream_t second{};
  cudaEvent_t event{};
  int* data = filled(kCount, 0);
  int* out = filled(kCount, 0);
  int* pinned = nullptr;
};

// expect: stream-race "kernel consume reads memory that kernel store writes"
__global__ void consume(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
CASE(two_kernels) {
  const Streams s;
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  if (fixed) s.order();
  consume<<<1, kCount, 0, s.second>>>(s.data, s.out);
  return s.ends_with(1);
}

CASE(event_recorded_too_soon) {
  const Streams s;
  cudaEventRecord(s.event, s.first);
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  if (fixed) cudaEventRecord(s.event, s.first);
  cudaStreamWaitEvent(s.second, s.event);
  // expect: stream-race
  cudaMemcpyAsync(s.out, s.data, kBytes, cudaMemcpyDeviceToDevice, s.second);
  return s.ends_with(1);
}

CASE(wait_before_the_event_is_recorded) {
  const Streams s;
  cudaStreamWaitEvent(s.second, s.event);
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  cudaEventRecord(s.event, s.first);
  if (fixed) cudaStreamWaitEvent(s.second, s.event);
  // expect: stream-race
  cudaMemcpyAsync(s.out, s.data, kBytes, cudaMemcpyDeviceToDevice, s.second);
  return s.ends_with(1);
}

CASE(order_is_transitive) {
  const Streams s;
  const Streams more;
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  if (fixed) s.order();
  cudaEventRecord(more.event, s.second);
  cudaStreamWaitEvent(more.first, more.event);
  // expect: stream-race
  cudaMemcpyAsync(s.out, s.data, kBytes, cudaMemcpyDeviceToDevice, more.first);
  return s.ends_with(1);
}

CASE(host_waits_for_the_wrong_stream) {
  const Streams s;
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  cudaStreamSynchronize(fixed ? s.first : s.second);
  // expect: stream-race
  cudaMemcpyAsync(s.pinned, s.data, kBytes, cudaMemcpyDeviceToHost, s.second);
  return s.ends_with(0) && s.pinned[0] == 1;
}

CASE(host_polls_an_event) {
  const Streams s;
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  cudaEventRecord(s.event, s.first);
  while (fixed && cudaEventQuery(s.event) == cudaErrorNotReady) {
  }
  // expect: stream-race
  cudaMemcpyAsync(s.out, s.data, kBytes, cudaMemcpyDeviceToDevice, s.second);
  return s.ends_with(1);
}

CASE(staging_buffer_refilled_while_read) {
  const Streams s;
  copy<<<1, kCount, 0, s.first>>>(s.data, s.out);
  if (fixed) s.order();
  // expect: stream-race "cudaMemcpyAsync writes memory that kernel copy reads"
  cudaMemcpyAsync(s.data, s.pinned, kBytes, cudaMemcpyHostToDevice, s.second);
  return s.ends_with(0);
}

CASE(chunks_overlap_by_a_byte) {
  const Streams s;
  cudaMemsetAsync(s.out, 0, 201, s.first);
  // expect: stream-race
  cudaMemsetAsync(reinterpret_cast<char*>(s.out) + (fixed ? 201 : 200), 0, 100, s.second);
  return s.ends_with(0);
}

CASE(legacy_stream_skips_non_blocking_ones) {
  const Streams s(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  // expect: stream-race "the default stream"
  cudaMemcpy(s.pinned, s.data, kBytes, cudaMemcpyDeviceToHost);
  return s.pinned[0] == 1;
}

CASE(memset_does_not_wait) {
  const Streams s(cudaStreamNonBlocking);
  // expect: stream-race "cudaMemset"
  cudaMemset(s.data, 0, kBytes);
  if (fixed) cudaStreamSynchronize(nullptr);
  copy<<<1, kCount, 0, s.first>>>(s.data, s.out);
  return s.ends_with(0);
}

CASE(legacy_stream_orders_the_streams_around_it) {
  const Streams s;
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  store<<<1, kCount, 0, fixed ? cudaStreamLegacy : cudaStreamPerThread>>>(s.pinned, 1);
  // expect: stream-race
  cudaMemcpyAsync(s.out, s.data, kBytes, cudaMemcpyDeviceToDevice, s.second);
  return s.ends_with(1);
}

CASE(each_thread_has_its_own_default_stream) {
  const Streams s;
  cudaStream_t stream = fixed ? cudaStreamLegacy : cudaStreamPerThread;
  store<<<1, kCount, 0, cudaStreamPerThread>>>(s.data, 1);
  // expect: stream-race
  std::thread([&] { cudaMemcpyAsync(s.out, s.data, kBytes, cudaMemcpyDeviceToDevice, stream); }).join();
  return s.ends_with(1);
}

CASE(freed_on_another_stream) {
  const Streams s;
  int* scratch = nullptr;
  cudaMallocAsync(&scratch, kBytes, s.first);
  store<<<1, kCount, 0, s.first>>>(scratch, 1);
  if (fixed) s.order();
  // expect: stream-race "cudaFreeAsync"
  cudaFreeAsync(scratch, s.second);
  return s.ends_with(0);
}

__global__ void store_alternate(int* data, int parity) {
  // expect: stream-race
  data[threadIdx.x * 2 + parity] = 1;
}
CASE(interleaved_elements) {
  const Streams s;
  store_alternate<<<1, kCount / 2, 0, s.first>>>(s.out, 0);
  store_alternate<<<1, kCount / 2, 0, s.second>>>(s.out, fixed ? 1 : 0);
  return s.ends_with(1);
}

__global__ void add(int* data, bool is_atomic) {
  if (is_atomic) atomicAdd(&data[threadIdx.x], 1);
  // expect: stream-race
  if (!is_atomic) ++data[threadIdx.x];
}
CASE(kernels_may_share_atomics) {
  const Streams s;
  add<<<1, kCount, 0, s.first>>>(s.out, fixed);
  add<<<1, kCount, 0, s.second>>>(s.out, fixed);
  return s.ends_with(2);
}

CASE(kernels_may_share_what_they_only_read) {
  const Streams s;
  copy<<<1, kCount, 0, s.first>>>(s.data, s.out);
  copy<<<1, kCount, 0, s.second>>>(s.data, s.pinned);
  return s.ends_with(0);
}

// It is still waiting for its turn when the host has seen the other end.
__global__ void hold(const volatile int* flag) {
  while (*flag == 0) {
  }
}
// expect: stream-race
__global__ void overwrite(int* data) { data[threadIdx.x] = 1; }
CASE(queued_before_the_host_waited) {
  const Streams s;
  s.pinned[0] = 0;
  hold<<<1, 1, 0, s.second>>>(s.pinned);
  store<<<1, kCount, 0, s.first>>>(s.out, 1);
  if (fixed) s.order();
  overwrite<<<1, kCount, 0, s.second>>>(s.out);
  cudaStreamSynchronize(s.first);
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  cudaStreamSynchronize(s.first);
  s.pinned[0] = 1;
  return s.ends_with(1);
}

// expect: stream-race "writes memory that kernel sample reads"
__global__ void sample(const int* from, int* to) { to[threadIdx.x] = from[size_t{threadIdx.x} * 97]; }
CASE(large_input_read_in_part) {
  const Streams s;
  int* input = filled(size_t{kCount} * 97, 1);
  sample<<<1, kCount, 0, s.first>>>(input, s.out);
  store<<<1, kCount, 0, s.first>>>(s.data, 1);
  store<<<1, fixed ? 96 : 97, 0, s.second>>>(input + 1, 2);
  return s.ends_with(1);
}

// expect: stream-race "kernel read_late reads memory that kernel store writes"
__global__ void read_late(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
CASE(producer_is_far_back_on_its_stream) {
  const Streams s;
  int* scratch = filled(kCount, 0);
  for (int turn = 0; turn < 3; ++turn) store<<<1, kCount, 0, s.first>>>(s.data, 1);
  if (fixed) s.order();
  for (int turn = 0; turn < 1000; ++turn) store<<<1, kCount, 0, s.first>>>(scratch, turn);
  read_late<<<1, kCount, 0, s.second>>>(s.data, s.out);
  return s.ends_with(1);
}
