#include "api/cublaslt/descriptors.hpp"

#include <fmt/format.h>

namespace warpcheck::math::lt {
namespace {

// The bytes of each attribute, by its number.
using Attributes = std::map<int, std::span<std::byte>>;

template <class Field>
std::span<std::byte> bytes_of(Field& field) {
  return std::as_writable_bytes(std::span(&field, 1));
}

Attributes attributes_of(Layout& own) {
  return {{0, bytes_of(own.type)},
          {1, bytes_of(own.order)},
          {2, bytes_of(own.rows)},
          {3, bytes_of(own.columns)},
          {4, bytes_of(own.leading_dimension)},
          {5, bytes_of(own.batch_count)},
          {6, bytes_of(own.batch_stride)},
          {7, bytes_of(own.plane_offset)},
          {8, bytes_of(own.is_pointer_array)}};
}

Attributes attributes_of(Operation& own) {
  return {{0, bytes_of(own.compute)},
          {1, bytes_of(own.scale_type)},
          {2, bytes_of(own.pointer_mode)},
          {3, bytes_of(own.transa)},
          {4, bytes_of(own.transb)},
          {5, bytes_of(own.transc)},
          {6, bytes_of(own.fill)},
          {7, bytes_of(own.epilogue)},
          {8, bytes_of(own.bias)},
          {10, bytes_of(own.bias_stride)},
          {11, bytes_of(own.aux)},
          {12, bytes_of(own.aux_leading_dimension)},
          {13, bytes_of(own.aux_stride)},
          {14, bytes_of(own.alpha_stride)},
          {15, bytes_of(own.sm_count_target)},
          {17, bytes_of(own.a_scale)},
          {18, bytes_of(own.b_scale)},
          {19, bytes_of(own.c_scale)},
          {20, bytes_of(own.d_scale)},
          {21, bytes_of(own.d_maximum)},
          {22, bytes_of(own.aux_type)},
          {23, bytes_of(own.aux_scale)},
          {24, bytes_of(own.aux_maximum)},
          {25, bytes_of(own.accumulates_fast)},
          {26, bytes_of(own.bias_type)},
          {31, bytes_of(own.scale_modes[0])},
          {32, bytes_of(own.scale_modes[1])},
          {33, bytes_of(own.scale_modes[2])},
          {34, bytes_of(own.scale_modes[3])},
          {35, bytes_of(own.scale_modes[4])}};
}

Attributes attributes_of(Transformation& own) {
  return {{0, bytes_of(own.scale_type)},
          {1, bytes_of(own.pointer_mode)},
          {2, bytes_of(own.transa)},
          {3, bytes_of(own.transb)}};
}

Attributes attributes_of(Preference& own) {
  return {{0, bytes_of(own.search_mode)},       {1, bytes_of(own.workspace_size)},
          {3, bytes_of(own.reduction_schemes)}, {5, bytes_of(own.alignments[0])},
          {6, bytes_of(own.alignments[1])},     {7, bytes_of(own.alignments[2])},
          {8, bytes_of(own.alignments[3])},     {9, bytes_of(own.most_waves)},
          {12, bytes_of(own.implementations)}};
}

Attributes attributes_of(Algorithm& own) {
  return {{0, bytes_of(own.id)},           {1, bytes_of(own.tile)},
          {2, bytes_of(own.splits)},       {3, bytes_of(own.reduction_scheme)},
          {4, bytes_of(own.swizzling)},    {5, bytes_of(own.custom_option)},
          {6, bytes_of(own.stages)},       {7, bytes_of(own.inner_shape)},
          {8, bytes_of(own.cluster_shape)}};
}

std::span<std::byte> attribute_in(Request& request, const Attributes& attributes, int number) {
  // Below this, the number may well be one that the library has.
  constexpr int kFirstImplausible = 64;
  if (const auto found = attributes.find(number); found != attributes.end()) return found->second;
  request.require_within("attr", number, 0, kFirstImplausible - 1);
  request.refuse(fmt::format("attribute {}", number));
}

void require_size(Request& request, size_t given, size_t needed) {
  if (given != needed)
    request.reject_value(
        fmt::format("argument `sizeInBytes` is {}, but the attribute takes {}", given, needed));
}

template <class Descriptor>
void add_attribute_calls(Calls& calls, const std::string& prefix) {
  calls.add(prefix + "SetAttribute", [](Request& request, Descriptor* descriptor, int number,
                                        const std::byte* value, size_t size) {
    const auto attribute = attribute_in(request, attributes_of(checked(request, "desc", descriptor)), number);
    require_size(request, size, attribute.size());
    std::copy_n(&request.given("buf", value), size, attribute.begin());
  });
  calls.add(prefix + "GetAttribute", [](Request& request, Descriptor* descriptor, int number,
                                        std::byte* value, size_t size, size_t* written) {
    const auto attribute = attribute_in(request, attributes_of(checked(request, "desc", descriptor)), number);
    if (size == 0 || written != nullptr) request.given("sizeWritten", written) = attribute.size();
    if (size == 0) return;
    require_size(request, size, attribute.size());
    std::ranges::copy(attribute, &request.given("buf", value));
  });
}

// The latest that were destroyed keep their memory, so that their use is noticed.
template <class Descriptor>
struct Destroyed {
  static constexpr size_t kMostKept = 1024;
  std::deque<std::shared_ptr<Descriptor>> descriptors;
};

template <class Descriptor, class... Parameters>
void add_descriptor(Calls& calls, const std::string& prefix, Descriptor (*make)(Parameters...)) {
  static const auto kMake = make;
  calls.add(prefix + "Create", [](Request& request, Descriptor** made, Parameters... arguments) {
    Descriptor*& place = request.given("desc", made);
    place = new Descriptor(kMake(arguments...));
  });
  calls.add(prefix + "Init_internal",
            [](Request& request, Descriptor* place, size_t size, Parameters... arguments) {
              request.require_at_least("size", static_cast<int64_t>(size), sizeof(Descriptor));
              request.given("desc", place) = kMake(arguments...);
            });
  calls.add(prefix + "Destroy", [](Request& request, Descriptor* descriptor) {
    if (descriptor == nullptr) return;
    checked(request, "desc", descriptor).mark = 0;
    auto& kept = request.call().platform().state<Destroyed<Descriptor>>().descriptors;
    kept.emplace_back(descriptor);
    if (kept.size() > Destroyed<Descriptor>::kMostKept) kept.pop_front();
  });
  add_attribute_calls<Descriptor>(calls, prefix);
}

}  // namespace

void add_descriptor_calls(Calls& calls) {
  add_descriptor(
      calls, "cublasLtMatrixLayout", +[](Type type, uint64_t rows, uint64_t columns, long long leading) {
        return Layout{.type = type, .rows = rows, .columns = columns, .leading_dimension = leading};
      });
  add_descriptor(
      calls, "cublasLtMatmulDesc", +[](Compute compute, Type scale_type) {
        return Operation{.compute = compute, .scale_type = scale_type};
      });
  add_descriptor(
      calls, "cublasLtMatrixTransformDesc",
      +[](Type scale_type) { return Transformation{.scale_type = scale_type}; });
  add_descriptor(calls, "cublasLtMatmulPreference", +[] { return Preference(); });
  add_attribute_calls<Algorithm>(calls, "cublasLtMatmulAlgoConfig");
}

}  // namespace warpcheck::math::lt

namespace warpcheck::math {

const Library kCublasLt{
    .title = "cuBLASLt",
    .marker = "cublasLtCreate",
    // It also exports functions that only cuBLAS calls.
    .functions = "cublasLtMatmul* cublasLtMatrix*",
    .harmless = "",
    .statuses = blas::kStatuses,
    .add_calls =
        [](Calls& calls) {
          calls.add("cublasLtCreate", [](Request& request, blas::BlasHandle* handle) {
            request.given("lightHandle", handle) = request.objects<blas::Context>().add(blas::Context());
          });
          calls.add("cublasLtDestroy", [](Request& request, blas::BlasHandle handle) {
            request.object("lightHandle", handle);
            request.objects<blas::Context>().remove(handle);
            request.wait_as_freeing_does();
          });
          lt::add_descriptor_calls(calls);
          lt::add_matmul_calls(calls);
        },
    .own_string = "CUBLASLT_LOG_LEVEL",
};

}  // namespace warpcheck::math
