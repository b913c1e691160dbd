// Level 3 on symmetric, Hermitian and triangular matrices, and cuBLAS's own sums and scalings.
#include "api/cublas/routine.hpp"

namespace warpcheck::math::blas {
namespace {

// What a rank-k update is given. It adds products of `a` and `b`, which have n rows once `op` is applied.
struct RankUpdate {
  RankUpdate(Routine& routine, Fill fill, Op op, Size n, Size k, const Argument& given_a,
             const char* name_of_b, const Argument& given_b, const Argument& given_c, In given_beta)
      : conjugates(routine.has(kHermitian)) {
    op = routine.self_adjoint_op(op);
    routine.sizes({{"n", n}}, {{"k", k}});
    a = routine.matrix("A", given_a, n, k, op);
    b = routine.matrix(name_of_b, given_b, n, k, op);
    c = routine.self_adjoint(routine.half("C", given_c, n, fill));
    beta = routine.scalar("beta", given_beta, conjugates ? real_type(c.type) : c.type);
  }

  bool conjugates;
  Matrix a;
  Matrix b;
  Matrix c;
  Matrix beta;
};

// On the right, a matrix does to the transposes what it would do on the left.
Matrix seen_from(Side side, const Matrix& matrix) {
  return side == Side::left ? matrix : matrix.transposed();
}

Size order_on(Routine& routine, Side side, Size m, Size n) {
  routine.choice("side", side, Side::right);
  routine.sizes({{"m", m}, {"n", n}});
  return side == Side::left ? m : n;
}

void trsm(Routine& routine, Side side, Fill fill, Op op, Diagonal diagonal, Size m, Size n, In alpha,
          const Argument& a, const Argument& b) {
  const Matrix triangle =
      routine.triangular(routine.half("A", a, order_on(routine, side, m, n), fill), diagonal, op);
  const Matrix sides = routine.matrix("B", b, m, n);
  routine.submit([=, factor = routine.scalar("alpha", alpha)](Job& job) {
    solve(job, seen_from(side, triangle), job.scalar(factor), seen_from(side, sides));
  });
}

void add_self_adjoint_calls(Calls& calls) {
  calls.add("cublas?mm_v2", kSymmetricOrHermitian,
            [](Request& request, BlasHandle handle, Side side, Fill fill, Size m, Size n, In alpha, In a,
               Size lda, In b, Size ldb, In beta, Out c, Size ldc) {
              Routine routine(request, handle);
              const Matrix square =
                  routine.self_adjoint(routine.half("A", {a, lda}, order_on(routine, side, m, n), fill));
              const Matrix other = routine.matrix("B", {b, ldb}, m, n);
              const Matrix result = routine.matrix("C", {c, ldc}, m, n);
              submit_product(routine, routine.scalar("alpha", alpha), side == Side::left ? square : other,
                             side == Side::left ? other : square, routine.scalar("beta", beta), result);
            });
  calls.add("cublas?rk_v2", kSymmetricOrHermitian,
            [](Request& request, BlasHandle handle, Fill fill, Op op, Size n, Size k, In alpha, In a,
               Size lda, In beta, Out c, Size ldc) {
              Routine routine(request, handle);
              const RankUpdate update(routine, fill, op, n, k, {a, lda}, "A", {a, lda}, {c, ldc}, beta);
              submit_product(routine, routine.scalar("alpha", alpha, update.beta.type), update.a,
                             update.b.transposed(update.conjugates), update.beta, update.c);
            });
  calls.add("cublas?rkx", kSymmetricOrHermitian,
            [](Request& request, BlasHandle handle, Fill fill, Op op, Size n, Size k, In alpha, In a,
               Size lda, In b, Size ldb, In beta, Out c, Size ldc) {
              Routine routine(request, handle);
              const RankUpdate update(routine, fill, op, n, k, {a, lda}, "B", {b, ldb}, {c, ldc}, beta);
              submit_product(routine, routine.scalar("alpha", alpha), update.a,
                             update.b.transposed(update.conjugates), update.beta, update.c);
            });
  calls.add("cublas?r2k_v2", kSymmetricOrHermitian,
            [](Request& request, BlasHandle handle, Fill fill, Op op, Size n, Size k, In alpha, In a,
               Size lda, In b, Size ldb, In beta, Out c, Size ldc) {
              Routine routine(request, handle);
              const RankUpdate update(routine, fill, op, n, k, {a, lda}, "B", {b, ldb}, {c, ldc}, beta);
              routine.submit([update, factor = routine.scalar("alpha", alpha)](Job& job) {
                add_both_products(job, job.scalar(factor), update.a, update.b, update.conjugates,
                                  job.scalar(update.beta), update.c);
              });
            });
}

void add_triangular_calls(Calls& calls) {
  calls.add("cublas?trmm_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Side side, Fill fill, Op op, Diagonal diagonal, Size m,
               Size n, In alpha, In a, Size lda, In b, Size ldb, Out c, Size ldc) {
              Routine routine(request, handle);
              const Matrix triangle = routine.triangular(
                  routine.half("A", {a, lda}, order_on(routine, side, m, n), fill), diagonal, op);
              const Matrix input = routine.matrix("B", {b, ldb}, m, n);
              const Matrix result = routine.matrix("C", {c, ldc}, m, n);
              routine.submit([=, factor = routine.scalar("alpha", alpha)](Job& job) {
                multiply_in_place(job,
                                  {job.scalar(factor), seen_from(side, triangle), seen_from(side, input)},
                                  seen_from(side, result));
              });
            });
  calls.add("cublas?trsm_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Side side, Fill fill, Op op, Diagonal diagonal, Size m,
               Size n, In alpha, In a, Size lda, Out b, Size ldb) {
              Routine routine(request, handle);
              trsm(routine, side, fill, op, diagonal, m, n, alpha, {a, lda}, {b, ldb});
            });
  calls.add("cublas?trsmBatched", kFourTypes,
            [](Request& request, BlasHandle handle, Side side, Fill fill, Op op, Diagonal diagonal, Size m,
               Size n, In alpha, In a, Size lda, Out b, Size ldb, Size count) {
              Routine routine(request, handle);
              routine.batch(count);
              trsm(routine, side, fill, op, diagonal, m, n, alpha, Argument(a, lda).listed(),
                   Argument(b, ldb).listed());
            });
}

