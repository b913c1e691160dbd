// What the headers and the host library agree on for OpenCL. The library needs neither OpenCL's headers nor
// its loader: it calls the program's own, through `opencl_api`.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <warpcheck/shape.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier): OpenCL's own.
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_event;
struct _cl_kernel;
struct _cl_mem;
struct _cl_program;
// NOLINTEND(bugprone-reserved-identifier)

namespace warpcheck::detail {

// OpenCL's functions, as <CL/cl.h> declares them.
struct opencl_api {
  template <class... Subject>
  using query = int (*)(Subject..., unsigned name, std::size_t size, void* value, std::size_t* size_needed);

  query<_cl_device_id*> device_info;
  query<_cl_command_queue*> queue_info;
  query<_cl_mem*> memory_info;
  query<_cl_program*> program_info;
  query<_cl_program*, _cl_device_id*> build_info;
  query<_cl_kernel*> kernel_info;
  query<_cl_kernel*, unsigned> parameter_info;
  query<_cl_kernel*, _cl_device_id*> group_info;

  _cl_program* (*create_program)(_cl_context*, unsigned, const char**, const std::size_t*, int*);
  int (*build_program)(_cl_program*, unsigned, _cl_device_id* const*, const char*,
                       void (*)(_cl_program*, void*), void*);
  int (*release_program)(_cl_program*);
  _cl_mem* (*create_buffer)(_cl_context*, std::uint64_t, std::size_t, void*, int*);
  int (*read_buffer)(_cl_command_queue*, _cl_mem*, unsigned, std::size_t, std::size_t, void*, unsigned,
                     _cl_event* const*, _cl_event**);
  int (*release_buffer)(_cl_mem*);
  int (*set_argument)(_cl_kernel*, unsigned, std::size_t, const void*);
  int (*enqueue_kernel)(_cl_command_queue*, _cl_kernel*, unsigned, const std::size_t*, const std::size_t*,
                        const std::size_t*, unsigned, _cl_event* const*, _cl_event**);
  int (*finish)(_cl_command_queue*);
  int (*retain_queue)(_cl_command_queue*);
  int (*release_queue)(_cl_command_queue*);
};

// A call into the library: whose OpenCL it uses, and the place that its errors name.
struct opencl_caller {
  const opencl_api& api;
  source_place place;
};

// With no dimensions, it was not given.
struct opencl_sizes {
  std::size_t dimensions = 0;
  std::array<std::size_t, 3> values{};
};

struct opencl_launch {
  _cl_command_queue* queue;
  _cl_kernel* kernel;
  opencl_sizes global;
  opencl_sizes local;
  opencl_sizes offset;
  const std::vector<_cl_event*>& wait_list;
  _cl_event** event;
};

// As for clSetKernelArg.
struct opencl_argument {
  std::size_t size;
  const void* value;
};

[[noreturn]] WC_DETAIL_EXPORT void throw_opencl_error(int error, const char* call, source_place place);

WC_DETAIL_EXPORT _cl_program* build_opencl_source(opencl_caller caller, _cl_context* context,
                                                  std::string_view source, const std::string& options,
                                                  const std::string& name);
WC_DETAIL_EXPORT _cl_program* build_opencl_file(opencl_caller caller, _cl_context* context,
                                                const std::string& path, const std::string& options);

WC_DETAIL_EXPORT void set_opencl_argument(opencl_caller caller, _cl_kernel* kernel, unsigned index,
                                          opencl_argument argument);
WC_DETAIL_EXPORT void set_opencl_arguments(opencl_caller caller, _cl_kernel* kernel,
                                           std::initializer_list<opencl_argument> arguments);
WC_DETAIL_EXPORT void enqueue_opencl(opencl_caller caller, const opencl_launch& launch);
WC_DETAIL_EXPORT void synchronize_opencl(opencl_caller caller, _cl_command_queue* queue);
WC_DETAIL_EXPORT void forget_opencl_context(_cl_context* context);

WC_DETAIL_EXPORT shape_limits opencl_limits(opencl_caller caller, _cl_command_queue* queue,
                                            _cl_kernel* kernel);
WC_DETAIL_EXPORT std::string opencl_non_uniform_option(opencl_caller caller, _cl_device_id* device);
WC_DETAIL_EXPORT bool opencl_allows_non_uniform(opencl_caller caller, _cl_command_queue* queue,
                                                _cl_kernel* kernel);

}  // namespace warpcheck::detail

namespace warpcheck::opencl {

// "CL_INVALID_VALUE"
WC_DETAIL_EXPORT std::string error_name(int code);

// The text that build() gives to OpenCL, for a program that compiles it by itself, with these options and
// `-cl-kernel-arg-info`. Reports and logs give `name` as the file.
WC_DETAIL_EXPORT std::string with_checks(std::string_view source, const std::string& name,
                                         const std::string& options = "");

}  // namespace warpcheck::opencl
