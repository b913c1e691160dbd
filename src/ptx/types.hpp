// The vocabulary that the tree and the flat form of a module share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpcheck::ptx {

// clang-format off
enum class Type : uint8_t {
  pred,
  b8, b16, b32, b64, b128,
  u8, u16, u32, u64, u16x2,
  s8, s16, s32, s64, s16x2,
  f16, f16x2, bf16, bf16x2, tf32, f32, f64,
};
// clang-format on

enum class Space : uint8_t { generic, global, shared, constant, local, param };

enum class Linkage : uint8_t { internal, visible, weak, common, external };

// An address, or one byte of it, that goes into a variable's initial value once the symbol has been placed.
struct Relocation {
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t shift = 0;  // In bits. A packed initializer takes an address one byte at a time.
  std::string_view symbol;
  int64_t addend = 0;
  bool generic = false;
};

// Names are spelled as in PTX, with their dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);
std::string_view name_of(Type type);
std::string_view keyword_of(Space space);  // Empty for the generic space.

// In bytes; 0 for a predicate.
uint32_t size_of(Type type);

constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }

}  // namespace warpcheck::ptx
