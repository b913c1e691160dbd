// The one runtime of a process.
#pragma once

#include "cudart/context.hpp"

namespace warpcheck::cudart {

// Never destroyed, since programs call CUDA from their own static destructors.
class Runtime {
 public:
  static Runtime& instance();

  // Made on first use, so that a process which never uses CUDA pays nothing. Needs the lock.
  Context& context();
  bool has_context() const { return context_ != nullptr; }
  // Lets the work that the program has issued end. Takes the lock.
  void drain();
  // As the process ends.
  void finish();

  std::mutex mutex;
  Registry registry;
  int major_version = 13;  // Of the program's own runtime.
  // CUDA cannot be used in a process that was forked after it had been.
  bool is_forked = false;

 private:
  Context* context_ = nullptr;
};

// Destroying it does nothing, since programs call CUDA from their own thread_local destructors.
struct ThreadState {
  cudaError_t last_error = cudaSuccess;
  int device = 0;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  PerDevice<cudaStream_t> own_streams{};
};

ThreadState& this_thread();

}  // namespace warpcheck::cudart
