#include "device/device_code.hpp"

#include <ar.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "ptx/cubin.hpp"
#include "ptx/error.hpp"
#include "ptx/fatbin.hpp"

namespace warpcheck::device {
namespace {

// As nvcc's fatbinary_section.h declares it.
struct FatbinWrapper {
  static constexpr uint32_t kLinked = 2;

  uint32_t magic;
  uint32_t version;
  const void* fatbin;
  const void* const* linked;  // Ends with null. The fat binary of a device link has no PTX, but these do.
};

constexpr std::string_view kWrapperStart = "\xB1\x43\x62\x46";
// The magic number, the version and the size of the header.
constexpr std::string_view kFatbinStart{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

// The comments that divide the text of linked code. The rest of such a line has a unit's options, or a name.
constexpr std::string_view kUnitLead = "// warpcheck unit:";
constexpr std::string_view kNameLead = "// warpcheck has no PTX for ";

// The image may be a shorter text than the magic number.
bool begins_with(const void* image, std::string_view magic) {
  const auto* characters = static_cast<const char*>(image);
  return std::string_view(characters, strnlen(characters, 4)) == magic.substr(0, 4);
}

Elf64_Ehdr elf_header_of(std::string_view image) {
  Elf64_Ehdr header{};
  image.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

DeviceCode code_in_cubin(std::string_view cubin) {
  DeviceCode code{.registers = ptx::register_counts_in(cubin)};
  for (const auto& [name, count] : code.registers) code.names_without_ptx.push_back(name);
  return code;
}

DeviceCode code_in_fatbin(std::span<const std::byte> fatbin, int arch) {
  const std::vector<ptx::Image> images = ptx::images_in(fatbin);
  const ptx::Image* text = ptx::best_ptx(images, arch);
  if (text == nullptr) {
    const auto cubin = std::ranges::find(images, ptx::Image::Format::machine_code, &ptx::Image::format);
    if (cubin != images.end()) return code_in_cubin(ptx::bytes_of(*cubin));
    if (!images.empty()) throw ptx::Error("the fat binary has neither PTX nor machine code");
    return {};
  }
  DeviceCode code{.units = {{ptx::text_of(*text), std::string(text->options)}}};
  if (const ptx::Image* cubin = ptx::best_machine_code(images, arch))
    code.registers = ptx::register_counts_in(ptx::bytes_of(*cubin));
  return code;
}

// Host objects, and archives of them, hold their fat binaries whole.
DeviceCode code_in_fatbins_within(std::string_view bytes, int arch) {
  DeviceCode code;
  for (size_t at = bytes.find(kFatbinStart); at != std::string_view::npos;
       at = bytes.find(kFatbinStart, at)) {
    code.add(code_in_fatbin(std::as_bytes(std::span(bytes.substr(at))), arch));
    at += ptx::fatbin_at(&bytes[at]).size();
  }
  return code;
}

// Takes the rest of the first line, if the text begins with this lead.
std::string_view take_line(std::string_view& text, std::string_view lead) {
  if (!text.starts_with(lead)) return {};
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(lead.size());
}

DeviceCode code_in_text(std::string_view text) {
  DeviceCode code;
  while (text.starts_with(kNameLead)) code.names_without_ptx.emplace_back(take_line(text, kNameLead));
  while (!text.empty()) {
    const std::string_view options = take_line(text, kUnitLead);
    const std::string_view unit = text.substr(0, text.find(kUnitLead));
    if (unit.find(".version") != std::string_view::npos)
      code.units.push_back({std::string(unit), std::string(options)});
    text.remove_prefix(unit.size());
  }
  return code;
}

}  // namespace

void DeviceCode::add(DeviceCode more) {
  std::ranges::move(more.units, std::back_inserter(units));
  std::ranges::move(more.names_without_ptx, std::back_inserter(names_without_ptx));
  registers.merge(more.registers);
}

std::vector<const void*> fatbins_behind(const void* start) {
  if (!begins_with(start, kWrapperStart)) return {start};
  const auto& wrapper = *static_cast<const FatbinWrapper*>(start);
  if (wrapper.version != FatbinWrapper::kLinked || wrapper.linked == nullptr) return {wrapper.fatbin};
  std::vector<const void*> fatbins;
  for (const void* const* part = wrapper.linked; *part != nullptr; ++part) fatbins.push_back(*part);
  return fatbins;
}

DeviceCode code_in(std::string_view image, int arch) {
  const bool is_elf = image.starts_with(ELFMAG);
  if (is_elf && elf_header_of(image).e_machine == EM_CUDA) return code_in_cubin(image);
  if (is_elf || image.starts_with(ARMAG) || image.starts_with(kFatbinStart))
    return code_in_fatbins_within(image, arch);
  return code_in_text(image.substr(0, image.find('\0')));
}

DeviceCode code_at(const void* image, int arch) {
  const auto* characters = static_cast<const char*>(image);
  if (begins_with(image, ELFMAG)) return code_in(ptx::cubin_at(image), arch);
  if (!begins_with(image, kWrapperStart) && !begins_with(image, kFatbinStart))
    return code_in_text(characters);
  DeviceCode code;
  for (const void* fatbin : fatbins_behind(image)) code.add(code_in_fatbin(ptx::fatbin_at(fatbin), arch));
  return code;
}

std::string text_of(const DeviceCode& code) {
  std::string text;
  for (const std::string& name : code.names_without_ptx) text.append(kNameLead).append(name) += '\n';
  for (const auto& [unit, options] : code.units)
    text.append(kUnitLead).append(options.c_str()).append("\n").append(unit) += '\n';
  return text;
}

}  // namespace warpcheck::device
