// What the headers and the host library agree on for CUDA. The library links no CUDA runtime: it calls the
// program's own, of whatever version, through `cuda_api`.
#pragma once

#include <cstddef>

#include <warpcheck/detail/record.h>
#include <warpcheck/detail/origin.hpp>
#include <warpcheck/shape.hpp>

namespace warpcheck::detail {

template <wc_word Records>
struct record_log {
  wc_log_header header;
  wc_record records[Records];
};

constexpr wc_word bank_sites = 1024;
constexpr wc_word early_sites = 16;

// Devices write to one of two banks, so that the host can empty the other while kernels run.
struct module_control {
  record_log<bank_sites>* logs;  // One for each bank, in host memory, shared by the device's modules.
  wc_word table;
  wc_word trap;
  wc_word bank;  // From 1. It is 0 until the host has filled in the rest.
};

// The device variable of one source file. `early` serves kernels that run before the host has seen them.
struct module_state {
  module_control control;
  wc_slot slots[2][bank_sites + 1];
  wc_slot early_slots[early_sites + 1];
  record_log<early_sites> early_log;
};

struct launch_limits {
  int grid[3];
  int block[3];
  int device_threads;
  int kernel_threads;
  int kernel_registers;
  int opt_in_shared_bytes;
  int static_shared_bytes;
  int dynamic_shared_bytes;
};

// Each `int` result is a cudaError_t.
struct cuda_api {
  int (*device_count)(int* count);
  int (*current_device)(int* device);
  int (*select_device)(int device);
  int (*synchronize_device)();
  int (*synchronize_stream)(CUstream_st* stream);
  int (*create_stream)(CUstream_st** stream);
  int (*copy_and_wait)(void* to, const void* from, std::size_t bytes, CUstream_st* stream);
  int (*map_host_memory)(void* memory, std::size_t bytes, void** on_device);
  bool (*is_mapped)(const void* memory);
  bool (*is_capturing)(CUstream_st* stream);
  void (*exchange_capture_mode)(int* mode);
  int (*limits_of)(const void* kernel, int device, launch_limits* limits);
  const char* (*symbol_of)(const void* kernel);
  const char* (*error_name)(int error);
  const char* (*error_text)(int error);
  void (*clear_error)();
};

// cudaErrorStubLibrary, cudaErrorInsufficientDriver or cudaErrorNoDevice: there is no GPU, or no driver for
// it.
constexpr bool is_missing_device(int error) { return error == 34 || error == 35 || error == 100; }

struct cuda_module {
  const cuda_api* api;
  int (*locate_state)(void** on_device);
};

// Neither calls CUDA before `main`.
WC_DETAIL_EXPORT void add_module(const cuda_module* module);
WC_DETAIL_EXPORT void remove_module(const cuda_module* module) noexcept;

// `stub` is the name of nvcc's host function for the kernel.
WC_DETAIL_EXPORT void note_plain_launch(const cuda_api& api, const char* stub,
                                        const shape& launched) noexcept;

struct launch_call {
  source_place place;
  const char* text;  // The macro's arguments as written.
  const void* kernel;
  int argument_count;
};

struct launch_ticket {
  launch_site* site;
  std::uint32_t site_number;
  const void* kernel;
  int device;
  bool is_captured;
  bool views_are_described;
};

// May shrink a block that cover() chose. Throws for a shape that no `dim3` can hold.
WC_DETAIL_EXPORT launch_ticket begin_launch(const cuda_api& api, const launch_call& call, shape& launched);
WC_DETAIL_EXPORT void end_launch(const cuda_api& api, const launch_ticket& ticket, const shape& launched,
                                 int error);

WC_DETAIL_EXPORT void check_call(const cuda_api& api, int error, const char* text, source_place place);
WC_DETAIL_EXPORT void synchronize_device(const cuda_api& api, source_place place);
WC_DETAIL_EXPORT void synchronize_stream(const cuda_api& api, CUstream_st* stream, source_place place);

}  // namespace warpcheck::detail
