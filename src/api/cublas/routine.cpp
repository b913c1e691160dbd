#include "api/cublas/routine.hpp"

#include <fmt/format.h>

#include "device/memory/allocations.hpp"
#include "report/text.hpp"

namespace warpcheck::math::blas {
namespace {

std::string leading_dimension_of(const char* matrix) {
  return std::string("ld") + static_cast<char>(std::tolower(*matrix));
}

void keep_half(Matrix& square, Fill fill) {
  (fill == Fill::lower ? square.above : square.below) = 0;
  square.shape = fmt::format("the {} half of {}", fill == Fill::lower ? "lower" : "upper", square.shape);
}

}  // namespace

Argument Argument::of_type(Type given) const {
  Argument other = *this;
  other.type = given;
  return other;
}

Argument Argument::strided(Stride stride) const {
  Argument other = *this;
  other.batch_step = stride;
  return other;
}

Argument Argument::listed() const {
  Argument other = *this;
  other.is_pointer_array = true;
  return other;
}

Routine::Routine(Request& request, BlasHandle handle) : request_(request) {
  request.computes();
  context_ = request.object("handle", handle);
}

void Routine::sizes(std::initializer_list<Dimension> outer, std::initializer_list<Dimension> inner) {
  for (const auto& [name, value] : outer) {
    request_.require_at_least(name, value, 0);
    is_empty_ = is_empty_ || value == 0;
  }
  for (const auto& [name, value] : inner) request_.require_at_least(name, value, 0);
}

void Routine::batch(Size count) {
  sizes({{"batchCount", count}});
  batch_size_ = count;
}

Op Routine::self_adjoint_op(Op value) {
  op("trans", value);
  const Op own = has(kHermitian) ? Op::conjugate_transpose : Op::transpose;
  if (is_complex(type()) && value != Op::none && value != own)
    request_.tolerate(report::Severity::warning, "argument `trans` asks for the wrong kind of transpose");
  return value == Op::none ? value : own;
}

void Routine::same_types(std::initializer_list<std::pair<Type, Type>> given_and_needed) {
  for (const auto& [given, needed] : given_and_needed) {
    if (given != needed || size_of(given) == 0)
      request_.reject_as_unsupported(name_of(given) + " does not go with the call's other types");
  }
}

Matrix Routine::scalar(const char* name, In pointer, Type type, Size count) {
  if (is_empty_) return {};
  request_.require_given(name, pointer);
  if (context_.pointer_mode == 0) return request_.taken_from_host(name, pointer, type, count);
  Matrix column = on_device(argument_named(name), pointer, type, count);
  column.shape += " that the device uses, since the pointer mode is CUBLAS_POINTER_MODE_DEVICE";
  return column;
}

Matrix Routine::result(const char* name, Out pointer, Type type) {
  if (context_.pointer_mode != 0) return scalar(name, pointer, type);
  request_.fails_with(kInternalError);
  return request_.returned_to_host(name, pointer, type);
}

Matrix Routine::copied_result(Out pointer, Type type) {
  if (context_.pointer_mode != 0 || !request_.call().memory().is_device_address(device::address_of(pointer)))
    return result("result", pointer, type);
  request_.waits();
  return on_device(argument_named("result"), pointer, type);
}

Matrix Routine::updated(const char* name, Out pointer) {
  Matrix value = result(name, pointer, type());
  if (value.on_host) *value.on_host = *scalar(name, pointer).on_host;
  return value;
}

Matrix Routine::placed(const char* name, const Argument& argument) const {
  return {.name = argument_named(std::string(name) + (argument.is_pointer_array ? "array" : "")),
          .pointer = device::address_of(argument.pointer),
          .type = argument.type.value_or(type()),
          .batch_step = argument.batch_step,
          .is_pointer_array = argument.is_pointer_array};
}

Matrix Routine::any_vector(const char* name, const Argument& argument, Size count) {
  Matrix column = placed(name, argument);
  column.rows = std::max<Size>(count, 0);
  column.row_step = argument.step;
  if (argument.step < 0)
    column.first = static_cast<int64_t>(static_cast<uint64_t>(1 - count) * argument.step);
  column.shape =
      fmt::format("{}, with `inc{}` {}", report::counted(column.rows, "element"), name, argument.step);
  return column;
}

Matrix Routine::vector(const char* name, const Argument& argument, Size count) {
  if (argument.step == 0) request_.reject_value(fmt::format("argument `inc{}` is 0", name));
  return any_vector(name, argument, count);
}

Matrix Routine::matrix(const char* name, const Argument& argument, Size height, Size width, Op op) {
  Matrix stored = placed(name, argument);
  stored.rows = op == Op::none ? height : width;
  stored.columns = op == Op::none ? width : height;
  stored.column_step = argument.step;
  const std::string leading = leading_dimension_of(name);
  if (argument.step < std::max<Size>(stored.rows, 1)) {
    request_.reject_value(fmt::format("argument `{}` is {}, but `{}` is stored by columns and has {}",
                                      leading, argument.step, name, report::counted(stored.rows, "row")));
  }
  stored.shape = fmt::format("{} by {}, with `{}` {}", report::counted(stored.rows, "row"),
                             report::counted(stored.columns, "column"), leading, argument.step);
  return applied(op, stored);
}

// Each diagonal is a row of the array, so element (i, j) lies at above + i - j + j lda.
Matrix Routine::band(const Argument& argument, Size rows, Size columns, Size below, Size above) {
  Matrix stored = matrix("A", argument, below + above + 1, columns);
  stored.shape = "a band in " + stored.shape;
  stored.rows = rows;
  stored.column_step = argument.step - 1;
  stored.first = stored.above = above;
  stored.below = below;
  return stored;
}

Matrix Routine::half_band(const Argument& argument, Size order, Size diagonals, Fill fill) {
  choice("uplo", fill, Fill::upper);
  return band(argument, order, order, fill == Fill::lower ? diagonals : 0,
              fill == Fill::lower ? 0 : diagonals);
}

Matrix Routine::half(const char* name, const Argument& argument, Size order, Fill fill) {
  choice("uplo", fill, Fill::upper);
  Matrix square = matrix(name, argument, order, order);
  keep_half(square, fill);
  return square;
}

Matrix Routine::packed(In pointer, Size order, Fill fill) {
  choice("uplo", fill, Fill::upper);
  Matrix square = placed("AP", {pointer, 0});
  square.rows = square.columns = order;
  square.is_packed = true;
  square.shape = fmt::format("a square of {}, packed", report::counted(order, "row"));
  keep_half(square, fill);
  return square;
}

Matrix Routine::self_adjoint(Matrix half) const {
  half.rest = has(kHermitian) ? Matrix::Rest::hermitian : Matrix::Rest::symmetric;
  return half;
}

Matrix Routine::triangular(Matrix half, Diagonal diagonal, Op op) {
  this->op("trans", op);
  choice("diag", diagonal, Diagonal::unit);
  if (diagonal == Diagonal::unit) {
    (half.below == 0 ? half.below : half.above) = -1;
    half.rest = Matrix::Rest::zero_with_unit_diagonal;
  }
  return applied(op, half);
}

void Routine::submit(Job::Step step) {
  if (!is_empty_) request_.submit(context_.stream, batch_size_, std::move(step));
}

void Routine::submit_with_workspace(Job::Step step) {
  const detect::Operand workspace{.name = "the workspace that cublasSetWorkspace gave it",
                                  .pointer = device::address_of(context_.workspace),
                                  .steps = {{context_.workspace_size}}};
  submit([workspace, step = std::move(step)](Job& job) {
    if (job.entry() == 0) job.memory().use_as_scratch(workspace);
    step(job);
  });
}

void submit_product(Routine& routine, const Matrix& alpha, const Matrix& left, const Matrix& right,
                    const Matrix& beta, const Matrix& result) {
  routine.submit_with_workspace(
      [=](Job& job) { multiply_add(job, {{job.scalar(alpha), left, right}}, job.scalar(beta), result); });
}

}  // namespace warpcheck::math::blas
