#include "detect/value_text.hpp"

#include <bit>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using debuginfo::Encoding;

constexpr size_t kMostMembersShown = 12;

std::string text_of_pointer(uint64_t address, uint32_t element_size, const machine::Memory& memory) {
  if (address == 0) return "nullptr";
  const machine::Allocation* allocation = memory.find(address);
  if (allocation == nullptr || !allocation->region.contains(address, 0)) return fmt::format("{:#x}", address);
  const machine::Piece* piece = allocation->region.is_pool ? allocation->piece_near(address) : nullptr;
  const bool is_piece = piece != nullptr && piece->contains(address, 1);
  if (allocation->is_freed || (is_piece && piece->is_freed)) return "<freed>";
  const machine::Region& region = is_piece ? *piece : allocation->region;
  const uint64_t rest = region.address + region.size - address;
  return '<' +
         (element_size != 0 ? report::counted(rest / element_size, "element")
                            : report::counted(rest, "byte")) +
         '>';
}

std::string text_of_struct(const debuginfo::Variable& whole, std::span<const std::byte> bytes,
                           const machine::Memory& memory) {
  std::vector<std::string> parts;
  for (const debuginfo::Variable& member : whole.members) {
    if (member.offset >= bytes.size()) continue;
    if (parts.size() == kMostMembersShown) {
      parts.emplace_back("...");
      break;
    }
    parts.push_back(member.name + " = " + text_of_value(member, bytes.subspan(member.offset), memory));
  }
  return fmt::format("{{{}}}", parts.empty() ? "..." : fmt::to_string(fmt::join(parts, ", ")));
}

}  // namespace

std::string text_of_value(const debuginfo::Variable& variable, std::span<const std::byte> bytes,
                          const machine::Memory& memory) {
  uint64_t bits = 0;
  if (variable.encoding == Encoding::opaque || variable.size == 0 ||
      variable.size > std::min(sizeof bits, bytes.size()))
    return text_of_struct(variable, bytes, memory);
  std::memcpy(&bits, bytes.data(), variable.size);
  const uint32_t spare_bits = 64 - 8 * variable.size;
  switch (variable.encoding) {
    case Encoding::pointer:
      return text_of_pointer(bits, variable.element_size, memory);
    case Encoding::boolean:
      return bits != 0 ? "true" : "false";
    case Encoding::signed_integer:
      return std::to_string(static_cast<int64_t>(bits << spare_bits) >> spare_bits);
    case Encoding::floating:
      if (variable.size == sizeof(double)) return fmt::to_string(std::bit_cast<double>(bits));
      if (variable.size == sizeof(float))
        return fmt::to_string(std::bit_cast<float>(static_cast<uint32_t>(bits)));
      return fmt::format("{:#x}", bits);
    default:
      return std::to_string(bits);
  }
}

}  // namespace warpcheck::detect
