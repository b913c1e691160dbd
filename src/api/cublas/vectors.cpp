// Level 1, but for rotations.
#include "api/cublas/routine.hpp"

namespace warpcheck::math::blas {
namespace {

constexpr std::array kNorms{Variant{"S", CUDA_R_32F}, Variant{"D", CUDA_R_64F}, Variant{"Sc", CUDA_C_32F},
                            Variant{"Dz", CUDA_C_64F}};
constexpr std::array kSearches{Variant{"Is", CUDA_R_32F}, Variant{"Id", CUDA_R_64F},
                               Variant{"Ic", CUDA_C_32F}, Variant{"Iz", CUDA_C_64F}};
constexpr std::array kDots{Variant{"Sdot", CUDA_R_32F},
                           Variant{"Ddot", CUDA_R_64F},
                           Variant{"Cdotu", CUDA_C_32F},
                           Variant{"Zdotu", CUDA_C_64F},
                           Variant{"Cdotc", CUDA_C_32F, kHermitian},
                           Variant{"Zdotc", CUDA_C_64F, kHermitian}};
constexpr std::array kScalings{
    kS, kD, kC, kZ, Variant{"Cs", CUDA_C_32F, kRealScalar}, Variant{"Zd", CUDA_C_64F, kRealScalar}};

// The type in which the Ex forms work on a vector.
Type execution_type_of(Type type) {
  if (type == CUDA_R_16F || type == CUDA_R_16BF) return CUDA_R_32F;
  return real_type(type) == CUDA_R_64F ? type : is_complex(type) ? CUDA_C_32F : CUDA_R_32F;
}

void require_floats(Routine& routine, Type type) {
  if (type != CUDA_R_16F && type != CUDA_R_16BF) routine.same_types({{type, execution_type_of(type)}});
}

using Reduction = Number (*)(const View& x);

// An increment that is not positive leaves nothing to reduce.
void reduce(Routine& routine, Size n, const Argument& x, Out result, Type result_type, Reduction reduction) {
  const Matrix vector = routine.any_vector("x", x, x.step > 0 ? n : 0);
  const Matrix out = routine.result("result", result, result_type);
  routine.submit([=](Job& job) { job.write(out).set(0, 0, reduction(job.read(vector))); });
}

template <Reduction Function>
void add_norm(Calls& calls, const std::string& name, const std::string& general_name) {
  calls.add("cublas?" + name + "_v2", kNorms,
            [](Request& request, BlasHandle handle, Size n, In x, Size incx, Out result) {
              Routine routine(request, handle);
              reduce(routine, n, {x, incx}, result, real_type(routine.type()), Function);
            });
  calls.add(general_name, [](Request& request, BlasHandle handle, Size n, In x, Type type, Size incx,
                             Out result, Type result_type, Type execution) {
    Routine routine(request, handle);
    require_floats(routine, type);
    routine.same_types(
        {{result_type, real_type(type)}, {real_type(execution), real_type(execution_type_of(type))}});
    reduce(routine, n, Argument(x, incx).of_type(type), result, result_type, Function);
  });
}

template <Reduction Function>
void add_search(Calls& calls, const std::string& name) {
  static constexpr auto kSearch = [](Routine& routine, Size n, const Argument& x, Out result) {
    reduce(routine, n, x, result, routine.request().form().is_wide ? CUDA_R_64I : CUDA_R_32I, Function);
  };
  calls.add("cublas?" + name + "_v2", kSearches,
            [](Request& request, BlasHandle handle, Size n, In x, Size incx, Out result) {
              Routine routine(request, handle);
              kSearch(routine, n, {x, incx}, result);
            });
  calls.add("cublasI" + name + "Ex",
            [](Request& request, BlasHandle handle, Size n, In x, Type type, Size incx, Out result) {
              Routine routine(request, handle);
              require_floats(routine, type);
              kSearch(routine, n, Argument(x, incx).of_type(type), result);
            });
}

void submit_dot(Routine& routine, Size n, const Argument& x, const Argument& y, Out result) {
  Matrix left = routine.any_vector("x", x, n);
  left.is_conjugated = routine.has(kHermitian);
  const Matrix right = routine.any_vector("y", y, n);
  const Matrix out = routine.copied_result(result, left.type);
  routine.submit([=](Job& job) { job.write(out).set(0, 0, dot(job.read(left), job.read(right))); });
}

void submit_scale(Routine& routine, Size n, In alpha, Type alpha_type, const Argument& x) {
  if (n <= 0 || x.step <= 0) return;
  routine.submit([vector = routine.any_vector("x", x, n),
                  factor = routine.scalar("alpha", alpha, alpha_type)](Job& job) {
    scale(job, job.scalar(factor), vector);
  });
}

void submit_axpy(Routine& routine, Size n, In alpha, Type alpha_type, const Argument& x, const Argument& y) {
  if (n <= 0) return;
  routine.submit([added = routine.any_vector("x", x, n), sum = routine.any_vector("y", y, n),
                  factor = routine.scalar("alpha", alpha, alpha_type)](Job& job) {
    if (const Number scale = job.scalar(factor); !scale.is(0)) add_scaled(job, scale, added, {1}, sum, sum);
  });
}

template <void (*Move)(Job&, const Matrix&, const Matrix&)>
void add_move(Calls& calls, const std::string& name, const std::string& general_name) {
  static constexpr auto kSubmit = [](Routine& routine, Size n, const Argument& x, const Argument& y) {
    if (n <= 0) return;
    routine.submit([first = routine.any_vector("x", x, n), second = routine.any_vector("y", y, n)](Job& job) {
      Move(job, first, second);
    });
  };
  calls.add("cublas?" + name + "_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Size n, In x, Size incx, Out y, Size incy) {
              Routine routine(request, handle);
              kSubmit(routine, n, {x, incx}, {y, incy});
            });
  calls.add(general_name, [](Request& request, BlasHandle handle, Size n, In x, Type x_type, Size incx, Out y,
                             Type y_type, Size incy) {
    Routine routine(request, handle);
    routine.same_types({{y_type, x_type}});
    kSubmit(routine, n, Argument(x, incx).of_type(x_type), Argument(y, incy).of_type(y_type));
  });
}

}  // namespace

