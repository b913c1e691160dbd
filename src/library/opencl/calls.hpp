// Calling OpenCL without its headers: its numbers, its queries and its errors.
#pragma once

#include <warpcheck/detail/opencl_abi.hpp>

#include "library/failure.hpp"

namespace warpcheck::library::opencl {

using Api = detail::opencl_api;
using Caller = detail::opencl_caller;

// Each is the constant of that name in <CL/cl.h>, where no value ever changes.
constexpr int kSuccess = 0;
constexpr int kKernelArgInfoNotAvailable = -19;
constexpr int kInvalidValue = -30;
constexpr int kInvalidArgIndex = -49;
constexpr int kInvalidArgValue = -50;
constexpr int kInvalidKernelArgs = -52;
constexpr int kInvalidWorkDimension = -53;
constexpr int kInvalidWorkGroupSize = -54;
constexpr int kInvalidWorkItemSize = -55;
constexpr unsigned kDeviceMaxWorkItemSizes = 0x1005;
constexpr unsigned kDeviceName = 0x102B;
constexpr unsigned kDeviceVersion = 0x102F;
constexpr unsigned kDeviceNonUniformWorkGroupSupport = 0x1065;
constexpr unsigned kQueueContext = 0x1090;
constexpr unsigned kQueueDevice = 0x1091;
constexpr unsigned kMemSize = 0x1102;
constexpr unsigned kProgramDevices = 0x1163;
constexpr unsigned kProgramBuildOptions = 0x1182;
constexpr unsigned kProgramBuildLog = 0x1183;
constexpr unsigned kKernelFunctionName = 0x1190;
constexpr unsigned kKernelNumArgs = 0x1191;
constexpr unsigned kKernelProgram = 0x1194;
constexpr unsigned kKernelArgAddressQualifier = 0x1196;
constexpr unsigned kKernelArgName = 0x119A;
constexpr unsigned kKernelArgAddressLocal = 0x119C;
constexpr unsigned kKernelArgAddressConstant = 0x119D;
constexpr unsigned kKernelArgAddressPrivate = 0x119E;
constexpr unsigned kKernelWorkGroupSize = 0x11B0;
constexpr uint64_t kMemCopyHostPtr = 1 << 5;

// "`clFinish` failed with CL_OUT_OF_RESOURCES"
report::Finding describe_error(int error, const std::string& call, const detail::source_place& place);
[[noreturn]] void throw_error(int error, report::Finding finding);
void check(int result, const char* call, const detail::source_place& place);

// One of the clGet…Info functions, bound to what it is asked about.
template <class... Subject>
class Query {
 public:
  Query(const Caller& caller, const char* call, Api::query<Subject...> function, Subject... subject)
      : place_(caller.place), call_(call), function_(function), subject_(subject...) {}

  template <class T>
  T value(unsigned name) const {
    T answer{};
    ask(name, sizeof(T), static_cast<void*>(&answer), nullptr);  // NOLINT(bugprone-sizeof-expression)
    return answer;
  }

  template <class T>
  std::vector<T> list(unsigned name) const {
    constexpr size_t kEach = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    size_t bytes = 0;
    ask(name, 0, nullptr, &bytes);
    std::vector<T> answer(bytes / kEach);
    if (!answer.empty()) ask(name, answer.size() * kEach, static_cast<void*>(answer.data()), nullptr);
    return answer;
  }

  std::string text(unsigned name) const {
    std::vector<char> letters = list<char>(name);
    letters.push_back('\0');
    return letters.data();
  }

 private:
  void ask(unsigned name, size_t size, void* answer, size_t* needed) const {
    const auto call = [&](Subject... subject) { return function_(subject..., name, size, answer, needed); };
    check(std::apply(call, subject_), call_, place_);
  }

  detail::source_place place_;
  const char* call_;
  Api::query<Subject...> function_;
  std::tuple<Subject...> subject_;
};

inline Query<_cl_device_id*> about(const Caller& caller, _cl_device_id* device) {
  return {caller, "clGetDeviceInfo", caller.api.device_info, device};
}
inline Query<_cl_command_queue*> about(const Caller& caller, _cl_command_queue* queue) {
  return {caller, "clGetCommandQueueInfo", caller.api.queue_info, queue};
}
inline Query<_cl_mem*> about(const Caller& caller, _cl_mem* buffer) {
  return {caller, "clGetMemObjectInfo", caller.api.memory_info, buffer};
}
inline Query<_cl_program*> about(const Caller& caller, _cl_program* program) {
  return {caller, "clGetProgramInfo", caller.api.program_info, program};
}
inline Query<_cl_program*, _cl_device_id*> about(const Caller& caller, _cl_program* program,
                                                 _cl_device_id* device) {
  return {caller, "clGetProgramBuildInfo", caller.api.build_info, program, device};
}
inline Query<_cl_kernel*> about(const Caller& caller, _cl_kernel* kernel) {
  return {caller, "clGetKernelInfo", caller.api.kernel_info, kernel};
}
inline Query<_cl_kernel*, unsigned> about(const Caller& caller, _cl_kernel* kernel, unsigned parameter) {
  return {caller, "clGetKernelArgInfo", caller.api.parameter_info, kernel, parameter};
}
inline Query<_cl_kernel*, _cl_device_id*> about(const Caller& caller, _cl_kernel* kernel,
                                                _cl_device_id* device) {
  return {caller, "clGetKernelWorkGroupInfo", caller.api.group_info, kernel, device};
}

}  // namespace warpcheck::library::opencl
