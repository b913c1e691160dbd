#include "api/arithmetic/linear_algebra.hpp"

#include "api/arithmetic/product.hpp"

namespace warpcheck::math {
namespace {

bool is_zero(const Term& term) { return term.factor.is(0) || term.left.width() == 0; }

void substitute(const View& triangle, bool is_lower, bool has_unit_diagonal, Number alpha, View& sides) {
  const int64_t order = sides.height();
  std::vector<Number> solution(order);
  for (int64_t column = 0; column < sides.width(); ++column) {
    for (int64_t step = 0; step < order; ++step) {
      const int64_t row = is_lower ? step : order - 1 - step;
      const auto [begin, end] = triangle.columns_of(row);
      Number rest = alpha * sides(row, column);
      for (int64_t known = is_lower ? begin : row + 1; known < (is_lower ? row : end); ++known)
        rest = rest - triangle(row, known) * solution[known];
      solution[row] = has_unit_diagonal ? rest : rest / triangle(row, row);
      sides.set(row, column, solution[row]);
    }
  }
}

void exchange_rows(View& view, int64_t row, int64_t other) {
  for (int64_t column = 0; column < view.width(); ++column) {
    const Number kept = view(row, column);
    view.set(row, column, view(other, column));
    view.set(other, column, kept);
  }
}

}  // namespace

void multiply_add(Job& job, std::initializer_list<Term> terms, Number beta, const Matrix& result) {
  if (beta.is(1) && std::ranges::all_of(terms, is_zero)) return;
  std::vector<const View*> factors;
  for (const Term& term : terms) {
    if (!is_zero(term)) factors.insert(factors.end(), {&job.read(term.left), &job.read(term.right)});
  }
  const bool is_added = !beta.is(0);
  View& sum = is_added ? job.update(result) : job.write(result);
  for (const View* input : factors) job.keep_apart(sum, *input);
  std::vector<std::pair<Number, Product>> products;
  for (const Term& term : terms) {
    const size_t at = 2 * products.size();
    if (!is_zero(term)) products.emplace_back(term.factor, Product(*factors[at], *factors[at + 1]));
  }
  sum.for_each([&](int64_t row, int64_t column) {
    Number value = is_added ? beta * sum(row, column) : Number();
    for (const auto& [scale, product] : products) value = value + scale * product(row, column);
    sum.set(row, column, value);
  });
}

void add_both_products(Job& job, Number alpha, const Matrix& a, const Matrix& b, bool conjugates, Number beta,
                       const Matrix& result) {
  multiply_add(job,
               {{alpha, a, b.transposed(conjugates)},
                {conjugates ? conjugate(alpha) : alpha, b, a.transposed(conjugates)}},
               beta, result);
}

void multiply_in_place(Job& job, const Term& term, const Matrix& result) {
  if (is_zero(term)) return multiply_add(job, {}, {}, result);
  const View& left = job.read(term.left);
  const View& right = job.read(term.right);
  View& target = job.write(result);
  job.keep_apart(target, left);
  job.keep_apart_unless_same(target, right);
  const Product product(left, right);
  target.for_each(
      [&](int64_t row, int64_t column) { target.set(row, column, term.factor * product(row, column)); });
}

void add_scaled(Job& job, Number alpha, const Matrix& a, Number beta, const Matrix& b, const Matrix& result) {
  const View* first = alpha.is(0) ? nullptr : &job.read(a);
  const View* second = beta.is(0) ? nullptr : &job.read(b);
  View& sum = job.write(result);
  for (const View* input : {first, second}) {
    if (input != nullptr) job.keep_apart_unless_same(sum, *input);
  }
  sum.for_each([&](int64_t row, int64_t column) {
    sum.set(row, column,
            (first != nullptr ? alpha * (*first)(row, column) : Number()) +
                (second != nullptr ? beta * (*second)(row, column) : Number()));
  });
}

void scale_rows(Job& job, const Matrix& vector, const Matrix& a, const Matrix& result) {
  const View& scales = job.read(vector);
  const View& input = job.read(a);
  View& scaled = job.write(result);
  job.keep_apart_unless_same(scaled, input);
  scaled.for_each(
      [&](int64_t row, int64_t column) { scaled.set(row, column, scales(row) * input(row, column)); });
}

void solve(Job& job, const Matrix& triangle, Number alpha, const Matrix& sides) {
  if (alpha.is(0)) return multiply_add(job, {}, {}, sides);
  const View& coefficients = job.read(triangle);
  View& solution = job.update(sides);
  job.keep_apart(solution, coefficients);
  substitute(coefficients, (triangle.below > triangle.above) != triangle.is_transposed, false, alpha,
             solution);
}

int64_t factor(View& square, View* pivots) {
  const int64_t order = square.height();
  int64_t first_zero = 0;
  for (int64_t step = 0; step < order; ++step) {
    if (pivots != nullptr) {
      int64_t best = step;
      for (int64_t row = step + 1; row < order; ++row) {
        if (modulus(square(row, step)) > modulus(square(best, step))) best = row;
      }
      pivots->set(step, 0, {static_cast<double>(best + 1)});
      exchange_rows(square, step, best);
    }
    const Number pivot = square(step, step);
    if (pivot.is(0) && first_zero == 0) first_zero = step + 1;
    if (pivot.is(0)) continue;
    for (int64_t row = step + 1; row < order; ++row) square.set(row, step, square(row, step) / pivot);
    for (int64_t column = step + 1; column < order; ++column) {
      for (int64_t row = step + 1; row < order; ++row)
        square.set(row, column, square(row, column) - square(row, step) * square(step, column));
    }
  }
  return first_zero;
}

void solve_factored(const View& factors, const View* pivots, View& sides) {
  const int64_t order = factors.height();
  const bool is_transposed = factors.matrix().is_transposed;
  const auto exchange = [&](int64_t row) {
    if (pivots != nullptr) exchange_rows(sides, row, std::clamp<int64_t>((*pivots)(row).re, 1, order) - 1);
  };
  for (int64_t row = 0; row < order && !is_transposed; ++row) exchange(row);
  substitute(factors, true, !is_transposed, {1}, sides);
  substitute(factors, false, is_transposed, {1}, sides);
  for (int64_t row = order - 1; row >= 0 && is_transposed; --row) exchange(row);
}

}  // namespace warpcheck::math
