// Finds the symbol and the functions at an address. libdw's own look-ups read a whole table each time, which
// would make a program with a fault in each of many functions take quadratic time.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <unordered_map>
#include <vector>

namespace warpcheck::loader {

class CodeIndex {
 public:
  // Null where the module has none.
  const char* symbol_at(Dwfl_Module* module, Dwarf_Addr address);
  // The calls that were inlined at an address of the unit, innermost first.
  std::vector<Dwarf_Die> inlined_at(Dwarf_Die* unit, Dwarf_Addr address);

 private:
  // Each thing's end and value, by its start.
  template <class Value>
  using Ranges = std::map<Dwarf_Addr, std::pair<Dwarf_Addr, Value>>;

  std::unordered_map<Dwfl_Module*, Ranges<const char*>> symbols_;
  std::unordered_map<Dwarf_Die*, Ranges<Dwarf_Die>> functions_;
};

}  // namespace warpcheck::loader
