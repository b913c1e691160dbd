#include "gpu/shared_pages.hpp"

#include <sys/mman.h>

namespace warpcheck::gpu {

SharedPages::SharedPages(size_t size)
    : start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (start_ == MAP_FAILED) throw std::bad_alloc();
  // A fork must not give this process copies of pages that the GPU goes on writing.
  madvise(start_, size, MADV_DONTFORK);
  const OutsideCapture outside;
  if (const CUresult error =
          WARPCHECK_DRIVER(cuMemHostRegister)(start_, size, CU_MEMHOSTREGISTER_DEVICEMAP)) {
    munmap(start_, size);
    throw DriverError("the checks could not pin memory", error);
  }
  require(WARPCHECK_DRIVER(cuMemHostGetDevicePointer)(&device_start_, start_, 0),
          "the checks could not map memory");
}

}  // namespace warpcheck::gpu
