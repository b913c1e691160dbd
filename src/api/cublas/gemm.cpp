// The general product of matrices, in all its forms.
#include <fmt/format.h>

#include "api/cublas/routine.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::math::blas {
namespace {

constexpr std::array kGemms{Variant{"Sgemm_v2", CUDA_R_32F}, Variant{"Dgemm_v2", CUDA_R_64F},
                            Variant{"Cgemm_v2", CUDA_C_32F}, Variant{"Zgemm_v2", CUDA_C_64F},
                            Variant{"Hgemm", CUDA_R_16F},    Variant{"Cgemm3m", CUDA_C_32F},
                            Variant{"Zgemm3m", CUDA_C_64F}};
constexpr std::array kBatchedGemms{Variant{"Sgemm", CUDA_R_32F}, Variant{"Dgemm", CUDA_R_64F},
                                   Variant{"Cgemm", CUDA_C_32F}, Variant{"Zgemm", CUDA_C_64F},
                                   Variant{"Hgemm", CUDA_R_16F}, Variant{"Cgemm3m", CUDA_C_32F}};
constexpr std::array kMixedGemms{Variant{"Sgemm", CUDA_R_32F}, Variant{"Cgemm", CUDA_C_32F},
                                 Variant{"Cgemm3m", CUDA_C_32F}};

struct Gemm {
  Op transa;
  Op transb;
  Size m;
  Size n;
  Size k;
  In alpha;
  Argument a;
  Argument b;
  In beta;
  Argument c;
  std::optional<Compute> compute;  // For the forms that name their types.
};

// Callers that were written for CUDA 10 give a data type.
Compute modernised(Compute compute) {
  const auto type = static_cast<int>(compute);
  if (type == CUDA_R_16F) return Compute::f16;
  if (type == CUDA_R_32F || type == CUDA_C_32F) return Compute::f32;
  if (type == CUDA_R_64F || type == CUDA_C_64F) return Compute::f64;
  return type == CUDA_R_32I ? Compute::i32 : compute;
}

Type scalar_type_of(Request& request, Compute compute, const Matrix& a, const Matrix& b, const Matrix& c) {
  const std::optional<Type> sum = sum_type_of(compute);
  if (!sum || a.type != b.type || !has_product(compute, a.type, c.type)) {
    request.reject_as_unsupported(fmt::format("there is no product of {} and {} into {} with compute type {}",
                                              name_of(a.type), name_of(b.type), name_of(c.type),
                                              static_cast<int>(compute)));
  }
  if (sum == CUDA_R_32I && (a.column_step | b.column_step | a.pointer | b.pointer) % 4 != 0)
    request.reject_as_unsupported("for integers, `A`, `B`, `lda` and `ldb` must be multiples of 4");
  return is_complex(c.type) ? c.type : *sum;
}

void submit_gemm(Routine& routine, const Gemm& gemm) {
  routine.op("transa", gemm.transa);
  routine.op("transb", gemm.transb);
  routine.sizes({{"m", gemm.m}, {"n", gemm.n}}, {{"k", gemm.k}});
  const Matrix a = routine.matrix("A", gemm.a, gemm.m, gemm.k, gemm.transa);
  const Matrix b = routine.matrix("B", gemm.b, gemm.k, gemm.n, gemm.transb);
  const Matrix c = routine.matrix("C", gemm.c, gemm.m, gemm.n);
  if (routine.is_empty()) return;
  const Type type =
      gemm.compute ? scalar_type_of(routine.request(), modernised(*gemm.compute), a, b, c) : c.type;
  const Matrix alpha = routine.scalar("alpha", gemm.alpha, type);
  if (gemm.k != 0 && !may_be_zero(alpha)) {
    routine.request().require_given("A", gemm.a.pointer);
    routine.request().require_given("B", gemm.b.pointer);
  }
  routine.request().require_given("C", gemm.c.pointer);
  submit_product(routine, alpha, a, b, routine.scalar("beta", gemm.beta, type), c);
}

void add_gemms_of_one_type(Calls& calls) {
  calls.add("cublas?", kGemms,
            [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n, Size k, In alpha,
               In a, Size lda, In b, Size ldb, In beta, Out c, Size ldc) {
              Routine routine(request, handle);
              submit_gemm(routine, {transa, transb, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc}});
            });
  calls.add("cublas?Batched", kBatchedGemms,
            [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n, Size k, In alpha,
               In a, Size lda, In b, Size ldb, In beta, Out c, Size ldc, Size count) {
              Routine routine(request, handle);
              routine.batch(count);
              submit_gemm(routine, {transa, transb, m, n, k, alpha, Argument(a, lda).listed(),
                                    Argument(b, ldb).listed(), beta, Argument(c, ldc).listed()});
            });
  calls.add("cublas?StridedBatched", kBatchedGemms,
            [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n, Size k, In alpha,
               In a, Size lda, Stride stride_a, In b, Size ldb, Stride stride_b, In beta, Out c, Size ldc,
               Stride stride_c, Size count) {
              Routine routine(request, handle);
              routine.batch(count);
              submit_gemm(routine,
                          {transa, transb, m, n, k, alpha, Argument(a, lda).strided(stride_a),
                           Argument(b, ldb).strided(stride_b), beta, Argument(c, ldc).strided(stride_c)});
            });
}

