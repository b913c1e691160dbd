// The product, the transform, and the choice of an algorithm. The CPU device has one, with no workspace.
#include "api/arithmetic/linear_algebra.hpp"
#include "api/cublaslt/problem.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::math::lt {
namespace {

using blas::BlasHandle;
using In = const void*;

struct Choice {
  Algorithm algorithm;
  size_t workspace_size = 0;
  int status = 0;
  float waves = 1;
  int reserved[4] = {};
};
static_assert(sizeof(Algorithm) == Algorithm::kRoom);

Matrix factor_of(Request& request, const char* name, In pointer, Type type, bool is_on_device,
                 int64_t count = 1) {
  request.require_given(name, pointer);
  if (!is_on_device) return request.taken_from_host(name, pointer, type);
  Matrix column = on_device(argument_named(name), pointer, type, count);
  column.shape += " that the device uses, as the descriptor's pointer mode says";
  return column;
}

void add_factors(Request& request, const Operation& operation, In alpha, In beta, FusedProduct& problem) {
  const PointerMode mode = operation.pointer_mode;
  request.require_within("computeDesc's pointer mode", static_cast<int>(mode), 0, 4);
  if (mode == PointerMode::device_vectors || mode == PointerMode::device_vector_and_zero)
    request.reject_as_unsupported("this pointer mode is not for matrices that are stored by rows or columns");
  const int64_t count = mode == PointerMode::device_vector_and_host ? problem.d.height() : 1;
  problem.alpha = factor_of(request, "alpha", alpha, operation.scale_type, mode != PointerMode::host, count);
  if (mode == PointerMode::device_vector_and_host) problem.alpha.batch_step = operation.alpha_stride;

  problem.beta = factor_of(request, "beta", beta, operation.scale_type, mode == PointerMode::device);
}

void check_problem(Request& request, BlasHandle handle, const Operation* operation, const Layout* a,
                   const Layout* b, const Layout* c, const Layout* d) {
  request.object("lightHandle", handle);
  problem_of(request, checked(request, "operationDesc", operation), {nullptr, a}, {nullptr, b}, {nullptr, c},
             {nullptr, d});
}

void add_algorithm_calls(Calls& calls) {
  calls.add("cublasLtMatmulAlgoGetHeuristic",
            [](Request& request, BlasHandle handle, const Operation* operation, const Layout* a,
               const Layout* b, const Layout* c, const Layout* d, const Preference* preference, int wanted,
               Choice* choices, int* count) {
              request.given("returnAlgoCount", count) = 0;
              checked(request, "preference", preference);
              request.require_at_least("requestedAlgoCount", wanted, 1);
              check_problem(request, handle, operation, a, b, c, d);
              std::fill_n(&request.given("heuristicResultsArray", choices), wanted,
                          Choice{.status = blas::kNotSupported});
              choices[0] = {};
              *count = 1;
            });
  calls.add("cublasLtMatmulAlgoCheck", [](Request& request, BlasHandle handle, const Operation* operation,
                                          const Layout* a, const Layout* b, const Layout* c, const Layout* d,
                                          const Algorithm* algorithm, Choice* choice) {
    check_problem(request, handle, operation, a, b, c, d);
    request.given("result", choice) = {request.given("algo", algorithm)};
  });
  calls.add("cublasLtMatmulAlgoGetIds",
            [](Request& request, BlasHandle handle, Compute /*compute*/, Type /*scale*/, Type /*a*/,
               Type /*b*/, Type /*c*/, Type /*d*/, int wanted, int* ids, int* count) {
              request.object("lightHandle", handle);
              request.require_at_least("requestedAlgoCount", wanted, 1);
              request.given("algoIdsArray", ids) = 0;
              request.given("returnAlgoCount", count) = 1;
            });
  calls.add("cublasLtMatmulAlgoInit",
            [](Request& request, BlasHandle handle, Compute /*compute*/, Type /*scale*/, Type /*a*/,
               Type /*b*/, Type /*c*/, Type /*d*/, int id, Algorithm* algorithm) {
              request.object("lightHandle", handle);
              request.given("algo", algorithm) = {.id = id};
            });
}

}  // namespace

void add_matmul_calls(Calls& calls) {
  add_algorithm_calls(calls);
  calls.add("cublasLtMatmul", [](Request& request, BlasHandle handle, const Operation* given, In alpha, In a,
                                 const Layout* of_a, In b, const Layout* of_b, In beta, In c,
                                 const Layout* of_c, In d, const Layout* of_d, const Algorithm* /*algorithm*/,
                                 In workspace, size_t workspace_size, StreamHandle stream) {
    request.computes();
    request.object("lightHandle", handle);
    const Operation& operation = checked(request, "computeDesc", given);
    FusedProduct problem = problem_of(request, operation, {a, of_a}, {b, of_b}, {c, of_c}, {d, of_d});
    if (problem.d.rows == 0 || problem.d.columns == 0) return;
    if ((problem.bias_use == FusedProduct::Bias::none) != (operation.bias == nullptr)) {
      request.reject_value(operation.bias == nullptr
                               ? "the epilogue has a bias, but CUBLASLT_MATMUL_DESC_BIAS_POINTER is null"
                               : "CUBLASLT_MATMUL_DESC_BIAS_POINTER is set, but the epilogue has no bias");
    }
    add_factors(request, operation, alpha, beta, problem);
    if (!may_be_zero(problem.beta)) request.require_given("C", c);
    const detect::Operand scratch{.name = argument_named("workspace"),
                                  .pointer = device::address_of(workspace),
                                  .steps = {{workspace != nullptr ? workspace_size : 0}}};
    request.submit(stream, of_d->batch_count, [problem, scratch](Job& job) {
      if (job.entry() == 0) job.memory().use_as_scratch(scratch);
      compute(job, problem);
    });
  });
  calls.add("cublasLtMatrixTransform", [](Request& request, BlasHandle handle, const Transformation* given,
                                          In alpha, In a, const Layout* of_a, In beta, In b,
                                          const Layout* of_b, In c, const Layout* of_c, StreamHandle stream) {
    request.computes();
    request.object("lightHandle", handle);
    const Transformation& own = checked(request, "transformDesc", given);
    if (own.pointer_mode > PointerMode::device) request.refuse("vectors of factors");
    if (size_of(own.scale_type) == 0)
      request.reject_as_unsupported("it cannot scale by " + name_of(own.scale_type));
    const Matrix sum = matrix_of(request, "C", {c, of_c});
    // A term that is not described is left out.
    const auto term = [&](const char* name, Described described, Op op, const char* factor_name, In factor) {
      if (described.layout == nullptr) return std::pair<Matrix, std::optional<Matrix>>();
      const Matrix matrix = matrix_of(request, name, described, op);
      require_same_size(request, matrix, sum);
      batch_size_of(request, {of_c, described.layout});
      return std::pair(matrix, std::optional(factor_of(request, factor_name, factor, own.scale_type,
                                                       own.pointer_mode == PointerMode::device)));
    };
    request.submit(stream, of_c->batch_count,
                   [sum, first = term("A", {a, of_a}, own.transa, "alpha", alpha),
                    second = term("B", {b, of_b}, own.transb, "beta", beta)](Job& job) {
                     const auto value_of = [&](const std::optional<Matrix>& factor) {
                       return factor ? job.scalar(*factor) : Number();
                     };
                     add_scaled(job, value_of(first.second), first.first, value_of(second.second),
                                second.first, sum);
                   });
  });
}

}  // namespace warpcheck::math::lt
