// Which ranges a device and a kernel allow.
#include "library/opencl/calls.hpp"

namespace warpcheck::detail {

using namespace library::opencl;

shape_limits opencl_limits(opencl_caller caller, _cl_command_queue* queue, _cl_kernel* kernel) {
  auto* device = about(caller, queue).value<_cl_device_id*>(kQueueDevice);
  std::vector<size_t> most = about(caller, device).list<size_t>(kDeviceMaxWorkItemSizes);
  most.resize(3, 1);
  return {.block = {most[0], most[1], most[2]},
          .threads = static_cast<index_t>(about(caller, kernel, device).value<size_t>(kKernelWorkGroupSize))};
}

// OpenCL 2 requires such groups, and OpenCL 3 made them optional.
std::string opencl_non_uniform_option(opencl_caller caller, _cl_device_id* device) {
  const std::string version = about(caller, device).text(kDeviceVersion);
  if (version.starts_with("OpenCL 1.")) return "";
  if (version.starts_with("OpenCL 2.")) return "-cl-std=CL2.0";
  return about(caller, device).value<unsigned>(kDeviceNonUniformWorkGroupSupport) != 0 ? "-cl-std=CL3.0" : "";
}

bool opencl_allows_non_uniform(opencl_caller caller, _cl_command_queue* queue, _cl_kernel* kernel) {
  auto* device = about(caller, queue).value<_cl_device_id*>(kQueueDevice);
  auto* program = about(caller, kernel).value<_cl_program*>(kKernelProgram);
  const std::string options = about(caller, program, device).text(kProgramBuildOptions);
  const auto has = [&](const char* option) { return options.find(option) != std::string::npos; };
  return !opencl_non_uniform_option(caller, device).empty() && (has("-cl-std=CL2") || has("-cl-std=CL3")) &&
         !has("-cl-uniform-work-group-size");
}

}  // namespace warpcheck::detail
