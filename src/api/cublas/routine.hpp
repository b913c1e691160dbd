// A cuBLAS call that computes. It checks the arguments as cuBLAS does, and turns them into matrices.
#pragma once

#include "api/arithmetic/linear_algebra.hpp"
#include "api/arithmetic/vectors.hpp"
#include "api/cublas/interface.hpp"

namespace warpcheck::math::blas {

using In = const void*;
using Out = void*;

// Flavours of a variant.
inline constexpr int kHermitian = 1;
inline constexpr int kRealScalar = 2;
inline constexpr int kSingleResult = 4;

inline constexpr Variant kS{"S", CUDA_R_32F};
inline constexpr Variant kD{"D", CUDA_R_64F};
inline constexpr Variant kC{"C", CUDA_C_32F};
inline constexpr Variant kZ{"Z", CUDA_C_64F};
inline constexpr std::array kFourTypes{kS, kD, kC, kZ};
inline constexpr std::array kRealTypes{kS, kD};
// The first letter of "symmetric" or "Hermitian" follows that of the type.
inline constexpr std::array kSelfAdjoint{Variant{"Ss", CUDA_R_32F}, Variant{"Ds", CUDA_R_64F},
                                         Variant{"Ch", CUDA_C_32F, kHermitian},
                                         Variant{"Zh", CUDA_C_64F, kHermitian}};
inline constexpr std::array kSymmetricOrHermitian{Variant{"Ssy", CUDA_R_32F},
                                                  Variant{"Dsy", CUDA_R_64F},
                                                  Variant{"Csy", CUDA_C_32F},
                                                  Variant{"Zsy", CUDA_C_64F},
                                                  Variant{"Che", CUDA_C_32F, kHermitian},
                                                  Variant{"Zhe", CUDA_C_64F, kHermitian}};

// A pointer argument, with its leading dimension or increment.
struct Argument {
  Argument(In given_pointer, Size given_step) : pointer(given_pointer), step(given_step) {}

  Argument of_type(Type given) const;
  Argument strided(Stride stride) const;
  // It points to an array of pointers.
  Argument listed() const;

  In pointer;
  Size step;
  std::optional<Type> type;  // Without it, the function's own.
  Stride batch_step = 0;
  bool is_pointer_array = false;
};

struct Dimension {
  const char* name;
  Size value;
};

class Routine {
 public:
  Routine(Request& request, BlasHandle handle);

  Request& request() const { return request_; }
  Type type() const { return request_.type(); }
  bool has(int flavour) const { return (request_.flavour() & flavour) != 0; }

  // None may be negative. If one of the first kind is 0, there is nothing to do.
  void sizes(std::initializer_list<Dimension> outer, std::initializer_list<Dimension> inner = {});
  void batch(Size count);
  bool is_empty() const { return is_empty_; }

  template <class Choice>
  void choice(const char* name, Choice value, Choice last) {
    request_.require_within(name, static_cast<int>(value), 0, static_cast<int>(last));
  }
  void op(const char* name, Op value) { choice(name, value, Op::conjugate_transpose); }
  // Returns the kind of transpose that goes with the routine, or none.
  Op self_adjoint_op(Op value);
  void same_types(std::initializer_list<std::pair<Type, Type>> given_and_needed);

  // These are in the memory that the pointer mode names. They come after the other arguments, since a call
  // with nothing to do never looks at them.
  Matrix scalar(const char* name, In pointer, Type type, Size count = 1);
  Matrix scalar(const char* name, In pointer) { return scalar(name, pointer, type()); }
  Matrix result(const char* name, Out pointer, Type type);
  // For the host, cuBLAS gives it by a copy, which can also go to the device's memory.
  Matrix copied_result(Out pointer, Type type);
  // It is both read and written.
  Matrix updated(const char* name, Out pointer);

  // Level 1 allows an increment of 0, and level 2 does not.
  Matrix any_vector(const char* name, const Argument& argument, Size count);
  Matrix vector(const char* name, const Argument& argument, Size count);
  // The size is that which it has once `op` has been applied.
  Matrix matrix(const char* name, const Argument& argument, Size height, Size width, Op op = Op::none);
  Matrix band(const Argument& argument, Size rows, Size columns, Size below, Size above);
  Matrix half_band(const Argument& argument, Size order, Size diagonals, Fill fill);
  Matrix half(const char* name, const Argument& argument, Size order, Fill fill);
  Matrix packed(In pointer, Size order, Fill fill);
  // These say what the other half is.
  Matrix self_adjoint(Matrix half) const;
  Matrix triangular(Matrix half, Diagonal diagonal, Op op);

  void submit(Job::Step step);
  // For a product, which may use the workspace that the program has given.
  void submit_with_workspace(Job::Step step);

 private:
  Matrix placed(const char* name, const Argument& argument) const;

  Request& request_;
  Context context_;
  Size batch_size_ = 1;
  bool is_empty_ = false;
};

void add_handle_calls(Calls& calls);
void add_transfer_calls(Calls& calls);
void add_vector_calls(Calls& calls);
void add_rotation_calls(Calls& calls);
void add_matrix_vector_calls(Calls& calls);
void add_gemm_calls(Calls& calls);
void add_matrix_calls(Calls& calls);
void add_system_calls(Calls& calls);

// Submits: result = alpha left right + beta result.
void submit_product(Routine& routine, const Matrix& alpha, const Matrix& left, const Matrix& right,
                    const Matrix& beta, const Matrix& result);

}  // namespace warpcheck::math::blas
