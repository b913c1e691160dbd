// Faults that have advice of their own, and belong with no other file.
// nvcc: -arch=compute_90 -lcuda
// builds: optimised
#include <sys/wait.h>
#include <unistd.h>

#include "pipeline.cuh"

__global__ void put(int* out, int value) { *out = value; }
bool launches() {
  int* out = allocate<int>(1);
  put<<<1, 1>>>(out, 7);
  return all_equal(out, 1, 7);
}

// advice: "call cuInit first"
CASE(driver_not_initialised) {
  int count = 0;
  if (fixed) cuInit(0);
  // warning: api-error "CUDA_ERROR_NOT_INITIALIZED"
  return cuDeviceGetCount(&count) == CUDA_SUCCESS && launches();
}

// advice: "must not call CUDA"
CASE(host_function_calls_cuda) {
  const auto call_back = [](void* is_fixed) {
    // warning: api-error "cudaErrorNotPermitted"
    if (!*static_cast<bool*>(is_fixed)) cudaStreamSynchronize(nullptr);
  };
  cudaLaunchHostFunc(nullptr, call_back, &fixed);
  return launches();
}

// advice: "fork before the first CUDA call"
CASE(forked_after_the_first_call) {
  if (!fixed) launches();
  // warning: api-error "was forked"
  if (fork() == 0) _exit(cudaDeviceSynchronize() == cudaSuccess ? 0 : 1);
  int status = 0;
  wait(&status);
  return status == 0 && launches();
}

__device__ __noinline__ void leak_address(int* volatile* slot, int* lasting) {
  int own = 7;
  *slot = lasting != nullptr ? lasting : &own;
}
__global__ void use_after_return(int* out, bool fixed) {
  int lasting = 7;
  int* volatile pointer = nullptr;
  leak_address(&pointer, fixed ? &lasting : nullptr);
  // expect: invalid-address "no longer"
  *out = *pointer;
}
// advice: "until its function returns"
CASE(local_variable_of_a_finished_call) {
  int* out = filled(1, 0);
  use_after_return<<<1, 1>>>(out, fixed);
  return all_equal(out, 1, 7);
}

using Function = int (*)();
__host__ __device__ int seven() { return 7; }
__device__ Function seven_on_device = seven;
__global__ void call(int* out, Function function) {
  // expect: invalid-address "no device function"
  *out = (function != nullptr ? function : seven_on_device)();
}
// advice: "must be made in device code"
CASE(pointer_to_a_host_function) {
  int* out = filled(1, 0);
  call<<<1, 1>>>(out, fixed ? nullptr : seven);
  return all_equal(out, 1, 7);
}

__global__ void count_up(volatile uint64_t* total, uint64_t turns) {
  // options: --timeout 1
  // expect: deadlock "--timeout"
  for (uint64_t turn = 0; turn < turns; ++turn) *total = turn;
}
// advice: "give the kernel a smaller input"
CASE(input_too_large_for_the_timeout) {
  auto* total = allocate<uint64_t>(1);
  count_up<<<1, 1>>>(total, fixed ? 8 : uint64_t{1} << 50);
  return all_equal<uint64_t>(total, 1, 7);
}

__global__ void use_the_heap(int* out) {
  auto* block = static_cast<volatile int*>(malloc(2 << 20));
  // expect: invalid-address "may have left this pointer null"
  *block = 7;
  *out = 7;
}
// advice: "raise cudaLimitMallocHeapSize"
CASE(heap_too_small) {
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, fixed ? 8 << 20 : 1 << 20);
  int* out = filled(1, 0);
  use_the_heap<<<1, 1>>>(out);
  return all_equal(out, 1, 7);
}

__global__ void take_from_host(const volatile int* flag, const int* data, int* out, bool fixed) {
  while (*flag == 0) {
  }
  if (fixed) __threadfence_system();
  *out = *data;
}
// advice: "in the kernel, poll the flag first"
CASE(data_read_with_no_fence_after_the_poll) {
  int* data = nullptr;
  cudaMallocHost(&data, 2 * sizeof(int));
  volatile int* flag = data + 1;
  *flag = 0;
  int* out = filled(1, 0);
  take_from_host<<<1, 1>>>(flag, data, out, fixed);
  // expect: stream-race "the host writes"
  *static_cast<volatile int*>(data) = 7;
  *flag = 1;
  return all_equal(out, 1, 7);
}

__global__ void fill_surface(cudaSurfaceObject_t surface, int step) {
  // expect: misaligned "CUDA array"
  surf1Dwrite(7, surface, static_cast<int>(threadIdx.x) * step);
}
// advice: "counts bytes, not elements"
CASE(surface_coordinate_in_elements) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource{};
  cudaMallocArray(&resource.res.array.array, &format, 8, 0, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &resource);
  fill_surface<<<1, 8>>>(surface, fixed ? sizeof(int) : 1);
  return cudaDeviceSynchronize() == cudaSuccess;
}

template <class... Arguments>
bool runs_in_clusters_of(unsigned size, void (*kernel)(Arguments...), Arguments... arguments) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t config{2, 1, 0, nullptr, &attribute, size != 0 ? 1U : 0U};
  cudaLaunchKernelEx(&config, kernel, arguments...);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void arrive_twice(bool fixed) {
  asm volatile("barrier.cluster.arrive;");
  if (fixed) asm volatile("barrier.cluster.wait;");
  // expect: barrier-divergence "arrives at the cluster's barrier again"
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
}
// advice: "follow each barrier.cluster.arrive"
CASE(two_arrivals_and_one_wait) { return runs_in_clusters_of(2, arrive_twice, fixed); }

__global__ void read_partner(int* out, bool fixed) {
  __shared__ int message;
  message = 7;
  cluster_sync();
  const uint32_t address = in_block(&message, blockIdx.x ^ 1);
  int value = 0;
  if (fixed) asm volatile("ld.shared::cluster.b32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
  // expect: invalid-address "only its own block's"
  if (!fixed) asm volatile("ld.shared::cta.b32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
  cluster_sync();
  out[blockIdx.x] = value;
}
// advice: "use a generic address or .shared::cluster"
CASE(partner_reached_as_if_own) { return runs_in_clusters_of(2, read_partner, filled(2, 0), fixed); }

__device__ void store_async(uint32_t target, uint32_t barrier) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], 7, [%1];" ::"r"(target),
               "r"(barrier)
               : "memory");
}

__global__ void signal_in(unsigned distance, bool waits) {
  __shared__ int inbox;
  __shared__ Mbarrier full;
  full.init(1);
  cluster_sync();
  // expect: invalid-address "signals an mbarrier of another block"
  store_async(in_block(&inbox, blockIdx.x ^ 1), in_block(&full, blockIdx.x ^ distance));
  full.arrive_expecting(sizeof inbox);
  if (waits) full.wait(0);
  cluster_sync();
}
// advice: "map the mbarrier's address"
CASE(barrier_of_the_sender) { return runs_in_clusters_of(2, signal_in, fixed ? 1U : 0U, fixed); }

__global__ void store_to_self(bool waits) {
  __shared__ int inbox;
  __shared__ Mbarrier full;
  full.init(1);
  // expect: invalid-address "in a launch without clusters"
  store_async(shared_address(&inbox), shared_address(&full));
  full.arrive_expecting(sizeof inbox);
  if (waits) full.wait(0);
}
// advice: "launch the kernel with a cluster dimension"
CASE(asynchronous_store_without_clusters) { return runs_in_clusters_of(fixed ? 2 : 0, store_to_self, fixed); }
