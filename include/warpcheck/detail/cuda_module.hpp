// Gives each CUDA source file a place for its failures. Without -rdc every file is a module of its own, so
// all of this has internal linkage.
#pragma once

#include <warpcheck/detail/cuda_api.hpp>

namespace warpcheck::detail {

static __device__ module_state this_module_state;

__device__ inline wc_word wc_atomic_add(wc_word* word, wc_word value) { return atomicAdd(word, value); }
__device__ inline wc_word wc_atomic_max(wc_word* word, wc_word value) { return atomicMax(word, value); }
__device__ inline wc_word wc_atomic_compare_swap(wc_word* word, wc_word expected, wc_word value) {
  return atomicCAS(word, expected, value);
}
__device__ inline void wc_fence() { __threadfence_system(); }
__device__ inline void wc_pause() {
#if __CUDA_ARCH__ >= 700
  __nanosleep(500);
#endif
}
__device__ inline void wc_locate_thread(volatile wc_position* position) {
  const auto store = [](volatile wc_word* words, uint3 triple) {
    words[0] = triple.x;
    words[1] = triple.y;
    words[2] = triple.z;
  };
  store(position->block, blockIdx);
  store(position->thread, threadIdx);
  store(position->grid_size, gridDim);
  store(position->block_size, blockDim);
}

#define WC_WRITER_FUNCTION __device__ __forceinline__
#define WC_WRITER_GLOBAL
#define WC_WRITER_TEXT
#ifdef __CUDA_ARCH__
#define WC_WRITER_ROLLED _Pragma("unroll 1")
#else
#define WC_WRITER_ROLLED
#endif
#include <warpcheck/detail/payload_writer.h>
#include <warpcheck/detail/record_writer.h>
#include <warpcheck/detail/thread_writer.h>

[[maybe_unused]] static __device__ __forceinline__ void record_on_device(wc_word kind, wc_word line,
                                                                         const wc_item* items,
                                                                         wc_word item_count) {
  module_state& state = this_module_state;
  const volatile module_control& control = state.control;
  wc_failure storage;
  wc_failure* hidden = &storage;
  asm volatile("" : "+l"(hidden));  // Or the optimiser would move it to registers, volatile or not.
  volatile wc_failure& failure = *hidden;
  failure.kind = kind;
  failure.line = line;
  failure.items = items;
  failure.item_count = item_count;
  if (const wc_word bank = control.bank) {
    record_log<bank_sites>& log = control.logs[bank - 1];
    failure.slots = state.slots[bank - 1];
    failure.log = &log.header;
    failure.records = log.records;
    failure.slot_count = bank_sites;
    failure.record_count = bank_sites;
    failure.table = control.table;
  } else {
    failure.slots = state.early_slots;
    failure.log = &state.early_log.header;
    failure.records = state.early_log.records;
    failure.slot_count = early_sites;
    failure.record_count = early_sites;
    failure.table = 0;
  }
  wc_record_failure(&failure);
  if (control.trap != 0) __trap();
}

namespace {

class module_registration {
 public:
  module_registration() { add_module(&module_); }
  module_registration(const module_registration&) = delete;
  module_registration& operator=(const module_registration&) = delete;
  ~module_registration() { remove_module(&module_); }

 private:
  static int locate_state(void** on_device) {
    return cudaGetSymbolAddress(on_device, static_cast<const void*>(&this_module_state));
  }

  cuda_module module_{&linked_runtime::api(), locate_state};
};

const module_registration this_module_registration;

}  // namespace
}  // namespace warpcheck::detail

// A thread cannot ask which kernel it runs in, so the host has to see `<<<>>>` launches go by. nvcc ends the
// file with a stub for each kernel, which calls the function below with a `cudaStream_t*` for its `void*`.
// The overload is the better match, and its default argument is the stub's name, which holds the kernel's.
// Were a toolkit to call something else, checks would still be recorded, but without the kernel's name.
#ifdef __NVCC__
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" cudaError_t CUDARTAPI __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*);

[[maybe_unused]] static inline cudaError_t __cudaPopCallConfiguration(
    dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream,
    const char* stub = __builtin_FUNCTION()) {
  const cudaError_t error = __cudaPopCallConfiguration(grid, block, shared_bytes, static_cast<void*>(stream));
  if (error == cudaSuccess) {
    warpcheck::detail::note_plain_launch(
        warpcheck::detail::linked_runtime::api(), stub,
        {*grid, *block, *shared_bytes, warpcheck::detail::resolved(*stream)});
  }
  return error;
}
// NOLINTEND(bugprone-reserved-identifier)
#endif
