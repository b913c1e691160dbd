// Level 2.
#include "api/cublas/routine.hpp"

namespace warpcheck::math::blas {
namespace {

constexpr std::array kBatchedGemvs{kS,
                                   kD,
                                   kC,
                                   kZ,
                                   Variant{"HSH", CUDA_R_16F},
                                   Variant{"HSS", CUDA_R_16F, kSingleResult},
                                   Variant{"TST", CUDA_R_16BF},
                                   Variant{"TSS", CUDA_R_16BF, kSingleResult}};
constexpr std::array kOuterProducts{Variant{"Sger", CUDA_R_32F},
                                    Variant{"Dger", CUDA_R_64F},
                                    Variant{"Cgeru", CUDA_C_32F},
                                    Variant{"Zgeru", CUDA_C_64F},
                                    Variant{"Cgerc", CUDA_C_32F, kHermitian},
                                    Variant{"Zgerc", CUDA_C_64F, kHermitian}};

void multiply_vector(Routine& routine, In alpha, const Matrix& a, const Argument& x, In beta,
                     const Argument& y) {
  const Type scalar_type = size_of(a.type) == 2 ? CUDA_R_32F : a.type;
  const Matrix input =
      a.is_dense() ? routine.any_vector("x", x, a.width()) : routine.vector("x", x, a.width());
  const Matrix output =
      routine.vector("y", y.of_type(routine.has(kSingleResult) ? CUDA_R_32F : a.type), a.height());
  submit_product(routine, routine.scalar("alpha", alpha, scalar_type), a, input,
                 routine.scalar("beta", beta, scalar_type), output);
}

void gemv(Routine& routine, Op op, Size m, Size n, In alpha, const Argument& a, const Argument& x, In beta,
          const Argument& y) {
  // Unlike the other routines, this one checks little.
  if (m < 0 || n < 0)
    routine.request().tolerate(report::Severity::error, argument_named(m < 0 ? "m" : "n") + " is negative");
  if (m <= 0 || n <= 0) return;
  if (op < Op::none || op > Op::conjugate_transpose)
    routine.request().tolerate(report::Severity::error, "argument `trans` is no operation that it has");
  if (x.step == 0) routine.request().tolerate(report::Severity::warning, "argument `incx` is 0");
  multiply_vector(routine, alpha, applied(op, routine.matrix("A", a, m, n)), x, beta, y);
}

// a += alpha x y*, where the star is the transpose, or the adjoint in a Hermitian routine.
void add_outer_product(Routine& routine, const Matrix& x, const Matrix& y, In alpha, Type alpha_type,
                       const Matrix& a) {
  routine.submit([=, row = y.transposed(routine.has(kHermitian)),
                  factor = routine.scalar("alpha", alpha, alpha_type)](Job& job) {
    multiply_add(job, {{job.scalar(factor), x, row}}, {1}, a);
  });
}

void update_rank_one(Routine& routine, In alpha, const Argument& x, const Matrix& half) {
  const Matrix column = routine.vector("x", x, half.rows);
  add_outer_product(routine, column, column, alpha,
                    routine.has(kHermitian) ? real_type(half.type) : half.type, routine.self_adjoint(half));
}

void update_rank_two(Routine& routine, In alpha, const Argument& x, const Argument& y, const Matrix& half) {
  const Matrix first = routine.vector("x", x, half.rows);
  const Matrix second = routine.vector("y", y, half.rows);
  routine.submit([=, conjugates = routine.has(kHermitian), a = routine.self_adjoint(half),
                  factor = routine.scalar("alpha", alpha)](Job& job) {
    add_both_products(job, job.scalar(factor), first, second, conjugates, {1}, a);
  });
}

// The body of each triangular routine comes in three forms, one for each way to store the triangle.
template <bool Solves>
void add_triangular(Calls& calls) {
  static constexpr auto kSubmit = [](Routine& routine, const Matrix& half, Op op, Diagonal diagonal,
                                     const Argument& x) {
    routine.submit(
        [a = routine.triangular(half, diagonal, op), vector = routine.vector("x", x, half.rows)](Job& job) {
          Solves ? solve(job, a, {1}, vector) : multiply_in_place(job, {{1}, a, vector}, vector);
        });
  };
  const std::string ending = Solves ? "sv_v2" : "mv_v2";
  calls.add("cublas?tr" + ending, kFourTypes,
            [](Request& request, BlasHandle handle, Fill fill, Op op, Diagonal diagonal, Size n, In a,
               Size lda, Out x, Size incx) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              kSubmit(routine, routine.half("A", {a, lda}, n, fill), op, diagonal, {x, incx});
            });
  calls.add("cublas?tb" + ending, kFourTypes,
            [](Request& request, BlasHandle handle, Fill fill, Op op, Diagonal diagonal, Size n, Size k, In a,
               Size lda, Out x, Size incx) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}}, {{"k", k}});
              kSubmit(routine, routine.half_band({a, lda}, n, k, fill), op, diagonal, {x, incx});
            });
  calls.add("cublas?tp" + ending, kFourTypes,
            [](Request& request, BlasHandle handle, Fill fill, Op op, Diagonal diagonal, Size n, In ap, Out x,
               Size incx) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              kSubmit(routine, routine.packed(ap, n, fill), op, diagonal, {x, incx});
            });
}

