// The calls that start a kernel.
#include "gpu/hooks/hook.hpp"
#include "gpu/launches.hpp"

namespace warpcheck::gpu {
namespace {

CUresult launch_kernel(Call& call, CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                       unsigned height, unsigned depth, unsigned shared, CUstream stream, void** parameters) {
  // A cooperative launch has no last parameter, and so ignores what is put there.
  void** extra = call.name() == "cuLaunchKernel" ? call.at<void**>(10) : nullptr;
  return launch({{function, parameters, extra},
                 {{x, y, z}, {width, height, depth}, shared},
                 call.stream_meant_by(stream)},
                [&call](const Callee& callee) {
                  call.set(0, callee.function);
                  call.set(9, static_cast<void*>(callee.parameters));
                  call.set(10, static_cast<void*>(callee.extra));
                  return call.forward();
                });
}

CUresult launch_with_attributes(Call& call, const CUlaunchConfig* config, CUfunction function,
                                void** parameters, void** extra) {
  if (config == nullptr) return call.forward();
  LaunchRequest request{{function, parameters, extra},
                        {{config->gridDimX, config->gridDimY, config->gridDimZ},
                         {config->blockDimX, config->blockDimY, config->blockDimZ},
                         config->sharedMemBytes},
                        call.stream_meant_by(config->hStream)};
  for (const CUlaunchAttribute& attribute :
       std::span(config->attrs, config->attrs != nullptr ? config->numAttrs : 0)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      request.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
        value.deviceUpdatableKernelNode.deviceUpdatable != 0)
      request.obstacle = "a kernel may change its arguments";
  }
  return launch(request, [&call](const Callee& callee) {
    call.set(1, callee.function);
    call.set(2, static_cast<void*>(callee.parameters));
    call.set(3, static_cast<void*>(callee.extra));
    return call.forward();
  });
}

CUresult launch_in_the_old_way(Call& call, CUfunction function) {
  return launch({.callee = {function}, .obstacle = "it was launched with a call from before CUDA 4"},
                [&call](const Callee& /*callee*/) { return call.forward(); });
}

CUresult launch_on_several_devices(Call& call, const CUDA_LAUNCH_PARAMS* launches) {
  return launch({.callee = {launches != nullptr ? launches->function : nullptr},
                 .obstacle = "it was launched on several devices at once"},
                [&call](const Callee& /*callee*/) { return call.forward(); });
}

}  // namespace

WARPCHECK_HOOK_PTSZ("cuLaunchKernel", launch_kernel)
WARPCHECK_HOOK_PTSZ("cuLaunchCooperativeKernel", launch_kernel)
WARPCHECK_HOOK_PTSZ("cuLaunchKernelEx", launch_with_attributes)
WARPCHECK_HOOK("cuLaunch", launch_in_the_old_way)
WARPCHECK_HOOK("cuLaunchGrid", launch_in_the_old_way)
WARPCHECK_HOOK("cuLaunchGridAsync", launch_in_the_old_way)
WARPCHECK_HOOK("cuLaunchCooperativeKernelMultiDevice", launch_on_several_devices)

}  // namespace warpcheck::gpu
