// The constants of cuBLAS's binary interface, and the handle that it shares with cuBLASLt. They are stated
// here so that the device builds without the library.
#pragma once

#include "api/math/library.hpp"

namespace warpcheck::math::blas {

enum Status : int {
  kNotInitialized = 1,
  kInvalidValue = 7,
  kMappingError = 11,
  kExecutionFailed = 13,
  kInternalError = 14,
  kNotSupported = 15,
};
const char* name_of_status(int status);
inline constexpr Statuses kStatuses{kNotInitialized, kInvalidValue, kNotSupported, kExecutionFailed,
                                    name_of_status};

enum class Op : int { none, transpose, conjugate_transpose };
enum class Fill : int { lower, upper, full };
enum class Diagonal : int { stored, unit };
enum class Side : int { left, right };

enum class Compute : int {
  f16 = 64,
  f16_pedantic = 65,
  f32 = 68,
  f32_pedantic = 69,
  f64 = 70,
  f64_pedantic = 71,
  i32 = 72,
  i32_pedantic = 73,
  f32_by_f16 = 74,
  f32_by_bf16 = 75,
  f32_by_tf32 = 77,
  f32_emulated = 78,
  f64_emulated = 79,
};

// The real type in which a compute type sums, if it is one.
std::optional<Type> sum_type_of(Compute compute);
// Whether cuBLAS has a product of such factors with such a result.
bool has_product(Compute compute, Type factors, Type result);

struct Context {
  StreamHandle stream;
  int pointer_mode = 0;  // 1 if scalars are in the device's memory.
  int math_mode = 0;
  int atomics_mode = 0;
  int sm_count_target = 0;
  int emulation_strategy = 0;
  const void* workspace = nullptr;
  size_t workspace_size = 0;
};
using BlasHandle = Handle<Context>;

inline Matrix applied(Op op, const Matrix& matrix) {
  return op == Op::none ? matrix : matrix.transposed(op == Op::conjugate_transpose);
}

}  // namespace warpcheck::math::blas
