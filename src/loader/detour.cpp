#include "loader/detour.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <optional>

namespace warpcheck::loader {
namespace {

#ifdef __x86_64__
constexpr size_t kOverwritten = 13;

using Bytes = const uint8_t*;

template <class Displacement>
Bytes destination_of(Bytes displacement_at) {
  Displacement displacement;
  std::memcpy(&displacement, displacement_at, sizeof displacement);
  return displacement_at + sizeof displacement + displacement;
}

bool is_branch_marker(Bytes at) { return std::memcmp(at, "\xF3\x0F\x1E\xFA", 4) == 0; }

Bytes past_jumps(Bytes code) {
  const Bytes at = is_branch_marker(code) ? code + 4 : code;
  if (*at == 0xE9) return past_jumps(destination_of<int32_t>(at + 1));
  return *at == 0xEB ? past_jumps(destination_of<int8_t>(at + 1)) : code;
}

// The end of an instruction of the kinds that prologues have, if it does the same at any address.
std::optional<Bytes> end_of_movable(Bytes at) {
  if (is_branch_marker(at)) return at + 4;
  const uint8_t rex = (*at & 0xF0) == 0x40 ? *at++ : 0;
  const uint8_t opcode = *at++;
  if ((opcode & 0xF8) == 0x50 || opcode == 0xC3) return at;           // push, ret
  if (opcode == 0x6A) return at + 1;                                  // push of a constant
  if ((opcode & 0xF8) == 0xB8) return at + ((rex & 8) != 0 ? 8 : 4);  // mov of a constant
  const bool is_arithmetic = opcode < 0x40 && (opcode & 7) < 4;
  const bool has_two_operands =
      is_arithmetic || opcode == 0x63 || opcode == 0x85 || opcode == 0x89 || opcode == 0x8B || opcode == 0x8D;
  const size_t constant = opcode == 0x83 ? 1 : opcode == 0x81 || opcode == 0xC7 ? 4 : 0;
  if (!has_two_operands && constant == 0) return std::nullopt;
  const int mode = *at >> 6;
  int base = *at++ & 7;
  if (mode != 3 && base == 4) base = *at++ & 7;
  if (mode == 0 && base == 5) return std::nullopt;
  return at + (mode == 1 ? 1 : mode == 2 ? 4 : 0) + constant;
}

// jmp [rip]; the address
void append_jump(std::vector<uint8_t>& code, Bytes to) {
  code.insert(code.end(), {0xFF, 0x25, 0, 0, 0, 0});
  const auto* address = reinterpret_cast<Bytes>(&to);
  code.insert(code.end(), address, address + sizeof to);
}

// Appends a conditional jump that reaches any address, and moves past the original.
bool move_branch(Bytes& at, std::vector<uint8_t>& code) {
  constexpr uint8_t kFarJumpSize = 14;
  const bool is_short = (at[0] & 0xF0) == 0x70;
  if (!is_short && (at[0] != 0x0F || (at[1] & 0xF0) != 0x80)) return false;
  const auto opposite = static_cast<uint8_t>(0x70 | ((at[is_short ? 0 : 1] & 0x0F) ^ 1));
  code.insert(code.end(), {opposite, kFarJumpSize});
  append_jump(code, is_short ? destination_of<int8_t>(at + 1) : destination_of<int32_t>(at + 2));
  at += is_short ? 2 : 6;
  return true;
}

void* trampoline_to(Bytes function) {
  std::vector<uint8_t> code;
  Bytes at = function;
  while (at < function + kOverwritten) {
    if (move_branch(at, code)) continue;
    const std::optional<Bytes> end = end_of_movable(at);
    if (!end) return nullptr;
    code.insert(code.end(), at, *end);
    at = *end;
  }
  append_jump(code, at);
  void* page = mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return nullptr;
  std::memcpy(page, code.data(), code.size());
  return mprotect(page, code.size(), PROT_READ | PROT_EXEC) == 0 ? page : nullptr;
}
#endif

}  // namespace

void* original_of([[maybe_unused]] std::span<const uintptr_t> aliases) {
#ifdef __x86_64__
  if (aliases.empty()) return nullptr;
  const Bytes body = past_jumps(reinterpret_cast<Bytes>(aliases.front()));
  const bool is_overwritten = std::ranges::count(aliases, reinterpret_cast<uintptr_t>(body)) != 0;
  return is_overwritten ? trampoline_to(body) : const_cast<uint8_t*>(body);
#else
  return nullptr;
#endif
}

}  // namespace warpcheck::loader
