// The host side of checks in OpenCL C. Each function takes the C API's handles or Khronos's C++ objects.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#ifdef CL_HPP_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#else
#define CL_TARGET_OPENCL_VERSION 300  // As OpenCL's headers would choose, but they say so on every compile.
#endif
#endif
#include <CL/cl.h>

#include <warpcheck/detail/opencl_abi.hpp>
#include <warpcheck/sweep.hpp>

#ifndef CL_VERSION_1_2
#error "warpcheck needs OpenCL 1.2: set CL_TARGET_OPENCL_VERSION to 120 or more"
#endif

// Throws wc::opencl_error, with the error's name, unless the call or the variable is CL_SUCCESS.
#define WC_CL(...) \
  ::warpcheck::detail::check_opencl((__VA_ARGS__), #__VA_ARGS__, ::warpcheck::detail::source_place::current())

namespace warpcheck::detail {

inline void check_opencl(cl_int result, const char* call, source_place place) {
  if (result != CL_SUCCESS) throw_opencl_error(result, call, place);
}

inline constexpr opencl_api linked_opencl{clGetDeviceInfo,
                                          clGetCommandQueueInfo,
                                          clGetMemObjectInfo,
                                          clGetProgramInfo,
                                          clGetProgramBuildInfo,
                                          clGetKernelInfo,
                                          clGetKernelArgInfo,
                                          clGetKernelWorkGroupInfo,
                                          clCreateProgramWithSource,
                                          clBuildProgram,
                                          clReleaseProgram,
                                          clCreateBuffer,
                                          clEnqueueReadBuffer,
                                          clReleaseMemObject,
                                          clSetKernelArg,
                                          clEnqueueNDRangeKernel,
                                          clFinish,
                                          clRetainCommandQueue,
                                          clReleaseCommandQueue};

template <class Object>
using wrapped_handle = std::enable_if_t<
    std::is_same_v<decltype(std::declval<const Object&>()()), const typename Object::cl_type&>>;

// A handle, or the C++ object that owns one. It brings the caller's place along.
template <class Handle>
struct opencl_handle {
  Handle raw;
  source_place place;

  opencl_handle(Handle handle, source_place at = source_place::current()) : raw(handle), place(at) {}
  template <class Object, std::enable_if_t<std::is_same_v<typename Object::cl_type, Handle>, int> = 0>
  opencl_handle(const Object& object, source_place at = source_place::current()) : raw(object()), place(at) {}

  opencl_caller caller() const { return {linked_opencl, place}; }
};

}  // namespace warpcheck::detail

namespace cl {
struct LocalSpaceArg;
}

namespace warpcheck::opencl {

// One to three sizes: `n`, `{width, height}` or a cl::NDRange. `{}` is none.
struct sizes : detail::opencl_sizes {
  sizes() = default;

  template <class... Integers,
            std::enable_if_t<sizeof...(Integers) <= 3 && (std::is_integral_v<Integers> && ...), int> = 0>
  sizes(Integers... given) : opencl_sizes{sizeof...(Integers), {static_cast<std::size_t>(given)...}} {}

  template <class NDRange, class = decltype(std::declval<const NDRange&>().dimensions())>
  sizes(const NDRange& given) : sizes(given.dimensions(), given.get()) {}

  // As clEnqueueNDRangeKernel takes them, so `given` may be null.
  sizes(std::size_t count, const std::size_t* given) : opencl_sizes{given == nullptr ? 0 : count, {}} {
    for (std::size_t at = 0; at < dimensions && at < values.size(); ++at) values[at] = given[at];
  }
};

// With no local size, the driver picks one.
struct range {
  sizes global;
  sizes local = {};
  sizes offset = {};
};

// The argument for a `local` pointer, like cl::Local.
struct local_bytes {
  std::size_t count;
};

}  // namespace warpcheck::opencl

namespace warpcheck::detail {

template <class T>
opencl_argument opencl_argument_of(const T& value) {
  if constexpr (std::is_same_v<T, opencl::local_bytes>) {
    return {value.count, nullptr};
  } else if constexpr (std::is_same_v<T, cl::LocalSpaceArg>) {
    return {value.size_, nullptr};
  } else if constexpr (supports<wrapped_handle, T>) {
    return {sizeof(typename T::cl_type), static_cast<const void*>(&value())};
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                  "a kernel's argument is a buffer, wc::opencl::local_bytes or a plain value");
    static_assert(!std::is_pointer_v<T> || std::is_same_v<T, cl_mem> || std::is_same_v<T, cl_sampler> ||
                      std::is_same_v<T, cl_command_queue>,
                  "pass a cl_mem itself, not its address; for SVM, call clSetKernelArgSVMPointer");
    return {sizeof(T), static_cast<const void*>(&value)};  // NOLINT(bugprone-sizeof-expression)
  }
}

}  // namespace warpcheck::detail

