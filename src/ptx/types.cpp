#include "ptx/types.hpp"

#include <algorithm>
#include <array>

namespace warpcheck::ptx {
namespace {

struct TypeFacts {
  std::string_view name;
  uint32_t size;
};

constexpr auto kTypes = std::to_array<TypeFacts>(
    {{".pred", 0}, {".b8", 1},     {".b16", 2},  {".b32", 4},   {".b64", 8},   {".b128", 16},
     {".u8", 1},   {".u16", 2},    {".u32", 4},  {".u64", 8},   {".u16x2", 4}, {".s8", 1},
     {".s16", 2},  {".s32", 4},    {".s64", 8},  {".s16x2", 4}, {".f16", 2},   {".f16x2", 4},
     {".bf16", 2}, {".bf16x2", 4}, {".tf32", 4}, {".f32", 4},   {".f64", 8}});
static_assert(kTypes.size() == static_cast<size_t>(Type::f64) + 1);

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &TypeFacts::name);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<Type>(found - kTypes.begin());
}

std::optional<Space> space_named(std::string_view name) {
  if (name == ".global") return Space::global;
  if (name == ".shared" || name == ".shared::cta" || name == ".shared::cluster") return Space::shared;
  if (name == ".const") return Space::constant;
  if (name == ".local") return Space::local;
  if (name == ".param" || name == ".param::entry" || name == ".param::func") return Space::param;
  return std::nullopt;
}

std::string_view name_of(Type type) { return kTypes.at(static_cast<size_t>(type)).name; }

std::string_view keyword_of(Space space) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", ".global", ".shared", ".const", ".local", ".param"});
  return kNames.at(static_cast<size_t>(space));
}

uint32_t size_of(Type type) { return kTypes.at(static_cast<size_t>(type)).size; }

}  // namespace warpcheck::ptx
