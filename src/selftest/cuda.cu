// The self-test on CUDA's devices: GPUs, or the CPU device where the command has loaded that.
#include <warpcheck/warpcheck.hpp>

#include "selftest/device.hpp"

namespace warpcheck::selftest {
namespace {

// What the kernel's words mean in CUDA.
#define FUNCTION __device__ inline
#define KERNEL(name) \
  static __global__ void __launch_bounds__(MOST_MEMBERS) name(Launch asked, unsigned* memory)
#define GLOBAL
#define LOCAL __shared__
#define MOST_MEMBERS 1024
#define barrier(fence) __syncthreads()
#define atomic_add atomicAdd
#define atomic_max atomicMax
#define atomic_cmpxchg atomicCAS

FUNCTION size_t along(unsigned axis, uint3 triple) {
  return axis == 0 ? triple.x : (axis == 1 ? triple.y : triple.z);
}
FUNCTION size_t get_local_size(unsigned axis) { return along(axis, blockDim); }
FUNCTION size_t get_local_id(unsigned axis) { return along(axis, threadIdx); }
FUNCTION size_t get_num_groups(unsigned axis) { return along(axis, gridDim); }
FUNCTION size_t get_group_id(unsigned axis) { return along(axis, blockIdx); }
FUNCTION size_t get_global_size(unsigned axis) { return get_num_groups(axis) * get_local_size(axis); }
FUNCTION size_t get_global_id(unsigned axis) {
  return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}

#include "selftest/kernel.h"

void not_a_kernel(Launch /*asked*/, unsigned* /*memory*/) {}

class CudaDevice final : public Device {
 public:
  // The driver compiles a kernel's PTX when it is first asked about it.
  Abilities build(bool is_sabotaged) override {
    Abilities abilities;
    abilities.limits = limits_of(is_sabotaged ? not_a_kernel : selftest);
    for (const Category category : {kWorkDimension, kWorkOffset, kEnqueuedLocalSize, kPickedGroupSize})
      abilities.unsupported[category] = "CUDA has none";
    return abilities;
  }

  std::vector<unsigned> run(const Launch& launch, size_t words) override {
    const dims block{launch.group[0], launch.group[1], launch.group[2]};
    buffer<unsigned> memory(words);
    memory.zero();
    WC_LAUNCH(selftest, cover({launch.items[0], launch.items[1], launch.items[2]}, block), launch,
              memory.data());
    return memory.to_host();
  }
};

}  // namespace

std::vector<std::string> device_names() {
  int count = 0;
  const cudaError_t counted = cudaGetDeviceCount(&count);
  if (counted == cudaErrorNoDevice) throw NoDevice("there is no GPU");
  if (counted == cudaErrorInsufficientDriver || counted == cudaErrorStubLibrary)
    throw NoDevice("there is no driver for CUDA " + std::to_string(CUDART_VERSION / 1000));
  detail::check_result(counted, "cudaGetDeviceCount", detail::source_place::current());
  std::vector<std::string> names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    WC_CUDA(cudaGetDeviceProperties(&properties, device));
    names.push_back(properties.name + (" (device " + std::to_string(device) + ')'));
  }
  return names;
}

std::unique_ptr<Device> open_device(size_t index) {
  WC_CUDA(cudaSetDevice(static_cast<int>(index)));
  return std::make_unique<CudaDevice>();
}

}  // namespace warpcheck::selftest
