#include "debuginfo/device_info.hpp"

#include <dwarf.h>

#include <memory>

#include "debuginfo/entries.hpp"
#include "debuginfo/ptx_sections.hpp"
#include "ptx/error.hpp"

namespace warpcheck::debuginfo {
namespace {

// PTX registers have no numbers, so the characters of a register's name stand for one.
std::string register_named_by(uint64_t number) {
  std::string name;
  for (; number != 0; number >>= 8) name.insert(name.begin(), static_cast<char>(number));
  return name;
}

void add_variable(DeviceInfo& info, FunctionInfo& function, Dwarf_Die& entry,
                  const AssembledSections& sections) {
  Dwarf_Attribute location;
  if (dwarf_attr(&entry, DW_AT_location, &location) == nullptr) return;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  for (ptrdiff_t next = 0;
       (next = dwarf_getlocations(&location, next, &base, &begin, &end, &steps, &count)) > 0;) {
    if (count != 1) continue;
    if (steps->atom == DW_OP_regx)
      function.by_register.try_emplace(register_named_by(steps->number), variable_of(entry));
    if (steps->atom == DW_OP_addr && steps->number < sections.symbols.size())
      info.variables.try_emplace(std::string(sections.symbols[steps->number]), variable_of(entry));
  }
}

void add_scope(DeviceInfo& info, FunctionInfo& function, Dwarf_Die& scope,
               const AssembledSections& sections) {
  for_each_below(scope, [&](Dwarf_Die& entry) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
      add_variable(info, function, entry, sections);
    if (tag != DW_TAG_subprogram) return true;
    if (dwarf_hasattr(&entry, DW_AT_low_pc) == 0) return false;
    FunctionInfo& own = info.functions[std::string(symbol_of(entry))];
    own.parameters = parameters_of(entry);
    add_scope(info, own, entry, sections);
    return false;
  });
}

}  // namespace

DeviceInfo read_device_info(std::string_view module_text) try {
  AssembledSections sections = assemble_sections(module_text);
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> object(
      elf_memory(sections.image.data(), sections.image.size()), elf_end);
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
      dwarf_begin_elf(object.get(), DWARF_C_READ, nullptr), dwarf_end);
  DeviceInfo info;
  FunctionInfo outside_functions;
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;)
    add_scope(info, outside_functions, entry, sections);
  return info;
} catch (const ptx::Error&) {
  return {};
}

}  // namespace warpcheck::debuginfo