void add_vector_calls(Calls& calls) {
  add_norm<euclidean_norm>(calls, "nrm2", "cublasNrm2Ex");
  add_norm<sum_of_magnitudes>(calls, "asum", "cublasAsumEx");
  add_search<place_of_largest>(calls, "amax");
  add_search<place_of_smallest>(calls, "amin");
  add_move<copy>(calls, "copy", "cublasCopyEx");
  add_move<exchange>(calls, "swap", "cublasSwapEx");

  calls.add("cublas?_v2", kDots,
            [](Request& request, BlasHandle handle, Size n, In x, Size incx, In y, Size incy, Out result) {
              Routine routine(request, handle);
              submit_dot(routine, n, {x, incx}, {y, incy}, result);
            });
  calls.add(
      "cublas?Ex", std::array{Variant{"Dot"}, Variant{.letters = "Dotc", .flavour = kHermitian}},
      [](Request& request, BlasHandle handle, Size n, In x, Type x_type, Size incx, In y, Type y_type,
         Size incy, Out result, Type result_type, Type execution) {
        Routine routine(request, handle);
        require_floats(routine, x_type);
        routine.same_types({{y_type, x_type}, {result_type, x_type}, {execution, execution_type_of(x_type)}});
        submit_dot(routine, n, Argument(x, incx).of_type(x_type), Argument(y, incy).of_type(y_type), result);
      });

  calls.add("cublas?scal_v2", kScalings,
            [](Request& request, BlasHandle handle, Size n, In alpha, Out x, Size incx) {
              Routine routine(request, handle);
              submit_scale(routine, n, alpha,
                           routine.has(kRealScalar) ? real_type(routine.type()) : routine.type(), {x, incx});
            });
  calls.add("cublasScalEx", [](Request& request, BlasHandle handle, Size n, In alpha, Type alpha_type, Out x,
                               Type type, Size incx, Type execution) {
    Routine routine(request, handle);
    require_floats(routine, type);
    routine.same_types({{execution, execution_type_of(type)}});
    if (alpha_type != real_type(execution)) routine.same_types({{alpha_type, execution}});
    submit_scale(routine, n, alpha, alpha_type, Argument(x, incx).of_type(type));
  });

  calls.add("cublas?axpy_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Size n, In alpha, In x, Size incx, Out y, Size incy) {
              Routine routine(request, handle);
              submit_axpy(routine, n, alpha, routine.type(), {x, incx}, {y, incy});
            });
  calls.add("cublasAxpyEx", [](Request& request, BlasHandle handle, Size n, In alpha, Type alpha_type, In x,
                               Type x_type, Size incx, Out y, Type y_type, Size incy, Type execution) {
    Routine routine(request, handle);
    require_floats(routine, x_type);
    routine.same_types({{y_type, x_type}, {execution, execution_type_of(x_type)}, {alpha_type, execution}});
    submit_axpy(routine, n, alpha, alpha_type, Argument(x, incx).of_type(x_type),
                Argument(y, incy).of_type(y_type));
  });
}

}  // namespace warpcheck::math::blas
