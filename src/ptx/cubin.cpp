#include "ptx/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "ptx/error.hpp"

namespace warpcheck::ptx {
namespace {

// The section .nv.info is a list of these. In one format `value` is the size of some data that follows.
struct InfoEntry {
  static constexpr uint8_t kFormatWithData = 4;
  static constexpr uint8_t kRegisterCount = 0x2F;

  uint8_t format;
  uint8_t attribute;
  uint16_t value;
};

struct RegisterCount {
  uint32_t symbol;
  uint32_t registers;
};

std::string_view part_of_cubin(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw Error("damaged cubin: a size reaches past its end");
  return bytes.substr(offset, size);
}

template <class Record>
Record record_at(std::string_view bytes, uint64_t offset) {
  Record record;
  part_of_cubin(bytes, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

std::string_view string_at(std::string_view strings, uint64_t offset) {
  const std::string_view rest = part_of_cubin(strings, offset, strings.size() - offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

// A cubin ends with one of its two tables.
std::string_view cubin_at(const void* start) {
  Elf64_Ehdr header;
  std::memcpy(&header, start, sizeof header);
  return {static_cast<const char*>(start), std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                                                    header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))};
}

std::unordered_map<std::string, uint32_t> register_counts_in(std::string_view cubin) {
  if (!cubin.starts_with(ELFMAG)) throw Error("damaged cubin: wrong magic number");
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  const std::string_view table = part_of_cubin(cubin, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto section = [&](uint64_t index) {
    return record_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](uint64_t index) {
    return part_of_cubin(cubin, section(index).sh_offset, section(index).sh_size);
  };
  std::string_view info;
  std::string_view symbols;
  std::string_view names;
  for (uint32_t index = 0; index < header.e_shnum; ++index) {
    if (string_at(contents(header.e_shstrndx), section(index).sh_name) == ".nv.info") info = contents(index);
    if (section(index).sh_type != SHT_SYMTAB) continue;
    symbols = contents(index);
    names = contents(section(index).sh_link);
  }
  std::unordered_map<std::string, uint32_t> counts;
  for (uint64_t at = 0; at < info.size();) {
    const auto entry = record_at<InfoEntry>(info, at);
    at += sizeof entry;
    if (entry.format != InfoEntry::kFormatWithData) continue;
    if (entry.attribute == InfoEntry::kRegisterCount) {
      const auto count = record_at<RegisterCount>(info, at);
      const auto symbol = record_at<Elf64_Sym>(symbols, count.symbol * sizeof(Elf64_Sym));
      counts.emplace(string_at(names, symbol.st_name), count.registers);
    }
    at += entry.value;
  }
  return counts;
}

}  // namespace warpcheck::ptx