void add_elementwise_calls(Calls& calls) {
  calls.add("cublas?geam", kFourTypes,
            [](Request& request, BlasHandle handle, Op transa, Op transb, Size m, Size n, In alpha, In a,
               Size lda, In beta, In b, Size ldb, Out c, Size ldc) {
              Routine routine(request, handle);
              routine.op("transa", transa);
              routine.op("transb", transb);
              routine.sizes({{"m", m}, {"n", n}});
              const Matrix first = routine.matrix("A", {a, lda}, m, n, transa);
              const Matrix second = routine.matrix("B", {b, ldb}, m, n, transb);
              const Matrix sum = routine.matrix("C", {c, ldc}, m, n);
              for (const Matrix& input : {first, second}) {
                if (input.pointer == sum.pointer && (input.is_transposed || input.column_step != ldc) &&
                    !routine.is_empty())
                  request.reject_value(
                      input.name + " is also the result, but is transposed or has another leading dimension");
              }
              routine.submit([=, of_first = routine.scalar("alpha", alpha),
                              of_second = routine.scalar("beta", beta)](Job& job) {
                add_scaled(job, job.scalar(of_first), first, job.scalar(of_second), second, sum);
              });
            });
  calls.add("cublas?dgmm", kFourTypes,
            [](Request& request, BlasHandle handle, Side side, Size m, Size n, In a, Size lda, In x,
               Size incx, Out c, Size ldc) {
              Routine routine(request, handle);
              const Matrix scales = routine.any_vector("x", {x, incx}, order_on(routine, side, m, n));
              routine.submit([scales, input = seen_from(side, routine.matrix("A", {a, lda}, m, n)),
                              result = seen_from(side, routine.matrix("C", {c, ldc}, m, n))](Job& job) {
                scale_rows(job, scales, input, result);
              });
            });
  calls.add("cublas?tpttr", kFourTypes,
            [](Request& request, BlasHandle handle, Fill fill, int n, In ap, Out a, int lda) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              routine.submit([from = routine.packed(ap, n, fill),
                              to = routine.half("A", {a, lda}, n, fill)](Job& job) { copy(job, from, to); });
            });
  calls.add("cublas?trttp", kFourTypes,
            [](Request& request, BlasHandle handle, Fill fill, int n, In a, int lda, Out ap) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              routine.submit([from = routine.half("A", {a, lda}, n, fill),
                              to = routine.packed(ap, n, fill)](Job& job) { copy(job, from, to); });
            });
}

}  // namespace

void add_matrix_calls(Calls& calls) {
  add_self_adjoint_calls(calls);
  add_triangular_calls(calls);
  add_elementwise_calls(calls);
}

}  // namespace warpcheck::math::blas
