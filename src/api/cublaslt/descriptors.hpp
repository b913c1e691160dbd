// cuBLASLt's descriptors. A program may keep one in its own memory and copy it, so each is a plain value that
// fits the library's opaque structure.
#pragma once

#include "api/cublas/interface.hpp"

namespace warpcheck::math::lt {

using blas::Compute;
using blas::Op;

enum class Order : int { by_columns, by_rows };
enum class PointerMode : int { host, device, device_vectors, device_vector_and_zero, device_vector_and_host };

inline constexpr int kUsualType = -1;

// Each begins with a mark, which a descriptor that was never made or has been destroyed lacks.
struct Layout {
  static constexpr uint32_t kMark = 0x4C594F54;
  static constexpr size_t kRoom = 64;

  uint32_t mark = kMark;
  Type type{};
  Order order = Order::by_columns;
  int32_t batch_count = 1;
  uint64_t rows = 0;
  uint64_t columns = 0;
  int64_t leading_dimension = 0;
  int64_t batch_stride = 0;
  int64_t plane_offset = 0;
  int32_t is_pointer_array = 0;
};

struct Operation {
  static constexpr uint32_t kMark = 0x4F505254;
  static constexpr size_t kRoom = 256;

  uint32_t mark = kMark;
  Compute compute = Compute::f32;
  Type scale_type{};
  PointerMode pointer_mode = PointerMode::host;
  Op transa = Op::none;
  Op transb = Op::none;
  Op transc = Op::none;
  blas::Fill fill = blas::Fill::full;
  uint32_t epilogue = 1;
  int32_t bias_type = kUsualType;
  int32_t aux_type = kUsualType;
  int32_t sm_count_target = 0;
  const void* bias = nullptr;
  int64_t bias_stride = 0;
  const void* aux = nullptr;
  int64_t aux_leading_dimension = 0;
  int64_t aux_stride = 0;
  int64_t alpha_stride = 0;
  const void* a_scale = nullptr;
  const void* b_scale = nullptr;
  const void* c_scale = nullptr;
  const void* d_scale = nullptr;
  const void* d_maximum = nullptr;
  const void* aux_scale = nullptr;
  const void* aux_maximum = nullptr;
  int32_t scale_modes[5] = {};
  int8_t accumulates_fast = 0;
};

struct Transformation {
  static constexpr uint32_t kMark = 0x5452414E;
  static constexpr size_t kRoom = 64;

  uint32_t mark = kMark;
  Type scale_type{};
  PointerMode pointer_mode = PointerMode::host;
  Op transa = Op::none;
  Op transb = Op::none;
};

// These two only choose among a GPU's kernels.
struct Preference {
  static constexpr uint32_t kMark = 0x50524546;
  static constexpr size_t kRoom = 64;

  uint32_t mark = kMark;
  uint32_t search_mode = 0;
  uint64_t workspace_size = 0;
  uint32_t reduction_schemes = 7;
  uint32_t alignments[4] = {256, 256, 256, 256};
  float most_waves = 0;
  uint64_t implementations = UINT64_MAX;
};

struct Algorithm {
  static constexpr uint32_t kMark = 0x414C474F;
  static constexpr size_t kRoom = 64;

  uint32_t mark = kMark;
  int32_t id = 0;
  uint32_t tile = 0;
  int32_t splits = 1;
  uint32_t reduction_scheme = 0;
  uint32_t swizzling = 0;
  uint32_t custom_option = 0;
  uint32_t stages = 0;
  uint16_t inner_shape = 0;
  uint16_t cluster_shape = 0;
  std::byte unused[28] = {};
};

template <class Descriptor>
Descriptor& checked(Request& request, const char* argument, Descriptor* descriptor) {
  static_assert(sizeof(Descriptor) <= Descriptor::kRoom);
  if (request.given(argument, descriptor).mark != Descriptor::kMark)
    request.reject_value(argument_named(argument) + " has been destroyed, or was never created");
  return *descriptor;
}

void add_descriptor_calls(Calls& calls);
void add_matmul_calls(Calls& calls);

}  // namespace warpcheck::math::lt
