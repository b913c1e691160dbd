// The self-test on OpenCL's devices.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <warpcheck/opencl.hpp>

#include "selftest/device.hpp"
#include "selftest/kernel_text.hpp"

namespace warpcheck::selftest {
namespace {

using here = detail::source_place;

struct Entry {
  std::string name;
  cl::Device device;
  cl_int listing_result = CL_SUCCESS;  // A broken platform stands as one device, so that it hides no other.
};

std::vector<Entry> all_devices() {
  std::vector<cl::Platform> platforms;
  const cl_int found = cl::Platform::get(&platforms);
  if (found == CL_PLATFORM_NOT_FOUND_KHR) throw NoDevice("no OpenCL driver is installed");
  detail::check_opencl(found, "clGetPlatformIDs", here::current());
  std::vector<Entry> entries;
  for (const cl::Platform& platform : platforms) {
    const std::string vendor = platform.getInfo<CL_PLATFORM_NAME>();
    std::vector<cl::Device> devices;
    const cl_int listed = platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    if (listed != CL_SUCCESS && listed != CL_DEVICE_NOT_FOUND) entries.push_back({vendor, {}, listed});
    for (const cl::Device& device : devices)
      entries.push_back({device.getInfo<CL_DEVICE_NAME>() + " (" + vendor + ')', device});
  }
  if (entries.empty()) throw NoDevice("no OpenCL driver has a device");
  return entries;
}

// The newest OpenCL C that the device must have, if that is past 1.2.
std::string language_option(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_VERSION>().starts_with("OpenCL 3.")) return "-cl-std=CL3.0";
  return device.getInfo<CL_DEVICE_OPENCL_C_VERSION>().starts_with("OpenCL C 2.") ? "-cl-std=CL2.0" : "";
}

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(cl::Device device) : device_(std::move(device)) {
    cl_int result = CL_SUCCESS;
    context_ = cl::Context(device_, nullptr, nullptr, nullptr, &result);
    detail::check_opencl(result, "clCreateContext", here::current());
    queue_ = cl::CommandQueue(context_, device_, 0, &result);
    detail::check_opencl(result, "clCreateCommandQueue", here::current());
  }

  Abilities build(bool is_sabotaged) override {
    const std::string language = language_option(device_);
    const std::string options =
        language + " -DMOST_MEMBERS=" + std::to_string(device_.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>());
    const std::string source = std::string(kKernelText) + (is_sabotaged ? "#error an injected fault\n" : "");
    const cl::Program program(opencl::build(context_, source, options, "the self-test"));
    cl_int result = CL_SUCCESS;
    kernel_ = cl::Kernel(program, "selftest", &result);
    detail::check_opencl(result, "clCreateKernel", here::current());
    Abilities abilities{
        .limits = opencl::limits_of(queue_, kernel_),
        .has_remainder_groups = !language.empty() && !opencl::non_uniform_option(device_).empty()};
    if (language.empty()) abilities.unsupported[kEnqueuedLocalSize] = "needs OpenCL C 2.0";
    return abilities;
  }

  std::vector<unsigned> run(const Launch& launch, size_t words) override {
    const auto sizes_of = [&](const unsigned (&given)[3]) {
      const size_t wide[] = {given[0], given[1], given[2]};
      return opencl::sizes(launch.dimensions, given[0] == 0 ? nullptr : wide);
    };
    std::vector<unsigned> zeros(words);
    cl_int result = CL_SUCCESS;
    const cl::Buffer memory(context_, CL_MEM_COPY_HOST_PTR, words * sizeof(unsigned), zeros.data(), &result);
    detail::check_opencl(result, "clCreateBuffer", here::current());
    opencl::launch(queue_, kernel_, {sizes_of(launch.items), sizes_of(launch.group), sizes_of(launch.offset)},
                   launch, memory);
    return opencl::read<unsigned>(queue_, memory);
  }

 private:
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
};

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const Entry& entry : all_devices()) names.push_back(entry.name);
  return names;
}

std::unique_ptr<Device> open_device(size_t index) {
  const Entry entry = all_devices().at(index);
  detail::check_opencl(entry.listing_result, "clGetDeviceIDs", here::current());
  return std::make_unique<OpenClDevice>(entry.device);
}

}  // namespace warpcheck::selftest
