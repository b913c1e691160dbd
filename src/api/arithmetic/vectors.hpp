// The operations on vectors, which are matrices of one column.
#pragma once

#include <array>

#include "api/arithmetic/job.hpp"

namespace warpcheck::math {

Number dot(const View& x, const View& y);
Number euclidean_norm(const View& x);
Number sum_of_magnitudes(const View& x);
// The first such place, counted from 1. It is 0 for an empty vector.
Number place_of_largest(const View& x);
Number place_of_smallest(const View& x);

// It also copies any two matrices that store the same elements.
void copy(Job& job, const Matrix& from, const Matrix& to);
void exchange(Job& job, const Matrix& x, const Matrix& y);
void scale(Job& job, Number factor, const Matrix& x);
// Multiplies each pair (x, y) by a matrix of 2 by 2, which is given by rows.
void rotate(Job& job, const std::array<Number, 4>& rotation, const Matrix& x, const Matrix& y);

}  // namespace warpcheck::math
