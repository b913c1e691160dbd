#include "api/cublas/interface.hpp"

#include "api/cublas/routine.hpp"

namespace warpcheck::math::blas {

const char* name_of_status(int status) {
  switch (status) {
    case kNotInitialized:
      return "CUBLAS_STATUS_NOT_INITIALIZED";
    case kInvalidValue:
      return "CUBLAS_STATUS_INVALID_VALUE";
    case kMappingError:
      return "CUBLAS_STATUS_MAPPING_ERROR";
    case kInternalError:
      return "CUBLAS_STATUS_INTERNAL_ERROR";
    case kNotSupported:
      return "CUBLAS_STATUS_NOT_SUPPORTED";
    default:
      return "CUBLAS_STATUS_EXECUTION_FAILED";
  }
}

std::optional<Type> sum_type_of(Compute compute) {
  switch (compute) {
    case Compute::f16:
    case Compute::f16_pedantic:
      return CUDA_R_16F;
    case Compute::f32:
    case Compute::f32_pedantic:
    case Compute::f32_by_f16:
    case Compute::f32_by_bf16:
    case Compute::f32_by_tf32:
    case Compute::f32_emulated:
      return CUDA_R_32F;
    case Compute::f64:
    case Compute::f64_pedantic:
    case Compute::f64_emulated:
      return CUDA_R_64F;
    case Compute::i32:
    case Compute::i32_pedantic:
      return CUDA_R_32I;
  }
  return std::nullopt;
}

bool has_product(Compute compute, Type factors, Type result) {
  const std::optional<Type> sum = sum_type_of(compute);
  if (sum == CUDA_R_16F) return factors == CUDA_R_16F && result == CUDA_R_16F;
  if (sum == CUDA_R_32I) return factors == CUDA_R_8I && result == CUDA_R_32I;
  if (sum == CUDA_R_64F) return real_type(factors) == CUDA_R_64F && result == factors;
  if (factors == CUDA_R_16F || factors == CUDA_R_16BF) return result == factors || result == CUDA_R_32F;
  if (factors == CUDA_R_8I || factors == CUDA_R_32F) return result == CUDA_R_32F;
  return (factors == CUDA_C_8I || factors == CUDA_C_32F) && result == CUDA_C_32F;
}

}  // namespace warpcheck::math::blas

namespace warpcheck::math {

const Library kCublas{
    .title = "cuBLAS",
    .marker = "cublasCreate_v2",
    .functions = "cublas[A-Z]*",
    .harmless =
        "cublasLt* cublasGetStatus* cublasGetProperty cublasGetCudartVersion cublasGetVersion* "
        "cublas*Logger* "
        "cublasXerbla",
    .statuses = blas::kStatuses,
    .add_calls =
        [](Calls& calls) {
          for (const auto add : {blas::add_handle_calls, blas::add_transfer_calls, blas::add_vector_calls,
                                 blas::add_rotation_calls, blas::add_matrix_vector_calls,
                                 blas::add_gemm_calls, blas::add_matrix_calls, blas::add_system_calls})
            add(calls);
        },
    .own_string = "CUBLAS_LOGINFO_DBG",
};

}  // namespace warpcheck::math
