#include "loader/function_starts.hpp"

#include <dwarf.h>
#include <link.h>

#include <array>
#include <cstring>

namespace warpcheck::loader {
namespace {

// The start of the section .eh_frame_hdr, in the only encoding that linkers use.
struct UnwindHeader {
  static constexpr std::array<uint8_t, 4> kUsualForm{1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                                     DW_EH_PE_datarel | DW_EH_PE_sdata4};

  std::array<uint8_t, 4> form;
  int32_t frames;
  uint32_t count;
};

std::span<const ElfW(Phdr)> segments_of(const LoadedObject& object) {
  std::pair<uintptr_t, std::span<const ElfW(Phdr)>> search{object.base, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* opaque) {
        auto& [base, found] = *static_cast<decltype(search)*>(opaque);
        if (info->dlpi_addr == base) found = {info->dlpi_phdr, info->dlpi_phnum};
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.second;
}

}  // namespace

FunctionStarts::FunctionStarts(const LoadedObject& object) {
  for (const ElfW(Phdr) & segment : segments_of(object)) {
    const uintptr_t start = object.base + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0)
      segments_.emplace_back(reinterpret_cast<const char*>(start), segment.p_filesz);
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_memsz < sizeof(UnwindHeader)) continue;
    const auto* header = reinterpret_cast<const UnwindHeader*>(start);
    if (header->form != UnwindHeader::kUsualForm) continue;
    origin_ = start;
    table_ = {reinterpret_cast<const Entry*>(header + 1), header->count};
  }
}

std::string_view FunctionStarts::bytes_from(uintptr_t address) const {
  for (const std::string_view segment : segments_) {
    const uintptr_t offset = address - reinterpret_cast<uintptr_t>(segment.data());
    if (offset < segment.size()) return segment.substr(offset);
  }
  return {};
}

std::string_view FunctionStarts::code_of(size_t index) const {
  if (index + 1 >= size()) return {};
  return bytes_from((*this)[index]).substr(0, (*this)[index + 1] - (*this)[index]);
}

uintptr_t target_of(std::string_view instruction) {
  int32_t displacement = 0;
  std::memcpy(&displacement, instruction.data() + instruction.size() - sizeof displacement,
              sizeof displacement);
  return reinterpret_cast<uintptr_t>(instruction.data() + instruction.size()) + displacement;
}

std::optional<std::string> name_mentioned_in(std::string_view code, std::string_view prefix,
                                             const FunctionStarts& starts) {
  constexpr size_t kLeaSize = 7;
  constexpr size_t kLongestName = 100;
  for (size_t at = 0; at + kLeaSize <= code.size(); ++at) {
    const bool is_relative_lea =
        (code[at] & 0xFB) == 0x48 && code[at + 1] == '\x8D' && (code[at + 2] & 0xC7) == 5;
    if (!is_relative_lea) continue;
    const std::string_view text =
        starts.bytes_from(target_of(code.substr(at, kLeaSize))).substr(0, kLongestName);
    if (text.starts_with(prefix)) return std::string(text.substr(0, text.find('\0')));
  }
  return std::nullopt;
}

}  // namespace warpcheck::loader
