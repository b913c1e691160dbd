#include "loader/inert_code.hpp"

#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <vector>

namespace warpcheck::loader {
namespace {

#ifdef __x86_64__
constexpr size_t kMostInstructions = 256;
constexpr int kStackPointer = 4;
constexpr int kFramePointer = 5;

using Code = const uint8_t*;

// An instruction's register-or-memory operand, which begins at its ModRM byte.
struct Operand {
  Code end;
  bool is_private;  // It is a register, or lies in the stack frame.
};

Operand operand_at(Code at, bool has_extended_base) {
  const int mode = *at >> 6;
  int base = *at++ & 7;
  if (mode == 3) return {at, true};
  bool has_index = false;
  if (base == kStackPointer) {
    has_index = (*at >> 3 & 7) != kStackPointer;
    base = *at++ & 7;
  }
  const bool has_no_base = mode == 0 && base == kFramePointer;
  const bool is_in_frame =
      !has_extended_base && !has_index && !has_no_base && (base == kStackPointer || base == kFramePointer);
  return {at + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0), is_in_frame};
}

template <class Displacement>
Code target_of(Code at) {
  Displacement displacement;
  std::memcpy(&displacement, at, sizeof displacement);
  return at + sizeof displacement + displacement;
}

// Where control can go after an instruction that stores nothing outside the stack. Nothing for any other.
std::optional<std::vector<Code>> successors_of(Code at) {
  using Successors = std::vector<Code>;
  if (at[0] == 0xF3 && at[1] == 0x0F && at[2] == 0x1E && at[3] == 0xFA) return Successors{at + 4};  // endbr64
  const uint8_t rex = (*at & 0xF0) == 0x40 ? *at++ : 0;
  const uint8_t opcode = *at++;
  if (opcode == 0xC3) return Successors{};  // ret
  if (opcode == 0x90 || opcode == 0xC9 || (opcode & 0xF0) == 0x50)
    return Successors{at};                                                        // nop, leave, push, pop
  if ((opcode & 0xF8) == 0xB8) return Successors{at + ((rex & 8) != 0 ? 8 : 4)};  // mov of a constant
  if (opcode == 0xE8) return Successors{at + 4, target_of<int32_t>(at)};          // call
  if (opcode == 0xE9) return Successors{target_of<int32_t>(at)};                  // jmp
  if (opcode == 0xEB) return Successors{target_of<int8_t>(at)};                   // jmp
  if ((opcode & 0xF0) == 0x70) return Successors{at + 1, target_of<int8_t>(at)};  // jcc

  const Operand operand = operand_at(at, (rex & 3) != 0);
  const bool is_arithmetic = opcode < 0x40 && (opcode & 7) < 4;
  const bool only_reads =
      (is_arithmetic && (opcode & 2) != 0) || opcode == 0x85 || opcode == 0x8B || opcode == 0x8D;
  if (only_reads) return Successors{operand.end};
  if (!operand.is_private) return std::nullopt;
  if (is_arithmetic || opcode == 0x89) return Successors{operand.end};
  if (opcode == 0x83) return Successors{operand.end + 1};
  if (opcode == 0x81 || opcode == 0xC7) return Successors{operand.end + 4};
  return std::nullopt;
}

// Optimised code may keep any pointer in the frame pointer's register, so a load into that is not followed.
bool loads_frame_pointer(Code at) {
  const uint8_t rex = (*at & 0xF0) == 0x40 ? *at++ : 0;
  if (rex != 0x48 || (at[0] != 0x89 && at[0] != 0x8B && at[0] != 0x8D)) return false;
  if (at[0] != 0x89) return (at[1] >> 3 & 7) == kFramePointer;
  return (at[1] & 0xC7) == (0xC0 | kFramePointer) && (at[1] >> 3 & 7) != kStackPointer;
}
#endif

}  // namespace

bool is_inert([[maybe_unused]] const void* function) {
#ifdef __x86_64__
  std::set<Code> seen;
  for (std::vector<Code> pending{static_cast<Code>(function)}; !pending.empty();) {
    const Code at = pending.back();
    pending.pop_back();
    if (!seen.insert(at).second) continue;
    const auto successors = successors_of(at);
    if (!successors || loads_frame_pointer(at) || seen.size() > kMostInstructions) return false;
    pending.insert(pending.end(), successors->begin(), successors->end());
  }
  return true;
#else
  return false;
#endif
}

}  // namespace warpcheck::loader