namespace warpcheck::opencl {

using detail::opencl_handle;

// Builds a program with checks, for all of the context's devices. The caller owns it. A failed build throws
// with its log.
[[nodiscard]] inline cl_program build(opencl_handle<cl_context> context, std::string_view source,
                                      const std::string& options = "", const std::string& name = "<source>") {
  return detail::build_opencl_source(context.caller(), context.raw, source, options, name);
}

// The same from a file. Reports show its lines, and `#include "…"` looks beside it.
[[nodiscard]] inline cl_program build_file(opencl_handle<cl_context> context, const std::string& path,
                                           const std::string& options = "") {
  return detail::build_opencl_file(context.caller(), context.raw, path, options);
}

// clSetKernelArg, which also tells the kernel the size of a buffer that WC_CHECKS lists.
inline void set_arg(opencl_handle<cl_kernel> kernel, cl_uint index, std::size_t size, const void* value) {
  detail::set_opencl_argument(kernel.caller(), kernel.raw, index, {size, value});
}

template <class T>
void set_arg(opencl_handle<cl_kernel> kernel, cl_uint index, const T& value) {
  detail::set_opencl_argument(kernel.caller(), kernel.raw, index, detail::opencl_argument_of(value));
}

// clEnqueueNDRangeKernel. Does not wait.
inline void enqueue(opencl_handle<cl_command_queue> queue, opencl_handle<cl_kernel> kernel,
                    const range& items, const std::vector<cl_event>& wait_list = {},
                    cl_event* event = nullptr) {
  detail::enqueue_opencl(queue.caller(),
                         {queue.raw, kernel.raw, items.global, items.local, items.offset, wait_list, event});
}

// Sets every argument, and enqueues.
template <class... Arguments>
void launch(opencl_handle<cl_command_queue> queue, opencl_handle<cl_kernel> kernel, const range& items,
            const Arguments&... arguments) {
  detail::set_opencl_arguments(queue.caller(), kernel.raw, {detail::opencl_argument_of(arguments)...});
  enqueue(queue, kernel, items);
}

// clFinish, and then acts on the queue's failures and the host's.
inline void synchronize(opencl_handle<cl_command_queue> queue) {
  detail::synchronize_opencl(queue.caller(), queue.raw);
}

// Synchronises, and returns the buffer's elements.
template <class T>
[[nodiscard]] std::vector<T> read(opencl_handle<cl_command_queue> queue, opencl_handle<cl_mem> buffer) {
  static_assert(std::is_trivially_copyable_v<T>, "a buffer's elements are copied as bytes");
  synchronize(queue);
  std::size_t bytes = 0;
  detail::check_opencl(clGetMemObjectInfo(buffer.raw, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr),
                       "clGetMemObjectInfo", queue.place);
  std::vector<T> elements(bytes / sizeof(T));
  if (elements.empty()) return elements;
  detail::check_opencl(clEnqueueReadBuffer(queue.raw, buffer.raw, CL_TRUE, 0, elements.size() * sizeof(T),
                                           elements.data(), 0, nullptr, nullptr),
                       "clEnqueueReadBuffer", queue.place);
  return elements;
}

// Frees the buffers that the library keeps for its next launches there, which keep the context alive.
inline void forget(opencl_handle<cl_context> context) { detail::forget_opencl_context(context.raw); }

// The build option that lets a range end in a smaller group. Empty if the device cannot do that.
inline std::string non_uniform_option(opencl_handle<cl_device_id> device) {
  return detail::opencl_non_uniform_option(device.caller(), device.raw);
}

inline shape_limits limits_of(opencl_handle<cl_command_queue> queue, opencl_handle<cl_kernel> kernel) {
  return detail::opencl_limits(queue.caller(), queue.raw, kernel.raw);
}

// A sweep within the kernel's limits, with work offsets, and with non-uniform groups where the device and the
// program's build allow them.
inline sweep sweep_for(opencl_handle<cl_command_queue> queue, opencl_handle<cl_kernel> kernel,
                       int dimensions = 1) {
  sweep made(dimensions);
  made.within(limits_of(queue, kernel)).work_offsets();
  if (detail::opencl_allows_non_uniform(queue.caller(), queue.raw, kernel.raw)) made.non_uniform_groups();
  return made;
}

inline range range_of(const sweep_case& current) {
  const auto sizes_of = [&](const dims& size) {
    const std::size_t values[] = {static_cast<std::size_t>(size.x), static_cast<std::size_t>(size.y),
                                  static_cast<std::size_t>(size.z)};
    return sizes(static_cast<std::size_t>(current.dimensions), values);
  };
  const index_t offset = current.work_offset;
  return {sizes_of(current.threads()), sizes_of(current.launch.block), sizes_of({offset, offset, offset})};
}

}  // namespace warpcheck::opencl
