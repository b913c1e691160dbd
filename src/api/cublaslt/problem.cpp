#include "api/cublaslt/problem.hpp"

#include <fmt/format.h>

#include "device/memory/allocations.hpp"
#include "report/text.hpp"

namespace warpcheck::math::lt {
namespace {

using Activation = FusedProduct::Activation;
using Bias = FusedProduct::Bias;

struct Epilogue {
  uint32_t code;
  Activation activation;
  Bias bias;

  bool has_aux() const { return (code & 128) != 0; }
};

constexpr auto kEpilogues = std::to_array<Epilogue>({
    {1, Activation::none, Bias::none},
    {2, Activation::relu, Bias::none},
    {4, Activation::none, Bias::added},
    {6, Activation::relu, Bias::added},
    {32, Activation::gelu, Bias::none},
    {36, Activation::gelu, Bias::added},
    {130, Activation::relu, Bias::none},
    {134, Activation::relu, Bias::added},
    {136, Activation::relu_gradient, Bias::none},
    {152, Activation::relu_gradient, Bias::sum_of_result},
    {160, Activation::gelu, Bias::none},
    {164, Activation::gelu, Bias::added},
    {192, Activation::gelu_gradient, Bias::none},
    {208, Activation::gelu_gradient, Bias::sum_of_result},
    {256, Activation::none, Bias::sum_of_a},
    {512, Activation::none, Bias::sum_of_transposed_b},
});

bool is_tiny_float(Type type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }

std::string size_in_words(const Matrix& matrix) {
  return fmt::format("{} by {}", matrix.height(), matrix.width());
}

bool are_types_supported(const Operation& operation, const FusedProduct& problem) {
  const std::optional<Type> sum = blas::sum_type_of(operation.compute);
  const Type factors = problem.a.type;
  const Type result = problem.d.type;
  if (is_tiny_float(factors) && is_tiny_float(problem.b.type)) {
    const bool is_c_wide = problem.c.type == CUDA_R_16F || problem.c.type == CUDA_R_16BF;
    return sum == CUDA_R_32F && operation.scale_type == CUDA_R_32F &&
           (is_tiny_float(result) ? is_c_wide
                                  : result == problem.c.type && (is_c_wide || result == CUDA_R_32F));
  }
  if (!sum || problem.b.type != factors || problem.c.type != result) return false;
  if (sum == CUDA_R_32I && factors == CUDA_R_8I && result == CUDA_R_8I)
    return operation.scale_type == CUDA_R_32F;
  return blas::has_product(operation.compute, factors, result) &&
         operation.scale_type == (is_complex(result) ? result : *sum);
}

Type usual_bias_type(const FusedProduct& problem) {
  if (problem.d.type == CUDA_R_8I) return CUDA_R_32F;
  if (!is_tiny_float(problem.a.type)) return problem.d.type;
  return problem.c.type == CUDA_R_16F ? CUDA_R_16F : CUDA_R_16BF;
}

Type type_or(Request& request, int32_t given, Type usual) {
  if (given != kUsualType && size_of(static_cast<Type>(given)) == 0)
    request.reject_value(fmt::format("the epilogue is given type {}", given));
  return given == kUsualType ? usual : static_cast<Type>(given);
}

Matrix aux_of(Request& request, const Operation& operation, const FusedProduct& problem) {
  const bool is_mask =
      problem.activation == Activation::relu || problem.activation == Activation::relu_gradient;
  const int64_t in_element = is_mask ? 8 : 1;
  const int64_t multiple = is_mask ? 128 : 8;
  const int64_t rows = problem.d.height();
  const int64_t leading = operation.aux_leading_dimension;
  if (leading < rows || leading % multiple != 0) {
    request.reject_value(fmt::format(
        "CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD is {}, but must be a multiple of {} and at least {}", leading,
        multiple, rows));
  }
  return {.name = "the epilogue's auxiliary matrix",
          .pointer = device::address_of(operation.aux),
          .type = is_mask ? CUDA_R_8U : type_or(request, operation.aux_type, problem.c.type),
          .rows = (rows + in_element - 1) / in_element,
          .columns = problem.d.width(),
          .column_step = leading / in_element,
          .shape = fmt::format("{}{}, with a leading dimension of {}", size_in_words(problem.d),
                               is_mask ? " bits" : "", leading),
          .batch_step = operation.aux_stride / in_element};
}

void add_epilogue(Request& request, const Operation& operation, FusedProduct& problem) {
  const auto* epilogue = std::ranges::find(kEpilogues, operation.epilogue, &Epilogue::code);
  if (epilogue == kEpilogues.end())
    request.reject_value(fmt::format("there is no epilogue {}", operation.epilogue));
  if (epilogue != kEpilogues.begin() && (is_complex(problem.d.type) || problem.d.row_step != 1))
    request.reject_as_unsupported("an epilogue needs a real result that is stored by columns");
  problem.activation = epilogue->activation;
  problem.bias_use = epilogue->bias;
  if (epilogue->has_aux()) problem.aux = aux_of(request, operation, problem);
  if (epilogue->bias == Bias::none) return;
  problem.bias =
      on_device("the epilogue's bias vector", operation.bias,
                type_or(request, operation.bias_type, usual_bias_type(problem)),
                epilogue->bias == Bias::sum_of_transposed_b ? problem.d.width() : problem.d.height());
  problem.bias.batch_step = operation.bias_stride;
}

void add_scales(Request& request, const Operation& operation, FusedProduct& problem) {
  if (std::ranges::count(operation.scale_modes, 0) != std::ssize(operation.scale_modes))
    request.refuse("scales that are not single floats");
  if (operation.aux_scale != nullptr || operation.aux_maximum != nullptr)
    request.refuse("a scale or a maximum for the epilogue's auxiliary matrix");
  const auto if_given = [](const char* name, const void* pointer) {
    return pointer != nullptr ? std::optional(on_device(name, pointer, CUDA_R_32F)) : std::nullopt;
  };
  problem.a_scale = if_given("the scale of `A`", operation.a_scale);
  problem.b_scale = if_given("the scale of `B`", operation.b_scale);
  problem.c_scale = if_given("the scale of `C`", operation.c_scale);
  problem.d_scale = if_given("the scale of `D`", operation.d_scale);
  problem.d_maximum = if_given("the maximum of `D`", operation.d_maximum);
}

}  // namespace

Matrix matrix_of(Request& request, const char* name, Described described, Op op) {
  const std::string argument = std::string(name) + "desc";
  const Layout& layout = checked(request, argument.c_str(), described.layout);
  if (layout.order != Order::by_columns && layout.order != Order::by_rows)
    request.refuse("matrices that are stored in tiles");
  if (layout.plane_offset != 0) request.refuse("complex matrices that are stored in planes");
  if (size_of(layout.type) == 0) request.refuse("matrices of " + name_of(layout.type));
  request.require_within(std::string("trans") + name, static_cast<int>(op), 0, 2);
  const bool is_by_rows = layout.order == Order::by_rows;
  const auto rows = static_cast<int64_t>(layout.rows);
  const auto columns = static_cast<int64_t>(layout.columns);
  const int64_t leading = layout.leading_dimension;
  const std::string shape =
      fmt::format("{} by {}, stored by {} with a leading dimension of {}", report::counted(rows, "row"),
                  report::counted(columns, "column"), is_by_rows ? "rows" : "columns", leading);
  if (rows < 0 || columns < 0 || leading < (is_by_rows ? columns : rows))
    request.reject_value(fmt::format("argument `{}` has {}, which is too little", argument, shape));
  return blas::applied(op, {.name = argument_named(name),
                            .pointer = device::address_of(described.pointer),
                            .type = layout.type,
                            .rows = rows,
                            .columns = columns,
                            .row_step = is_by_rows ? leading : 1,
                            .column_step = is_by_rows ? 1 : leading,
                            .shape = shape,
                            .batch_step = layout.batch_stride,
                            .is_pointer_array = layout.is_pointer_array != 0});
}

void require_same_size(Request& request, const Matrix& given, const Matrix& result) {
  if (given.height() == result.height() && given.width() == result.width()) return;
  request.reject_value(fmt::format("{} is {}, but {} is {}", given.name, size_in_words(given), result.name,
                                   size_in_words(result)));
}

int64_t batch_size_of(Request& request, std::initializer_list<const Layout*> layouts) {
  const int32_t count = (*layouts.begin())->batch_count;
  for (const Layout* layout : layouts) {
    if (layout->batch_count != count || count < 0)
      request.reject_value(
          fmt::format("the layouts have batch counts of {} and {}", count, layout->batch_count));
  }
  return count;
}

FusedProduct problem_of(Request& request, const Operation& operation, Described a, Described b, Described c,
                        Described d) {
  if (c.layout == nullptr) c.layout = d.layout;
  FusedProduct problem{.a = matrix_of(request, "A", a, operation.transa),
                       .b = matrix_of(request, "B", b, operation.transb),
                       .c = matrix_of(request, "C", c),
                       .d = matrix_of(request, "D", d)};
  if (problem.a.width() != problem.b.height() || problem.a.height() != problem.d.height() ||
      problem.b.width() != problem.d.width()) {
    request.reject_value(
        fmt::format("once transposed as asked, `A` is {} and `B` is {}, which gives no `D` of {}",
                    size_in_words(problem.a), size_in_words(problem.b), size_in_words(problem.d)));
  }
  require_same_size(request, problem.c, problem.d);
  batch_size_of(request, {a.layout, b.layout, c.layout, d.layout});
  if (operation.transc != Op::none) request.reject_as_unsupported("`C` cannot be transposed");
  if (operation.fill != blas::Fill::full) request.refuse("a fill mode");
  if (!are_types_supported(operation, problem)) {
    const bool is_mismatch = problem.a.type != problem.b.type ||
                             blas::has_product(operation.compute, problem.a.type, problem.d.type);
    request.reject(
        is_mismatch ? blas::kInvalidValue : blas::kNotSupported,
        fmt::format("there is no product of {} and {} into {} with compute type {} and scale type {}",
                    name_of(problem.a.type), name_of(problem.b.type), name_of(problem.d.type),
                    static_cast<int>(operation.compute), name_of(operation.scale_type)));
  }
  add_epilogue(request, operation, problem);
  add_scales(request, operation, problem);
  return problem;
}

}  // namespace warpcheck::math::lt
