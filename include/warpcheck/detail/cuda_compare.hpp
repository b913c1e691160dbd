// Gets CUDA arrays ready to compare. Where both are on the device, a kernel finds the parts that differ at
// the speed of its memory, and the host reads only those.
#pragma once

#include <mutex>

#include <warpcheck/cuda.hpp>
#include <warpcheck/detail/array_pair.hpp>

namespace warpcheck::detail {

WC_DETAIL_HIDDEN inline void read_from_device(void* to, const void* from, std::size_t bytes,
                                              source_place place) {
  check_result(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy", place);
}

// Waits for the current device if it may be writing the array. Returns whether the array is in its memory.
WC_DETAIL_HIDDEN inline bool locate(array_source& array, source_place place) {
  cudaPointerAttributes attributes{};
  const cudaError_t error = cudaPointerGetAttributes(&attributes, array.data);
  if (is_missing_device(error)) return false;
  check_result(error, "cudaPointerGetAttributes", place);
  if (attributes.type == cudaMemoryTypeUnregistered) return false;
  check_result(cudaDeviceSynchronize(), "cudaDeviceSynchronize()", place);
  if (attributes.type == cudaMemoryTypeHost) return false;
  array.read = read_from_device;
  int device = 0;
  check_result(cudaGetDevice(&device), "cudaGetDevice", place);
  return attributes.device == device;
}

#ifdef __CUDACC__

constexpr index_t compared_parts = 8192;
constexpr index_t smallest_compared_part = 4096;
constexpr unsigned comparing_threads = 256;

// Allocating this for each comparison would take longer than comparing.
[[maybe_unused]] static __device__ unsigned part_differs[compared_parts];

template <std::size_t Bytes>
using word_of =
    std::conditional_t<Bytes == 1, std::uint8_t,
                       std::conditional_t<Bytes == 2, std::uint16_t,
                                          std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

// The exact test is too slow for as many 16-bit floats as the memory delivers. This one is in `float`, with a
// margin for its rounding and for flushed subnormals, so it only says yes where the exact one would.
template <class T>
__device__ inline bool is_surely_within([[maybe_unused]] unsigned actual, [[maybe_unused]] unsigned expected,
                                        [[maybe_unused]] const tolerance& allowed) {
  if constexpr (format_of<T>().bits == 16 && format_of<T>().fraction_bits != 0) {
    const auto widened = [](unsigned bits) {
      float value = __uint_as_float(bits << 16);
      if constexpr (std::is_same_v<T, __half>) {
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
      }
      return value;
    };
    const float limit =
        __double2float_rz(allowed.absolute) + __double2float_rz(allowed.relative) * fabsf(widened(expected));
    return fabsf(widened(actual) - widened(expected)) * 1.00001F + 1e-36F < limit;
  } else {
    return false;
  }
}

// One block a part. `Width` elements are loaded at once.
template <class T, int Width>
static __global__ void find_differing_parts(const word_of<sizeof(T)>* actual,
                                            const word_of<sizeof(T)>* expected, index_t size,
                                            index_t part_size, tolerance allowed) {
  struct alignas(sizeof(T) * Width) pack {
    word_of<sizeof(T)> words[Width];
  };
  const auto differ = [&](std::uint64_t a, std::uint64_t b) {
    const element ours(format_of<T>(), a);
    return (a != b || ours.is_nan()) && !ours.matches({format_of<T>(), b}, allowed);
  };
  const index_t begin = blockIdx.x * part_size;
  const index_t end = size - begin < part_size ? size : begin + part_size;
  bool differs = false;
  index_t at = begin + threadIdx.x * Width;
  for (; at + Width <= end; at += comparing_threads * Width) {
    const pack a = *reinterpret_cast<const pack*>(actual + at);
    const pack b = *reinterpret_cast<const pack*>(expected + at);
    bool is_settled = true;
    for (int lane = 0; lane < Width; ++lane) {
      is_settled &= is_surely_within<T>(static_cast<unsigned>(a.words[lane]),
                                        static_cast<unsigned>(b.words[lane]), allowed);
    }
    if (is_settled) continue;
    for (int lane = 0; lane < Width; ++lane) differs |= differ(a.words[lane], b.words[lane]);
  }
  for (; at < end; ++at) differs |= differ(actual[at], expected[at]);
  const int any = __syncthreads_or(differs);
  if (threadIdx.x == 0) part_differs[blockIdx.x] = any;
}

[[maybe_unused]] static std::mutex part_differs_mutex;

template <class T>
static void rule_out_parts(array_pair& pair, index_t size) {
  constexpr int widest = 16 / sizeof(T);
  const index_t unit = smallest_compared_part;
  pair.part_size = ((size - 1) / (compared_parts * unit) + 1) * unit;
  pair.part_differs.resize(static_cast<std::size_t>((size - 1) / pair.part_size + 1));
  const bool is_aligned =
      (reinterpret_cast<wc_bits>(pair.actual.data) | reinterpret_cast<wc_bits>(pair.expected.data)) % 16 == 0;
  const auto kernel = is_aligned ? find_differing_parts<T, widest> : find_differing_parts<T, 1>;
  void* arguments[] = {&pair.actual.data, &pair.expected.data, &size, &pair.part_size, &pair.allowed};
  const std::lock_guard lock(part_differs_mutex);
  check_result(
      cudaLaunchKernel(reinterpret_cast<const void*>(kernel), static_cast<unsigned>(pair.part_differs.size()),
                       comparing_threads, arguments, 0, nullptr),
      "cudaLaunchKernel", pair.place);
  check_result(cudaMemcpyFromSymbol(pair.part_differs.data(), part_differs,
                                    pair.part_differs.size() * sizeof(unsigned)),
               "cudaMemcpyFromSymbol", pair.place);
}

#endif

// `size` is 0 for arrays that are not to be read.
template <class T, class Reference>
static void prepare_on_device(array_pair& pair, index_t size) {
  if (size == 0) return;
  [[maybe_unused]] const bool has_actual = locate(pair.actual, pair.place);
  [[maybe_unused]] const bool has_expected = locate(pair.expected, pair.place);
#ifdef __CUDACC__
  if constexpr (std::is_same_v<T, Reference>) {
    if (has_actual && has_expected) rule_out_parts<T>(pair, size);
  }
#endif
}

}  // namespace warpcheck::detail
