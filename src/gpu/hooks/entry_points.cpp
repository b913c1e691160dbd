// The ways in which a program finds the driver's functions. Each leads to the hook, where there is one.
#include <dlfcn.h>

#include "gpu/hooks/hook.hpp"

namespace warpcheck::gpu {
namespace {

using Dlsym = void* (*)(void*, const char*) noexcept;

#ifdef __x86_64__
constexpr const char* kDlsymVersion = "GLIBC_2.2.5";
#else
constexpr const char* kDlsymVersion = "GLIBC_2.17";
#endif

// A sanitizer calls dlsym as it starts, before any code that it has instrumented may run.
[[gnu::no_sanitize("address", "thread", "undefined")]] Dlsym library_dlsym() {
  static Dlsym found;
  if (found == nullptr) found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kDlsymVersion));
  return found;
}

// Null if there is none.
void* hook_named(const char* symbol) {
  static void* const own = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&hook_named), &library);
    return dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  void* hook = next_dlsym(own, symbol);
  if (hook == nullptr) dlerror();
  return hook;
}

// Null unless it is the driver's function that is asked for.
[[gnu::noinline]] void* hook_in_place_of(void* handle, const char* symbol) {
  void* hook = hook_named(symbol);
  void* asked = hook != nullptr ? next_dlsym(handle, symbol) : nullptr;
  return asked != nullptr && asked == driver_symbol(symbol) ? hook : nullptr;
}

struct DriverFunction {
  const char* symbol;
  std::string_view name;
  int version;
};
#define WARPCHECK_DRIVER_SYMBOL(symbol, name, version) {#symbol, #name, version},
constexpr DriverFunction kDriverFunctions[] = {
#include "driver_symbols.inc"
};

// The driver is asked which of the forms that we know it has given. So a newer form, with other parameters,
// is never taken for an older one.
CUresult give_entry_point(Call& call, const char* name, void** function) {
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS || *function == nullptr) return result;
  for (const DriverFunction& known : kDriverFunctions) {
    void* hook = known.name == name ? hook_named(known.symbol) : nullptr;
    if (hook == nullptr) continue;
    const bool is_per_thread = std::string_view(known.symbol).find("_pt") != std::string_view::npos;
    void* form = nullptr;
    WARPCHECK_DRIVER(cuGetProcAddress)(
        name, &form, known.version,
        is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
        nullptr);
    if (form != *function) continue;
    *function = hook;
    break;
  }
  return result;
}

}  // namespace

void* next_dlsym(void* handle, const char* name) { return library_dlsym()(handle, name); }

WARPCHECK_HOOK("cuGetProcAddress", give_entry_point)
WARPCHECK_HOOK("cuGetProcAddress_v2", give_entry_point)

}  // namespace warpcheck::gpu

// The C library's must be reached by a jump, since it takes the meaning of RTLD_NEXT from its caller's
// address.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread", "undefined")]] void* dlsym(
    void* handle, const char* name) noexcept {
  using namespace warpcheck::gpu;
  if (handle != RTLD_NEXT && name[0] == 'c' && name[1] == 'u') {
    if (void* hook = hook_in_place_of(handle, name)) return hook;
  }
  return library_dlsym()(handle, name);
}
