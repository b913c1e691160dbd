#include "loader/code_index.hpp"

#include <dwarf.h>

namespace warpcheck::loader {
namespace {

template <class Ranges>
auto* value_at(Ranges& ranges, Dwarf_Addr address) {
  const auto next = ranges.upper_bound(address);
  auto* range = next != ranges.begin() ? &std::prev(next)->second : nullptr;
  return range != nullptr && address < range->first ? &range->second : nullptr;
}

bool step_into_scope_at(Dwarf_Die& scope, Dwarf_Addr address) {
  Dwarf_Die child;
  for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) <= 0) continue;
    scope = child;
    return true;
  }
  return false;
}

}  // namespace

const char* CodeIndex::symbol_at(Dwfl_Module* module, Dwarf_Addr address) {
  const auto [entry, is_new] = symbols_.try_emplace(module);
  // Global symbols come last in a table, and so win over local aliases.
  for (int index = 0, count = is_new ? dwfl_module_getsymtab(module) : 0; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* name = dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
      entry->second[start] = {start + symbol.st_size, name};
  }
  const char* const* found = value_at(entry->second, address);
  return found != nullptr ? *found : nullptr;
}

std::vector<Dwarf_Die> CodeIndex::inlined_at(Dwarf_Die* unit, Dwarf_Addr address) {
  const auto add_function = [](Dwarf_Die* function, void* ranges) -> int {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
      (*static_cast<Ranges<Dwarf_Die>*>(ranges))[start] = {end, *function};
    return DWARF_CB_OK;
  };
  const auto [entry, is_new] = functions_.try_emplace(unit);
  if (is_new) dwarf_getfuncs(unit, add_function, &entry->second, 0);
  const Dwarf_Die* function = value_at(entry->second, address);
  if (function == nullptr) return {};
  std::vector<Dwarf_Die> calls;
  for (Dwarf_Die scope = *function; step_into_scope_at(scope, address);) {
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.insert(calls.begin(), scope);
  }
  return calls;
}

}  // namespace warpcheck::loader