void add_general_products(Calls& calls) {
  calls.add("cublas?gemv_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Op op, Size m, Size n, In alpha, In a, Size lda, In x,
               Size incx, In beta, Out y, Size incy) {
              Routine routine(request, handle);
              gemv(routine, op, m, n, alpha, {a, lda}, {x, incx}, beta, {y, incy});
            });
  calls.add("cublas?gemvBatched", kBatchedGemvs,
            [](Request& request, BlasHandle handle, Op op, Size m, Size n, In alpha, In a, Size lda, In x,
               Size incx, In beta, Out y, Size incy, Size count) {
              Routine routine(request, handle);
              routine.batch(count);
              gemv(routine, op, m, n, alpha, Argument(a, lda).listed(), Argument(x, incx).listed(), beta,
                   Argument(y, incy).listed());
            });
  calls.add("cublas?gemvStridedBatched", kBatchedGemvs,
            [](Request& request, BlasHandle handle, Op op, Size m, Size n, In alpha, In a, Size lda,
               Stride stride_a, In x, Size incx, Stride stride_x, In beta, Out y, Size incy, Stride stride_y,
               Size count) {
              Routine routine(request, handle);
              routine.batch(count);
              gemv(routine, op, m, n, alpha, Argument(a, lda).strided(stride_a),
                   Argument(x, incx).strided(stride_x), beta, Argument(y, incy).strided(stride_y));
            });
  calls.add("cublas?gbmv_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Op op, Size m, Size n, Size kl, Size ku, In alpha, In a,
               Size lda, In x, Size incx, In beta, Out y, Size incy) {
              Routine routine(request, handle);
              routine.op("trans", op);
              routine.sizes({{"m", m}, {"n", n}}, {{"kl", kl}, {"ku", ku}});
              multiply_vector(routine, alpha, applied(op, routine.band({a, lda}, m, n, kl, ku)), {x, incx},
                              beta, {y, incy});
            });
}

void add_self_adjoint_products(Calls& calls) {
  calls.add("cublas?mv_v2", kSymmetricOrHermitian,
            [](Request& request, BlasHandle handle, Fill fill, Size n, In alpha, In a, Size lda, In x,
               Size incx, In beta, Out y, Size incy) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              multiply_vector(routine, alpha, routine.self_adjoint(routine.half("A", {a, lda}, n, fill)),
                              {x, incx}, beta, {y, incy});
            });
  calls.add("cublas?bmv_v2", kSelfAdjoint,
            [](Request& request, BlasHandle handle, Fill fill, Size n, Size k, In alpha, In a, Size lda, In x,
               Size incx, In beta, Out y, Size incy) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}}, {{"k", k}});
              multiply_vector(routine, alpha, routine.self_adjoint(routine.half_band({a, lda}, n, k, fill)),
                              {x, incx}, beta, {y, incy});
            });
  calls.add("cublas?pmv_v2", kSelfAdjoint,
            [](Request& request, BlasHandle handle, Fill fill, Size n, In alpha, In ap, In x, Size incx,
               In beta, Out y, Size incy) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              multiply_vector(routine, alpha, routine.self_adjoint(routine.packed(ap, n, fill)), {x, incx},
                              beta, {y, incy});
            });
}

void add_rank_updates(Calls& calls) {
  calls.add("cublas?_v2", kOuterProducts,
            [](Request& request, BlasHandle handle, Size m, Size n, In alpha, In x, Size incx, In y,
               Size incy, Out a, Size lda) {
              Routine routine(request, handle);
              routine.sizes({{"m", m}, {"n", n}});
              add_outer_product(routine, routine.vector("x", {x, incx}, m), routine.vector("y", {y, incy}, n),
                                alpha, routine.type(), routine.matrix("A", {a, lda}, m, n));
            });
  calls.add(
      "cublas?r_v2", kSymmetricOrHermitian,
      [](Request& request, BlasHandle handle, Fill fill, Size n, In alpha, In x, Size incx, Out a, Size lda) {
        Routine routine(request, handle);
        routine.sizes({{"n", n}});
        update_rank_one(routine, alpha, {x, incx}, routine.half("A", {a, lda}, n, fill));
      });
  calls.add("cublas?pr_v2", kSelfAdjoint,
            [](Request& request, BlasHandle handle, Fill fill, Size n, In alpha, In x, Size incx, Out ap) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              update_rank_one(routine, alpha, {x, incx}, routine.packed(ap, n, fill));
            });
  calls.add("cublas?r2_v2", kSymmetricOrHermitian,
            [](Request& request, BlasHandle handle, Fill fill, Size n, In alpha, In x, Size incx, In y,
               Size incy, Out a, Size lda) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              update_rank_two(routine, alpha, {x, incx}, {y, incy}, routine.half("A", {a, lda}, n, fill));
            });
  calls.add("cublas?pr2_v2", kSelfAdjoint,
            [](Request& request, BlasHandle handle, Fill fill, Size n, In alpha, In x, Size incx, In y,
               Size incy, Out ap) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              update_rank_two(routine, alpha, {x, incx}, {y, incy}, routine.packed(ap, n, fill));
            });
}

}  // namespace

void add_matrix_vector_calls(Calls& calls) {
  add_general_products(calls);
  add_self_adjoint_products(calls);
  add_rank_updates(calls);
  add_triangular<false>(calls);
  add_triangular<true>(calls);
}

}  // namespace warpcheck::math::blas
