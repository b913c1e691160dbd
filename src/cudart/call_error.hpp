#pragma once

#include <cuda_runtime_api.h>

namespace warpcheck::cudart {

// Ends a runtime call with an error code.
struct CallError {
  cudaError_t code;
  bool is_reported = false;  // Otherwise it gives a warning.
};

inline void require(bool holds, cudaError_t otherwise = cudaErrorInvalidValue) {
  if (!holds) throw CallError{otherwise};
}

// What a pointer argument points to.
template <class T>
T& given(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

const char* name_of(cudaError_t error);

}  // namespace warpcheck::cudart
