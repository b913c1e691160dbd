// For allocators that divide a large allocation themselves. Under the warpcheck command, once a piece of an
// allocation is marked, kernels may touch only its live pieces. Without it these do nothing.
// The header stands alone: it needs no library, and no CUDA.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace warpcheck {

// The piece holds no defined value yet. Reports give its name, which is copied.
inline void mark_allocated(const void* pointer, std::size_t size, const char* name = nullptr) {
  using Mark = void (*)(const void*, std::size_t, const char*);
  static const auto mark = reinterpret_cast<Mark>(dlsym(RTLD_DEFAULT, "warpcheck_mark_allocated"));
  if (mark != nullptr) mark(pointer, size, name);
}

// Work that has been issued already may still use the piece.
inline void mark_freed(const void* pointer) {
  static const auto mark =
      reinterpret_cast<void (*)(const void*)>(dlsym(RTLD_DEFAULT, "warpcheck_mark_freed"));
  if (mark != nullptr) mark(pointer);
}

}  // namespace warpcheck