// The last parameter of each but the first only chooses among a GPU's kernels.
void add_gemms_of_named_types(Calls& calls) {
  calls.add(
      "cublas?Ex", kMixedGemms,
      [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n, Size k, In alpha, In a,
         Type a_type, Size lda, In b, Type b_type, Size ldb, In beta, Out c, Type c_type, Size ldc) {
        Routine routine(request, handle);
        if (is_complex(c_type) != is_complex(routine.type())) routine.same_types({{c_type, routine.type()}});
        submit_gemm(routine,
                    {transa, transb, m, n, k, alpha, Argument(a, lda).of_type(a_type),
                     Argument(b, ldb).of_type(b_type), beta, Argument(c, ldc).of_type(c_type), Compute::f32});
      });
  calls.add("cublasGemmEx", [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n,
                               Size k, In alpha, In a, Type a_type, Size lda, In b, Type b_type, Size ldb,
                               In beta, Out c, Type c_type, Size ldc, Compute compute, int /*algorithm*/) {
    Routine routine(request, handle);
    submit_gemm(routine, {transa, transb, m, n, k, alpha, Argument(a, lda).of_type(a_type),
                          Argument(b, ldb).of_type(b_type), beta, Argument(c, ldc).of_type(c_type), compute});
  });
  calls.add("cublasGemmBatchedEx",
            [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n, Size k, In alpha,
               In a, Type a_type, Size lda, In b, Type b_type, Size ldb, In beta, Out c, Type c_type,
               Size ldc, Size count, Compute compute, int /*algorithm*/) {
              Routine routine(request, handle);
              routine.batch(count);
              submit_gemm(routine, {transa, transb, m, n, k, alpha, Argument(a, lda).of_type(a_type).listed(),
                                    Argument(b, ldb).of_type(b_type).listed(), beta,
                                    Argument(c, ldc).of_type(c_type).listed(), compute});
            });
  calls.add("cublasGemmStridedBatchedEx", [](Request& request, BlasHandle handle, Op transa, Op transb,
                                             Size m, Size n, Size k, In alpha, In a, Type a_type, Size lda,
                                             Stride stride_a, In b, Type b_type, Size ldb, Stride stride_b,
                                             In beta, Out c, Type c_type, Size ldc, Stride stride_c,
                                             Size count, Compute compute, int /*algorithm*/) {
    Routine routine(request, handle);
    routine.batch(count);
    submit_gemm(routine, {transa, transb, m, n, k, alpha, Argument(a, lda).of_type(a_type).strided(stride_a),
                          Argument(b, ldb).of_type(b_type).strided(stride_b), beta,
                          Argument(c, ldc).of_type(c_type).strided(stride_c), compute});
  });
}

}  // namespace

void add_gemm_calls(Calls& calls) {
  add_gemms_of_one_type(calls);
  add_gemms_of_named_types(calls);
}

}  // namespace warpcheck::math::blas
