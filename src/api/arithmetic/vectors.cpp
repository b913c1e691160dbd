#include "api/arithmetic/vectors.hpp"

namespace warpcheck::math {
namespace {

Number place_of_extreme(const View& x, double sign) {
  Number place;
  double extreme = 0;
  for (int64_t index = 0; index < x.height(); ++index) {
    const Number value = x(index);
    place.origin = joined(place.origin, value.origin);
    if (index != 0 && !(sign * magnitude(value) > extreme)) continue;
    extreme = sign * magnitude(value);
    place.re = static_cast<double>(index + 1);
  }
  return place;
}

}  // namespace

Number dot(const View& x, const View& y) {
  Number sum;
  for (int64_t index = 0; index < x.height(); ++index) sum = sum + x(index) * y(index);
  return sum;
}

Number euclidean_norm(const View& x) {
  long double squares = 0;  // The square of a double can overflow a double.
  Origin origin = 0;
  for (int64_t index = 0; index < x.height(); ++index) {
    const Number value = x(index);
    squares += static_cast<long double>(value.re) * value.re + static_cast<long double>(value.im) * value.im;
    origin = joined(origin, value.origin);
  }
  return {static_cast<double>(std::sqrt(squares)), 0, origin};
}

Number sum_of_magnitudes(const View& x) {
  Number sum;
  for (int64_t index = 0; index < x.height(); ++index)
    sum = sum + Number{magnitude(x(index)), 0, x(index).origin};
  return sum;
}

Number place_of_largest(const View& x) { return place_of_extreme(x, 1); }
Number place_of_smallest(const View& x) { return place_of_extreme(x, -1); }

void copy(Job& job, const Matrix& from, const Matrix& to) {
  job.only_copies();
  const View& source = job.read(from);
  View& target = job.write(to);
  job.keep_apart_unless_same(target, source);
  target.for_each(
      [&](int64_t row, int64_t column) { target.set_bits(row, column, source.bits(row, column)); });
}

void exchange(Job& job, const Matrix& x, const Matrix& y) {
  job.only_copies();
  View& first = job.update(x);
  View& second = job.update(y);
  job.keep_apart_unless_same(first, second);
  for (int64_t index = 0; index < first.height(); ++index) {
    const View::Bits kept = first.bits(index, 0);
    first.set_bits(index, 0, second.bits(index, 0));
    second.set_bits(index, 0, kept);
  }
}

void scale(Job& job, Number factor, const Matrix& x) {
  View& view = job.update(x);
  for (int64_t index = 0; index < view.height(); ++index) view.set(index, 0, factor * view(index));
}

void rotate(Job& job, const std::array<Number, 4>& rotation, const Matrix& x, const Matrix& y) {
  View& first = job.update(x);
  View& second = job.update(y);
  job.keep_apart(first, second);
  for (int64_t index = 0; index < first.height(); ++index) {
    const Number a = first(index);
    const Number b = second(index);
    first.set(index, 0, rotation[0] * a + rotation[1] * b);
    second.set(index, 0, rotation[2] * a + rotation[3] * b);
  }
}

}  // namespace warpcheck::math
