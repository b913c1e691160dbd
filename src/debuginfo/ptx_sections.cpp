#include "debuginfo/ptx_sections.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "ptx/tree/directive_parser.hpp"

namespace warpcheck::debuginfo {
namespace {

namespace tree = ptx::tree;

// The first section holds the names of all.
constexpr auto kSectionNames = std::to_array<std::string_view>(
    {".shstrtab", ".debug_info", ".debug_abbrev", ".debug_loc", ".debug_str"});
using Contents = std::array<std::string, kSectionNames.size()>;

template <class Header>
void append(std::string& image, const Header& header) {
  image.append(reinterpret_cast<const char*>(&header), sizeof header);
}

std::string image_of(Contents contents) {
  std::array<Elf64_Shdr, kSectionNames.size() + 1> sections{};
  contents[0] = {'\0'};
  for (size_t index = 0; index < contents.size(); ++index) {
    sections[index + 1].sh_name = contents[0].size();
    contents[0].append(kSectionNames[index]).push_back('\0');
  }
  uint64_t offset = sizeof(Elf64_Ehdr) + sizeof sections;
  for (size_t index = 0; index < contents.size(); ++index) {
    Elf64_Shdr& section = sections[index + 1];
    section.sh_type = index == 0 ? SHT_STRTAB : SHT_PROGBITS;
    section.sh_offset = offset;
    offset += section.sh_size = contents[index].size();
  }
  std::string image;
  append(image,
         Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    .e_type = ET_EXEC,
                    .e_version = EV_CURRENT,
                    .e_shoff = sizeof(Elf64_Ehdr),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = kSectionNames.size() + 1,
                    .e_shstrndx = 1});
  append(image, sections);
  for (const std::string& bytes : contents) image += bytes;
  return image;
}

class Assembler {
 public:
  void add(size_t section, const tree::SectionEntry& entry) {
    std::string& bytes = contents_.at(section);
    if (const auto* label = std::get_if<tree::Label>(&entry)) {
      values_[label->name] = bytes.size();
      return;
    }
    const auto& data = std::get<tree::Data>(entry);
    const size_t size = std::min<size_t>(ptx::size_of(data.type), sizeof(uint64_t));
    for (const tree::Datum& datum : data.values) {
      if (!datum.label.empty()) references_.push_back({section, bytes.size(), size, datum});
      bytes.append(reinterpret_cast<const char*>(&datum.addend.bits), size);
    }
  }

  AssembledSections finish() && {
    for (const auto& [section, offset, size, datum] : references_) {
      const uint64_t value = value_of(datum.label) - value_of(datum.base) + datum.addend.bits;
      std::memcpy(&contents_.at(section)[offset], &value, size);
    }
    return {image_of(std::move(contents_)), std::move(symbols_)};
  }

 private:
  struct Reference {
    size_t section;
    size_t offset;
    size_t size;
    tree::Datum datum;
  };

  // A section's own name stands for its start.
  uint64_t value_of(std::string_view name) {
    if (name.empty() || name.starts_with('.')) return 0;
    const auto [entry, is_new] = values_.try_emplace(name, symbols_.size());
    if (is_new) symbols_.push_back(name);
    return entry->second;
  }

  Contents contents_;
  std::vector<Reference> references_;
  std::map<std::string_view, uint64_t> values_;
  std::vector<std::string_view> symbols_{1};
};

}  // namespace

AssembledSections assemble_sections(std::string_view module_text) {
  Assembler assembler;
  tree::for_each_directive(module_text, [&](const tree::Directive& directive) {
    const auto* section = std::get_if<tree::Section>(&directive);
    if (section == nullptr) return;
    const size_t index = std::ranges::find(kSectionNames, section->name) - kSectionNames.begin();
    if (index == kSectionNames.size()) return;
    tree::for_each_entry(module_text, *section,
                         [&](const tree::SectionEntry& entry) { assembler.add(index, entry); });
  });
  return std::move(assembler).finish();
}

}  // namespace warpcheck::debuginfo
