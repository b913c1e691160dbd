#include <fmt/format.h>

#include "api/driver/calls.hpp"
#include "api/driver/errors.hpp"
#include "loader/refusal.hpp"
#include "machine/tensor_map.hpp"

namespace warpcheck::driver {
namespace {

using machine::TensorMap;

// A number that is too large for its field stays out of range.
template <class Field>
void set_field(Field& field, uint64_t number) {
  field = std::min<uint64_t>(number, std::numeric_limits<Field>::max());
}

// Programs seldom test the result, and the code alone does not say which of a dozen arguments is wrong.
[[noreturn]] void reject_map(Call& call, const std::string& reason) {
  call.fail(Error::invalid_value, report::Kind::api_error, [&](report::Finding& finding) {
    finding.severity = report::Severity::warning;
    finding.message = fmt::format("{} failed with {}", call.name(), name_of(CUDA_ERROR_INVALID_VALUE));
    finding.details["error"] = name_of(CUDA_ERROR_INVALID_VALUE);
    finding.notes.push_back(reason);
  });
}

// The parameters that both kinds of map have.
struct TensorLayout {
  unsigned type;
  uint32_t rank;
  uint64_t address;
  const uint64_t* extents;
  const uint64_t* strides;
  const uint32_t* steps;
  unsigned interleave;
  unsigned swizzle;
  unsigned promotion;
  unsigned fill;
};

TensorMap map_of(Call& call, const TensorLayout& layout) {
  using enum TensorMap::Element;
  constexpr std::array kElements{u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
  const int arch = call.platform().card.arch;
  call.context();
  require(arch >= 90, Error::not_supported);
  if (arch >= 100 && (layout.type >= kElements.size() || layout.swizzle > CU_TENSOR_MAP_SWIZZLE_128B))
    loader::refuse(
        "tensor maps with packed types, or with swizzles in units over 16 bytes, are not supported");
  if (layout.rank == 0 || layout.rank > TensorMap::kMostAxes) reject_map(call, "the rank is not from 1 to 5");
  if (layout.type >= kElements.size() || layout.promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B)
    reject_map(call, "the type or the L2 promotion is not one that this card has");

  TensorMap map{.address = layout.address,
                .last_axis = static_cast<uint8_t>(layout.rank - 1),
                .element = kElements.at(layout.type),
                .origin = machine::remember_tensor_map_origin(call.stack())};
  std::ranges::copy(given_array(layout.extents, layout.rank), map.extents.begin());
  std::ranges::copy(given_array(layout.strides, layout.rank - 1), map.strides.begin());
  for (size_t axis = 0; const uint32_t step : given_array(layout.steps, layout.rank))
    set_field(map.steps.at(axis++), step);
  set_field(map.interleave, layout.interleave);
  set_field(map.swizzle, layout.swizzle);
  set_field(map.fills_with_nan, layout.fill);
  return map;
}

void give_map(Call& call, const TensorMap& map, char* to) {
  if (const auto objection = map.objection()) reject_map(call, *objection);
  std::memcpy(&given(to), &map, sizeof map);
}

}  // namespace

void add_tensor_map_calls(Calls& calls) {
  calls.add("cuTensorMapEncodeTiled", [](Call& call, char* to, unsigned type, uint32_t rank, uint64_t address,
                                         const uint64_t* extents, const uint64_t* strides,
                                         const uint32_t* box, const uint32_t* steps, unsigned interleave,
                                         unsigned swizzle, unsigned promotion, unsigned fill) {
    TensorMap map =
        map_of(call, {type, rank, address, extents, strides, steps, interleave, swizzle, promotion, fill});
    for (size_t axis = 0; const uint32_t size : given_array(box, rank)) set_field(map.box.at(axis++), size);
    give_map(call, map, to);
  });
  calls.add("cuTensorMapEncodeIm2col", [](Call& call, char* to, unsigned type, uint32_t rank,
                                          uint64_t address, const uint64_t* extents, const uint64_t* strides,
                                          const int* lower, const int* upper, uint32_t channels,
                                          uint32_t pixels, const uint32_t* steps, unsigned interleave,
                                          unsigned swizzle, unsigned promotion, unsigned fill) {
    TensorMap map =
        map_of(call, {type, rank, address, extents, strides, steps, interleave, swizzle, promotion, fill});
    map.is_im2col = 1;
    set_field(map.box[0], channels);
    set_field(map.box[1], pixels);
    for (const auto& [corner, numbers] :
         {std::pair(&map.lower_corner, lower), std::pair(&map.upper_corner, upper)}) {
      for (size_t axis = 0; const int number : given_array(numbers, std::max(rank, 2U) - 2)) {
        if (!std::in_range<int16_t>(number)) reject_map(call, "a corner of the pixel box is out of range");
        corner->at(axis++) = static_cast<int16_t>(number);
      }
    }
    give_map(call, map, to);
  });
  calls.add("cuTensorMapReplaceAddress", [](Call& call, char* bytes, uint64_t address) {
    require(address != 0);
    TensorMap map;
    std::memcpy(&map, &given(bytes), sizeof map);
    map.address = address;
    map.origin = machine::remember_tensor_map_origin(call.stack());
    give_map(call, map, bytes);
  });
}

}  // namespace warpcheck::driver
