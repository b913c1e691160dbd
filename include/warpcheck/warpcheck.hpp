// The whole library. Launches and buffers are there in CUDA code, and after <cuda_runtime.h> in plain C++.
#pragma once

#include <warpcheck/atomic.hpp>
#include <warpcheck/check.hpp>
#include <warpcheck/deferred_view.hpp>
#include <warpcheck/findings.hpp>
#include <warpcheck/grid.hpp>
#include <warpcheck/shape.hpp>
#include <warpcheck/soa_view.hpp>
#include <warpcheck/view.hpp>

#if defined(__CUDACC__) || defined(CUDART_VERSION)
#include <warpcheck/buffer.hpp>
#include <warpcheck/cuda.hpp>
#include <warpcheck/launch.hpp>
#else
namespace warpcheck {

// Without CUDA's headers there is no current device to single out. As a template, this gives way to
// the function in cuda.hpp if that is included later.
template <class = void>
void synchronize() {
  synchronize_all();
}

}  // namespace warpcheck
#endif
