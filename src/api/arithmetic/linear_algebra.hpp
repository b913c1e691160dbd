// The operations on matrices that BLAS's many routines come down to.
#pragma once

#include "api/arithmetic/job.hpp"

namespace warpcheck::math {

// As in BLAS, what a factor of 0 multiplies is not read.
struct Term {
  Number factor;
  const Matrix& left;
  const Matrix& right;
};

// Sets each stored element of `result` to the sum of the terms, plus `beta` times itself.
void multiply_add(Job& job, std::initializer_list<Term> terms, Number beta, const Matrix& result);
// result = alpha a b* + alpha* b a* + beta result, where the star transposes, and may also conjugate.
void add_both_products(Job& job, Number alpha, const Matrix& a, const Matrix& b, bool conjugates, Number beta,
                       const Matrix& result);
// Sets the result to one term. It may be the term's right factor.
void multiply_in_place(Job& job, const Term& term, const Matrix& result);
// result = alpha a + beta b. An input that lies exactly as the result does may be the result.
void add_scaled(Job& job, Number alpha, const Matrix& a, Number beta, const Matrix& b, const Matrix& result);
// Scales each row by an element of the vector.
void scale_rows(Job& job, const Matrix& vector, const Matrix& a, const Matrix& result);
// Replaces `sides` with the solution of: triangle x = alpha sides.
void solve(Job& job, const Matrix& triangle, Number alpha, const Matrix& sides);

// Replaces a square matrix with its LU factors. `pivots` gets the row that each was exchanged with, counted
// from 1, and without it no rows are exchanged. Returns the number of the first pivot that is 0, or else 0.
int64_t factor(View& square, View* pivots);
// Replaces `sides` with the solution of a system that has been factored. The factors may be transposed.
void solve_factored(const View& factors, const View* pivots, View& sides);

}  // namespace warpcheck::math
