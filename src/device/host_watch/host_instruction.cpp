#include "device/host_watch/host_instruction.hpp"

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <unwind.h>

#include <cstring>

#include "detect/race/exemptions.hpp"

namespace warpcheck::device {
namespace {

using detect::ByteRange;

constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kDirectionFlag = 0x400;
constexpr greg_t kFaultOnWrite = 2;
constexpr greg_t kFaultOnFetch = 16;

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

uint64_t value_of(ZydisRegister name, const ucontext_t& state, const ZydisDecodedInstruction& instruction) {
  constexpr std::array kByNumber{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                 REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  if (name == ZYDIS_REGISTER_RIP) return state.uc_mcontext.gregs[REG_RIP] + instruction.length;
  if (ZydisRegisterGetClass(name) != ZYDIS_REGCLASS_GPR64) return 0;
  return state.uc_mcontext.gregs[kByNumber.at(name - ZYDIS_REGISTER_RAX)];
}

// AVX-512's mask registers are saved after the floating-point state, unless they are all zero.
uint64_t mask_in(ZydisRegister name, const ucontext_t& state) {
  constexpr unsigned kMaskComponent = 5;
  constexpr size_t kSavedComponentsAt = 512;
  static const unsigned masks_at = [] {
    std::array<unsigned, 4> answer{};
    __cpuid_count(0xD, kMaskComponent, answer[0], answer[1], answer[2], answer[3]);
    return answer[1];
  }();
  const auto* saved = reinterpret_cast<const std::byte*>(state.uc_mcontext.fpregs);
  uint64_t components = 0;
  uint64_t mask = 0;
  std::memcpy(&components, saved + kSavedComponentsAt, sizeof components);
  if ((components >> kMaskComponent & 1) != 0)
    std::memcpy(&mask, saved + masks_at + (name - ZYDIS_REGISTER_K0) * sizeof mask, sizeof mask);
  return mask;
}

// Which of their elements these touch depends on a vector's contents.
bool picks_elements(const ZydisDecodedInstruction& instruction) {
  const ZydisInstructionCategory category = instruction.meta.category;
  return category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND ||
         std::strstr(ZydisMnemonicGetString(instruction.mnemonic), "maskmov") != nullptr;
}

// The C library's string functions load whole vectors, and so read around the bytes that they were given.
// Only the first byte of their first load is certain to be the program's. This is
// Exemption::host_string_scan.
std::optional<ByteRange> part_meant_by_scan(const void* code, const ZydisDecodedOperandMem& memory,
                                            ByteRange bytes) {
  constexpr ptrdiff_t kLengthOfFirstSteps = 48;
  static const void* const copier = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memmove");
  const auto object_of = [](const void* address) {
    Dl_info information{};
    dladdr(address, &information);
    return information.dli_fbase;
  };
  static thread_local std::pair<const void*, const void*>
      latest;  // An instruction, and its scanning function.
  if (latest.first != code) {
    const void* function = _Unwind_FindEnclosingFunction(static_cast<char*>(const_cast<void*>(code)) + 1);
    latest = {code, function != copier && object_of(code) == object_of(copier) ? function : nullptr};
  }
  if (latest.second == nullptr) return std::nullopt;
  const bool is_first =
      static_cast<const char*>(code) - static_cast<const char*>(latest.second) < kLengthOfFirstSteps &&
      (memory.base == ZYDIS_REGISTER_RDI || memory.base == ZYDIS_REGISTER_RSI) && memory.disp.value == 0 &&
      memory.index == ZYDIS_REGISTER_NONE;
  return ByteRange{bytes.begin, bytes.begin + (is_first ? 1 : 0)};
}

std::vector<ByteRange> parts_meant(const Decoded& decoded, const ZydisDecodedOperand& operand,
                                   ByteRange bytes, const ucontext_t& state) {
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_CLFLUSH || instruction.mnemonic == ZYDIS_MNEMONIC_CLFLUSHOPT ||
      instruction.mnemonic == ZYDIS_MNEMONIC_CLWB)
    return {};
  const ZydisRegister mask_name = instruction.avx.mask.reg;
  if (mask_name > ZYDIS_REGISTER_K0 && mask_name <= ZYDIS_REGISTER_K7 &&
      instruction.avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID) {
    std::vector<ByteRange> parts;
    const uint64_t mask = mask_in(mask_name, state);
    const uint64_t size = operand.element_size / 8;
    for (uint64_t element = 0; element < operand.element_count; ++element) {
      if ((mask >> element & 1) == 0) continue;
      const uint64_t begin = bytes.begin + element * size;
      if (parts.empty() || parts.back().end != begin) parts.push_back({begin, begin});
      parts.back().end += size;
    }
    return parts;
  }
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0 && operand.size >= 128) {
    const auto* code = reinterpret_cast<const void*>(state.uc_mcontext.gregs[REG_RIP]);
    if (const auto part = part_meant_by_scan(code, operand.mem, bytes)) return {*part};
  }
  return {bytes};
}

HostInstruction::Repeats repeats_of(const ZydisDecodedInstruction& instruction, const ucontext_t& state) {
  using Repeats = HostInstruction::Repeats;
  constexpr uint8_t kMovs = 0xA4;
  constexpr uint8_t kStos = 0xAA;
  const greg_t* registers = state.uc_mcontext.gregs;
  if ((instruction.attributes & ZYDIS_ATTRIB_HAS_REP) == 0 || (registers[REG_EFL] & kDirectionFlag) != 0 ||
      instruction.meta.category != ZYDIS_CATEGORY_STRINGOP)
    return Repeats::no;
  const auto lead = static_cast<uint64_t>(registers[REG_RDI] - registers[REG_RSI]);
  const bool overtakes_source =
      lead / (instruction.operand_width / 8) < static_cast<uint64_t>(registers[REG_RCX]);
  if ((instruction.opcode & ~1) == kMovs && !overtakes_source) return Repeats::copy;
  return (instruction.opcode & ~1) == kStos ? Repeats::fill : Repeats::no;
}

void add_operand(HostInstruction& result, const Decoded& decoded, const ZydisDecodedOperand& operand,
                 const ucontext_t& state) {
  const ZydisDecodedOperandMem& memory = operand.mem;
  const uint64_t address = value_of(memory.base, state, decoded.instruction) + memory.disp.value +
                           value_of(memory.index, state, decoded.instruction) * memory.scale;
  const uint64_t count =
      result.repeats != HostInstruction::Repeats::no ? state.uc_mcontext.gregs[REG_RCX] : 1;
  const ByteRange bytes{address, address + operand.size / 8 * count};
  result.element_size = operand.size / 8;
  result.operands.push_back(bytes);
  for (const ByteRange part : parts_meant(decoded, operand, bytes, state)) {
    if (part.empty()) continue;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) result.accesses.push_back({part, true});
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) result.accesses.push_back({part, false});
  }
}

}  // namespace

