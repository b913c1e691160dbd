// The functions that the CPU device exports as the driver, whether or not it supports them.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <string_view>

namespace warpcheck::driver {

inline constexpr int kVersion = std::max(CUDA_VERSION, 13000);

struct EntryPoint {
  void* function = nullptr;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
};

// A later minor version is accepted too, since the toolkit may be newer than the one that this was built
// with.
constexpr bool is_known_version(int version) { return version / 1000 <= kVersion / 1000; }
// The form that a call had in this version of CUDA. The name has no suffix.
EntryPoint find_entry_point(std::string_view name, int version, bool is_per_thread);

// Whether the symbol is the form of a call for the per-thread default stream.
inline bool is_per_thread_form(std::string_view symbol) {
  return symbol.ends_with("_ptds") || symbol.ends_with("_ptsz");
}

}  // namespace warpcheck::driver
