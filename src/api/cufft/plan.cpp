#include "api/cufft/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "device/memory/allocations.hpp"

namespace warpcheck::math::fft {
namespace {

// A real signal's spectrum is mirrored, so only half of it is stored.
int64_t innermost_count(const Shape& shape, Type type) {
  const bool has_real_side = shape.types.from != shape.types.to;
  return has_real_side && is_complex(type) ? shape.lengths.back() / 2 + 1 : shape.lengths.back();
}

void check_embedding(Request& request, const Shape& shape, const Embedding& embedding, Type type, char side) {
  if (embedding.sizes.empty()) return;
  if (embedding.stride <= 0)
    request.reject(kInvalidValue, fmt::format("argument `{}stride` is {}", side, embedding.stride));
  if (embedding.distance <= 0 && shape.batch_size > 1 && side == 'o')
    request.reject_value(fmt::format("argument `{}dist` is {}", side, embedding.distance));
  for (size_t level = 1; level < shape.lengths.size(); ++level) {
    const int64_t needed =
        level + 1 == shape.lengths.size() ? innermost_count(shape, type) : shape.lengths[level];
    if (embedding.sizes[level] >= needed) continue;
    request.tolerate(report::Severity::warning,
                     fmt::format("`{}nembed[{}]` is {}, but that dimension has {} elements", side, level,
                                 embedding.sizes[level], needed));
  }
}

}  // namespace

Types types_of(Request& request, Kind kind) {
  switch (kind) {
    case Kind::r2c:
      return {CUDA_R_32F, CUDA_C_32F};
    case Kind::c2r:
      return {CUDA_C_32F, CUDA_R_32F};
    case Kind::c2c:
      return {CUDA_C_32F, CUDA_C_32F};
    case Kind::d2z:
      return {CUDA_R_64F, CUDA_C_64F};
    case Kind::z2d:
      return {CUDA_C_64F, CUDA_R_64F};
    case Kind::z2z:
      return {CUDA_C_64F, CUDA_C_64F};
  }
  request.reject(kInvalidType, fmt::format("argument `type` is {}", static_cast<int>(kind)));
}

Shape checked(Request& request, Shape shape) {
  const auto [from, to] = shape.types;
  const Type real = real_type(from);
  const bool is_half = real == CUDA_R_16F || real == CUDA_R_16BF;
  if (real != real_type(to) || (!is_complex(from) && !is_complex(to)) ||
      (!is_half && real != CUDA_R_32F && real != CUDA_R_64F))
    request.reject(kInvalidType,
                   fmt::format("there is no transform from {} to {}", name_of(from), name_of(to)));
  for (const int64_t length : shape.lengths) {
    if (length <= 0) request.reject(kInvalidSize, fmt::format("a dimension has a length of {}", length));
    if (is_half && !std::has_single_bit(static_cast<uint64_t>(length)))
      request.reject(kNotSupported,
                     fmt::format("{} is no power of 2, which lengths in half precision must be", length));
  }
  if (shape.batch_size <= 0)
    request.reject(kInvalidSize, fmt::format("argument `batch` is {}", shape.batch_size));
  if (shape.input.sizes.empty() || shape.output.sizes.empty()) shape.input = shape.output = {};
  check_embedding(request, shape, shape.input, from, 'i');
  check_embedding(request, shape, shape.output, to, 'o');
  return shape;
}

Signal signal_of(const Shape& shape, bool is_output, const char* argument, const void* pointer,
                 bool is_in_place) {
  const Type type = is_output ? shape.types.to : shape.types.from;
  Embedding embedding = is_output ? shape.output : shape.input;
  std::vector<int64_t> counts = shape.lengths;
  counts.back() = innermost_count(shape, type);
  const bool is_packed = embedding.sizes.empty();
  if (is_packed) {
    embedding.sizes = counts;
    // In place, each real line has the room of its spectrum.
    if (is_in_place && !is_complex(type)) embedding.sizes.back() = (counts.back() / 2 + 1) * 2;
  }
  detect::Operand operand{.name = argument_named(argument),
                          .pointer = device::address_of(pointer),
                          .element_size = size_of(type)};
  auto stride = static_cast<uint64_t>(embedding.stride);
  for (size_t level = counts.size(); level-- > 0; stride *= embedding.sizes[level])
    operand.steps.push_back({static_cast<uint64_t>(counts[level]), static_cast<int64_t>(stride)});
  operand.steps.push_back({static_cast<uint64_t>(shape.batch_size),
                           is_packed ? static_cast<int64_t>(stride) : embedding.distance});
  operand.shape =
      fmt::format("{} {} elements", fmt::join(counts, " by "), is_complex(type) ? "complex" : "real");
  if (counts != shape.lengths)
    operand.shape +=
        fmt::format(", since {} real values have that many in their spectrum", shape.lengths.back());
  if (embedding.stride != 1) operand.shape += fmt::format(", with a stride of {}", embedding.stride);
  if (shape.batch_size > 1)
    operand.shape +=
        fmt::format(", in a batch of {} that lie {} apart", shape.batch_size, operand.steps.back().stride);
  return {operand, type};
}

}  // namespace warpcheck::math::fft
