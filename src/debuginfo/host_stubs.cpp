#include "debuginfo/host_stubs.hpp"

#include <dlfcn.h>
#include <dwarf.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <set>

#include "debuginfo/entries.hpp"

namespace warpcheck::debuginfo {
namespace {

// The file stays mapped, and its descriptor is closed so that the program never sees it.
Dwarf* information_in(const std::string& path) {
  static auto& by_path = *new std::map<std::string, Dwarf*>;
  const auto [entry, is_new] = by_path.try_emplace(path);
  if (!is_new) return entry->second;
  elf_version(EV_CURRENT);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (Elf* object = elf_begin(file, ELF_C_READ_MMAP_PRIVATE, nullptr))
    entry->second = dwarf_begin_elf(object, DWARF_C_READ, nullptr);
  close(file);
  return entry->second;
}

bool find_unit(void* address, Dwarf_Die& unit) {
  Dl_info information{};
  link_map* object = nullptr;
  if (dladdr1(address, &information, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return false;
  Dwarf* dwarf = information_in(*object->l_name != '\0' ? object->l_name : "/proc/self/exe");
  return dwarf != nullptr &&
         dwarf_addrdie(dwarf, reinterpret_cast<Dwarf_Addr>(address) - 1 - object->l_addr, &unit) != nullptr;
}

}  // namespace

std::vector<Variable> parameters_of_stub(std::string_view kernel_symbol,
                                         std::span<void* const> launch_stack) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::string stub = "__device_stub_" + std::string(kernel_symbol);
  std::vector<Variable> parameters;
  std::set<const void*> searched;
  for (void* address : launch_stack) {
    Dwarf_Die unit;
    if (!parameters.empty() || !find_unit(address, unit) || !searched.insert(unit.addr).second) continue;
    for_each_below(unit, [&](Dwarf_Die& entry) {
      if (parameters.empty() && dwarf_tag(&entry) == DW_TAG_subprogram && text_of(entry, DW_AT_name) == stub)
        parameters = parameters_of(entry, true);
      return false;
    });
  }
  for (Variable& parameter : parameters) parameter.name.clear();
  return parameters;
}

}  // namespace warpcheck::debuginfo
