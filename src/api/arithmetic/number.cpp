#include "api/arithmetic/number.hpp"

#include <array>
#include <complex>

#include "machine/isa/float_formats.hpp"

namespace warpcheck::math {
namespace {

namespace isa = machine::isa;

struct TypeFacts {
  const char* name = nullptr;
  uint32_t size = 0;
  Type real{};
};

constexpr auto kTypeFacts = [] {
  std::array<TypeFacts, 32> facts{};
  facts[CUDA_R_16F] = {"CUDA_R_16F", 2, CUDA_R_16F};
  facts[CUDA_C_16F] = {"CUDA_C_16F", 4, CUDA_R_16F};
  facts[CUDA_R_16BF] = {"CUDA_R_16BF", 2, CUDA_R_16BF};
  facts[CUDA_C_16BF] = {"CUDA_C_16BF", 4, CUDA_R_16BF};
  facts[CUDA_R_32F] = {"CUDA_R_32F", 4, CUDA_R_32F};
  facts[CUDA_C_32F] = {"CUDA_C_32F", 8, CUDA_R_32F};
  facts[CUDA_R_64F] = {"CUDA_R_64F", 8, CUDA_R_64F};
  facts[CUDA_C_64F] = {"CUDA_C_64F", 16, CUDA_R_64F};
  facts[CUDA_R_8I] = {"CUDA_R_8I", 1, CUDA_R_8I};
  facts[CUDA_C_8I] = {"CUDA_C_8I", 2, CUDA_R_8I};
  facts[CUDA_R_8U] = {"CUDA_R_8U", 1, CUDA_R_8U};
  facts[CUDA_R_32I] = {"CUDA_R_32I", 4, CUDA_R_32I};
  facts[CUDA_R_64I] = {"CUDA_R_64I", 8, CUDA_R_64I};
  facts[CUDA_R_8F_E4M3] = {"CUDA_R_8F_E4M3", 1, CUDA_R_8F_E4M3};
  facts[CUDA_R_8F_E5M2] = {"CUDA_R_8F_E5M2", 1, CUDA_R_8F_E5M2};
  return facts;
}();

TypeFacts facts_of(Type type) {
  const auto index = static_cast<uint32_t>(type);
  return index < kTypeFacts.size() && kTypeFacts[index].size != 0 ? kTypeFacts[index]
                                                                  : TypeFacts{.real = type};
}

int64_t nearest_integer(double value, double least, double most) {
  return std::isnan(value) ? 0 : std::llrint(std::clamp(value, least, most));
}

}  // namespace

Number operator/(Number a, Number b) {
  if (b.im == 0) return {a.re / b.re, a.im == 0 ? 0 : a.im / b.re, joined(a.origin, b.origin)};
  const std::complex quotient = std::complex(a.re, a.im) / std::complex(b.re, b.im);
  return {quotient.real(), quotient.imag(), joined(a.origin, b.origin)};
}

uint32_t size_of(Type type) { return facts_of(type).size; }
bool is_complex(Type type) { return facts_of(type).real != type; }
Type real_type(Type type) { return facts_of(type).real; }

std::string name_of(Type type) {
  return size_of(type) != 0 ? facts_of(type).name : "type " + std::to_string(static_cast<int>(type));
}

Number load_rare(Type type, const std::byte* from) {
  switch (type) {
    case CUDA_R_16F:
      return {isa::decode(isa::kF16, load_as<uint16_t>(from))};
    case CUDA_R_16BF:
      return {std::bit_cast<float>(uint32_t{load_as<uint16_t>(from)} << 16)};
    case CUDA_R_8F_E4M3:
      return {isa::decode(isa::kE4m3, load_as<uint8_t>(from))};
    case CUDA_R_8F_E5M2:
      return {isa::decode(isa::kE5m2, load_as<uint8_t>(from))};
    case CUDA_R_8I:
      return {static_cast<double>(load_as<int8_t>(from))};
    case CUDA_R_8U:
      return {static_cast<double>(load_as<uint8_t>(from))};
    case CUDA_R_32I:
      return {static_cast<double>(load_as<int32_t>(from))};
    case CUDA_R_64I:
      return {static_cast<double>(load_as<int64_t>(from))};
    default:
      return {load(real_type(type), from).re, load(real_type(type), from + size_of(type) / 2).re};
  }
}

void store_rare(Type type, std::byte* to, Number value) {
  constexpr auto kNearest = isa::Rounding::nearest_even;
  constexpr double kLargestInteger = 0x1p62;
  switch (type) {
    case CUDA_R_16F:
      return store_as<uint16_t>(to, isa::encode(isa::kF16, value.re));
    case CUDA_R_16BF:
      return store_as<uint16_t>(to, isa::encode(isa::kBf16, value.re));
    case CUDA_R_8F_E4M3:
      return store_as<uint8_t>(to, isa::encode(isa::kE4m3, value.re, kNearest, true));
    case CUDA_R_8F_E5M2:
      return store_as<uint8_t>(to, isa::encode(isa::kE5m2, value.re, kNearest, true));
    case CUDA_R_8I:
      return store_as<int8_t>(to, nearest_integer(value.re, INT8_MIN, INT8_MAX));
    case CUDA_R_8U:
      return store_as<uint8_t>(to, nearest_integer(value.re, 0, UINT8_MAX));
    case CUDA_R_32I:
      return store_as<int32_t>(to, nearest_integer(value.re, -kLargestInteger, kLargestInteger));
    case CUDA_R_64I:
      return store_as(to, nearest_integer(value.re, -kLargestInteger, kLargestInteger));
    default:
      store(real_type(type), to, {value.re});
      store(real_type(type), to + size_of(type) / 2, {value.im});
  }
}

}  // namespace warpcheck::math
