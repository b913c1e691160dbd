// Plane rotations.
#include "api/cublas/routine.hpp"

namespace warpcheck::math::blas {
namespace {

constexpr std::array kRotations{
    kS, kD, kC, kZ, Variant{"Cs", CUDA_C_32F, kRealScalar}, Variant{"Zd", CUDA_C_64F, kRealScalar}};

void submit_rotation(Routine& routine, Size n, const Argument& x, const Argument& y, In c, In s,
                     Type sine_type) {
  if (n <= 0) return;
  routine.submit([first = routine.any_vector("x", x, n), second = routine.any_vector("y", y, n),
                  cosine = routine.scalar("c", c, real_type(sine_type)),
                  sine = routine.scalar("s", s, sine_type)](Job& job) {
    const Number along = job.scalar(cosine);
    const Number across = job.scalar(sine);
    rotate(job, {along, across, Number() - conjugate(across), along}, first, second);
  });
}

// The first parameter says which of the other four are implied.
void rotate_modified(Job& job, const Matrix& parameters, const Matrix& x, const Matrix& y) {
  const auto parameter = [&](int64_t index) {
    Matrix one = parameters;
    one.rows = 1;
    one.first = index;
    return job.scalar(one);
  };
  const double form = parameter(0).re;
  if (form == -2) return;
  const auto diagonal = [&](int64_t index) { return form == 0 ? Number{1} : parameter(index); };
  rotate(
      job,
      {diagonal(1), form > 0 ? Number{1} : parameter(3), form > 0 ? Number{-1} : parameter(2), diagonal(4)},
      x, y);
}

// Finds the rotation that turns (a, b) into (r, 0). For real numbers, b gets one value that encodes it.
void find_rotation(Job& job, View& a, View& b, View& cosine, View& sine) {
  job.require_defined(a);
  job.require_defined(b);
  const Number f{a(0).re, a(0).im};
  const Number g{b(0).re, b(0).im};
  const double size_of_f = std::hypot(f.re, f.im);
  const double norm = std::hypot(size_of_f, std::hypot(g.re, g.im));
  if (is_complex(a.matrix().type)) {
    const Number phase = f / Number{size_of_f};
    cosine.set(0, 0, {size_of_f == 0 ? 0 : size_of_f / norm});
    sine.set(0, 0, size_of_f == 0 ? Number{1} : phase * conjugate(g) / Number{norm});
    a.set(0, 0, size_of_f == 0 ? g : phase * Number{norm});
    return;
  }
  const bool is_f_larger = size_of_f > std::abs(g.re);
  const double r = std::copysign(norm, is_f_larger ? f.re : g.re);
  const double c = norm == 0 ? 1 : f.re / r;
  const double s = norm == 0 ? 0 : g.re / r;
  cosine.set(0, 0, {c});
  sine.set(0, 0, {s});
  a.set(0, 0, {r});
  b.set(0, 0, {is_f_larger || norm == 0 ? s : c != 0 ? 1 / c : 1});
}

}  // namespace

void add_rotation_calls(Calls& calls) {
  calls.add("cublas?rot_v2", kRotations,
            [](Request& request, BlasHandle handle, Size n, Out x, Size incx, Out y, Size incy, In c, In s) {
              Routine routine(request, handle);
              submit_rotation(routine, n, {x, incx}, {y, incy}, c, s,
                              routine.has(kRealScalar) ? real_type(routine.type()) : routine.type());
            });
  calls.add("cublasRotEx", [](Request& request, BlasHandle handle, Size n, Out x, Type x_type, Size incx,
                              Out y, Type y_type, Size incy, In c, In s, Type sine_type, Type /*execution*/) {
    Routine routine(request, handle);
    routine.same_types({{y_type, x_type}, {real_type(sine_type), real_type(x_type)}});
    submit_rotation(routine, n, Argument(x, incx).of_type(x_type), Argument(y, incy).of_type(y_type), c, s,
                    sine_type);
  });
  calls.add("cublas?rotm_v2", kRealTypes,
            [](Request& request, BlasHandle handle, Size n, Out x, Size incx, Out y, Size incy, In param) {
              Routine routine(request, handle);
              if (n <= 0) return;
              routine.submit([first = routine.any_vector("x", {x, incx}, n),
                              second = routine.any_vector("y", {y, incy}, n),
                              parameters = routine.scalar("param", param, routine.type(), 5)](Job& job) {
                rotate_modified(job, parameters, first, second);
              });
            });
  calls.add("cublas?rotg_v2", kFourTypes,
            [](Request& request, BlasHandle handle, Out a, Out b, Out c, Out s) {
              Routine routine(request, handle);
              const Type type = routine.type();
              routine.submit([first = routine.updated("a", a), second = routine.updated("b", b),
                              cosine = routine.result("c", c, real_type(type)),
                              sine = routine.result("s", s, type)](Job& job) {
                find_rotation(job, job.update(first), job.update(second), job.write(cosine), job.write(sine));
              });
            });
}

}  // namespace warpcheck::math::blas