bool faulted_on_fetch(const ucontext_t& state) {
  return (state.uc_mcontext.gregs[REG_ERR] & kFaultOnFetch) != 0;
}
bool faulted_on_write(const ucontext_t& state) {
  return (state.uc_mcontext.gregs[REG_ERR] & kFaultOnWrite) != 0;
}

HostInstruction decode_faulting(const ucontext_t& state, uint64_t fault_address) {
  HostInstruction result{.address = reinterpret_cast<const void*>(state.uc_mcontext.gregs[REG_RIP])};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Decoded decoded;
  if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, result.address, ZYDIS_MAX_INSTRUCTION_LENGTH,
                                          &decoded.instruction, decoded.operands.data())) &&
      !picks_elements(decoded.instruction)) {
    result.length = decoded.instruction.length;
    result.repeats = repeats_of(decoded.instruction, state);
    for (const ZydisDecodedOperand& operand :
         std::span(decoded.operands).first(decoded.instruction.operand_count)) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM)
        add_operand(result, decoded, operand, state);
    }
  }
  if (std::ranges::any_of(result.operands, [&](ByteRange bytes) { return bytes.contains(fault_address); }))
    return result;
  // Of any other instruction, such as a gather, only the byte that trapped is known.
  const ByteRange byte{fault_address, fault_address + 1};
  result.repeats = HostInstruction::Repeats::no;
  result.operands = {byte};
  result.accesses = {{byte, faulted_on_write(state)}};
  return result;
}

// The sanitizers have seen the program's own call, and must not judge its bytes again.
[[gnu::no_sanitize("address", "thread", "undefined")]] void carry_out_repeats(
    const HostInstruction& instruction, ucontext_t& state) {
  greg_t* registers = state.uc_mcontext.gregs;
  uint64_t size = registers[REG_RCX] * instruction.element_size;
  if (instruction.repeats == HostInstruction::Repeats::copy) {
    asm volatile("rep movsb" : "+D"(registers[REG_RDI]), "+S"(registers[REG_RSI]), "+c"(size) : : "memory");
  } else {
    auto* target = reinterpret_cast<volatile uint8_t*>(registers[REG_RDI]);
    for (uint64_t at = 0; at < size; ++at)
      target[at] = registers[REG_RAX] >> 8 * (at & (instruction.element_size - 1));
    registers[REG_RDI] += static_cast<greg_t>(size);
  }
  registers[REG_RCX] = 0;
  registers[REG_RIP] += instruction.length;
}

void set_stepping(ucontext_t& state, bool is_on) {
  greg_t& flags = state.uc_mcontext.gregs[REG_EFL];
  flags = is_on ? flags | kTrapFlag : flags & ~kTrapFlag;
}

}  // namespace warpcheck::device
#endif
