#include "api/driver/symbols.hpp"

#include "api/driver/calls.hpp"

namespace warpcheck::driver {

// They have other names in C++, where cuda.h has declared them with their own parameters.
#define WARPCHECK_DRIVER_PARAMETERS                                                               \
  uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h, \
      uint64_t i, uint64_t j, uint64_t k, uint64_t l, uint64_t m, uint64_t n, uint64_t o, float real
#define WARPCHECK_DRIVER_SYMBOL(symbol, name, version)                                                 \
  [[gnu::visibility("default")]] CUresult exported_##symbol(WARPCHECK_DRIVER_PARAMETERS) asm(#symbol); \
  CUresult exported_##symbol(WARPCHECK_DRIVER_PARAMETERS) {                                            \
    return Calls::all().enter(#symbol, {{a, b, c, d, e, f, g, h, i, j, k, l, m, n, o}, real});         \
  }
#include "driver_symbols.inc"
#undef WARPCHECK_DRIVER_SYMBOL

namespace {

struct Symbol {
  const char* symbol;
  const char* name;
  int version;
  CUresult (*function)(WARPCHECK_DRIVER_PARAMETERS);
};

// The forms of a call are in order of their versions.
#define WARPCHECK_DRIVER_SYMBOL(symbol, name, version) {#symbol, #name, version, exported_##symbol},
constexpr Symbol kSymbols[] = {
#include "driver_symbols.inc"  // NOLINT(readability-duplicate-include): it is a list, for another macro.
};

}  // namespace

EntryPoint find_entry_point(std::string_view name, int version, bool is_per_thread) {
  EntryPoint found;
  for (const Symbol& symbol : kSymbols) {
    if (symbol.name != name || (is_per_thread_form(symbol.symbol) && !is_per_thread)) continue;
    if (symbol.version <= version) {
      found = {reinterpret_cast<void*>(symbol.function), CU_GET_PROC_ADDRESS_SUCCESS};
    } else if (found.function == nullptr) {
      found.status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
  }
  return found;
}

}  // namespace warpcheck::driver
