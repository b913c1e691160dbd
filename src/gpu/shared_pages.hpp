#pragma once

#include "gpu/driver.hpp"

namespace warpcheck::gpu {

// Zeroed host memory that kernels of the current context can reach. It is never given back, so the host can
// still read it once the context has failed or ended. The constructor throws DriverError.
class SharedPages {
 public:
  explicit SharedPages(size_t size);

  template <class T>
  T* host() const {
    return static_cast<T*>(start_);
  }
  uint64_t on_device(const void* inside) const {
    return device_start_ + (static_cast<const char*>(inside) - host<char>());
  }

 private:
  void* start_;
  CUdeviceptr device_start_ = 0;
};

}  // namespace warpcheck::gpu
