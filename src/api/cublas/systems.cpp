// Batches of small linear systems.
#include "api/cublas/routine.hpp"

namespace warpcheck::math::blas {
namespace {

// Each entry of the batch has `count` of them, one entry's after another's.
Matrix integers_of_each(const char* name, In pointer, Size count) {
  Matrix column = on_device(argument_named(name), pointer, CUDA_R_32I, count);
  column.batch_step = count;
  return column;
}

const View* pivots_in(Job& job, const Matrix& pivots) {
  if (pivots.pointer == 0) return nullptr;
  const View& view = job.read(pivots);
  job.require_defined(view);
  return &view;
}

// Returns the number of the first pivot that is 0, or else 0.
int64_t invert(const View& factors, const View* pivots, View& inverse) {
  inverse.for_each(
      [&](int64_t row, int64_t column) { inverse.set(row, column, {row == column ? 1.0 : 0.0}); });
  solve_factored(factors, pivots, inverse);
  for (int64_t row = 0; row < factors.height(); ++row) {
    if (factors(row, row).is(0)) return row + 1;
  }
  return 0;
}

// Memory of the call's own.
Matrix temporary(Type type, Size rows, Size columns) {
  return {.type = type,
          .rows = rows,
          .columns = columns,
          .column_step = rows,
          .on_host = std::make_shared<std::vector<std::byte>>(rows * columns * size_of(type))};
}

}  // namespace

void add_system_calls(Calls& calls) {
  calls.add("cublas?getrfBatched", kFourTypes,
            [](Request& request, BlasHandle handle, int n, Out a, int lda, Out p, Out info, int count) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              routine.batch(count);
              routine.submit([square = routine.matrix("A", Argument(a, lda).listed(), n, n),
                              pivots = integers_of_each("PivotArray", p, n),
                              outcome = integers_of_each("infoArray", info, 1)](Job& job) {
                View& factors = job.update(square);
                job.require_defined(factors);
                const int64_t zero = factor(factors, pivots.pointer != 0 ? &job.write(pivots) : nullptr);
                if (outcome.pointer != 0) job.write(outcome).set(0, 0, {static_cast<double>(zero)});
              });
            });
  calls.add("cublas?getrsBatched", kFourTypes,
            [](Request& request, BlasHandle handle, Op op, int n, int nrhs, In a, int lda, In p, Out b,
               int ldb, int* info, int count) {
              Routine routine(request, handle);
              routine.op("trans", op);
              routine.sizes({{"n", n}, {"nrhs", nrhs}});
              routine.batch(count);
              store_as(request.on_host("info", info, sizeof *info, true), 0);
              routine.submit([square = routine.matrix("A", Argument(a, lda).listed(), n, n, op),
                              pivots = integers_of_each("devIpiv", p, n),
                              sides = routine.matrix("B", Argument(b, ldb).listed(), n, nrhs)](Job& job) {
                solve_factored(job.read(square), pivots_in(job, pivots), job.update(sides));
              });
            });
  calls.add("cublas?getriBatched", kFourTypes,
            [](Request& request, BlasHandle handle, int n, In a, int lda, In p, Out c, int ldc, Out info,
               int count) {
              Routine routine(request, handle);
              routine.sizes({{"n", n}});
              routine.batch(count);
              routine.submit([square = routine.matrix("A", Argument(a, lda).listed(), n, n),
                              pivots = integers_of_each("PivotArray", p, n),
                              result = routine.matrix("C", Argument(c, ldc).listed(), n, n),
                              outcome = integers_of_each("infoArray", info, 1)](Job& job) {
                const View& factors = job.read(square);
                job.require_defined(factors);
                View& inverse = job.write(result);
                job.keep_apart(inverse, factors);
                job.write(outcome).set(
                    0, 0, {static_cast<double>(invert(factors, pivots_in(job, pivots), inverse))});
              });
            });
  calls.add(
      "cublas?matinvBatched", kFourTypes,
      [](Request& request, BlasHandle handle, int n, In a, int lda, Out c, int ldc, Out info, int count) {
        constexpr int kLargestOrder = 32;
        Routine routine(request, handle);
        routine.sizes({{"n", n}});
        request.require_within("n", n, 0, kLargestOrder);
        routine.batch(count);
        routine.submit([square = routine.matrix("A", Argument(a, lda).listed(), n, n),
                        result = routine.matrix("Ainv", Argument(c, ldc).listed(), n, n),
                        outcome = integers_of_each("info", info, 1)](Job& job) {
          const View& input = job.read(square);
          job.require_defined(input);
          View& factors = job.write(temporary(square.type, square.rows, square.rows));
          View& pivots = job.write(temporary(CUDA_R_32I, square.rows, 1));
          input.for_each([&](int64_t row, int64_t column) { factors.set(row, column, input(row, column)); });
          factor(factors, &pivots);
          job.write(outcome).set(0, 0, {static_cast<double>(invert(factors, &pivots, job.write(result)))});
        });
      });
}

}  // namespace warpcheck::math::blas
