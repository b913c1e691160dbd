// The calls that nvcc's generated code makes as a program or library is loaded and unloaded.
#include "api/runtime/registration.hpp"

#include <dlfcn.h>

#include "device/memory/allocations.hpp"

namespace warpcheck::runtime {
namespace {

// A template's kernel is registered by each file that uses it, and the first stands.
struct Registry {
  template <class Symbol>
  void add(std::unordered_map<const void*, Symbol*>& symbols, const void* key, Symbol& symbol) {
    if (symbols.try_emplace(key, &symbol).second) keys_by_module[symbol.module].push_back(key);
  }

  std::unordered_map<const void*, KernelSymbol*> kernels;
  std::unordered_map<const void*, VariableSymbol*> variables;
  std::unordered_map<const Module*, std::vector<const void*>> keys_by_module;
};

// Never destroyed, since modules are unregistered by static destructors. It needs the process's lock.
Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

// cuRAND's calls run on the host. Its PTX is for the newest card, and must not make that the program's.
bool is_curands(const void* wrapper) {
  Dl_info owner{};
  return dladdr(wrapper, &owner) != 0 &&
         std::string_view(owner.dli_fname).find("/libcurand.so") != std::string_view::npos;
}

Module* register_module(const void* wrapper) {
  std::vector<const void*> fatbins =
      is_curands(wrapper) ? std::vector<const void*>() : fatbins_behind(wrapper);
  const Lock lock = Process::instance().lock();
  return &Process::instance().modules().add(std::move(fatbins));
}

void unregister_module(Module* module) {
  Process::instance().unload(*module);
  if (!module->has_symbols()) return;
  const Lock lock = Process::instance().lock();
  for (const void* key : std::exchange(registry().keys_by_module[module], {})) {
    registry().kernels.erase(key);
    registry().variables.erase(key);
  }
}

void register_kernel(Module* module, const void* host_function, const char* /*device_function*/,
                     const char* name) {
  const Lock lock = Process::instance().lock();
  KernelSymbol& kernel = module->add_kernel(name, host_function);
  registry().add(registry().kernels, host_function, kernel);
  registry().add(registry().kernels, &kernel, kernel);
}

void register_variable(Module* module, const void* host_address, const char* /*device_address*/,
                       const char* name) {
  const Lock lock = Process::instance().lock();
  registry().add(registry().variables, host_address, module->add_variable(name));
}

void register_managed(Module* module, void** host_pointer, const char* /*device_address*/, const char* name) {
  const Lock lock = Process::instance().lock();
  registry().add(registry().variables, static_cast<void*>(host_pointer),
                 module->add_variable(name, host_pointer));
}

// Comes before host code first touches a managed variable.
bool initialize_module(Module* module) {
  return Call::run({.name = "__cudaInitModule", .works_in_callback = true},
                   [&](Call& call) { call.program_of(*module); }) == Error::none;
}

void ignore() {}

const VariableSymbol& variable_at(const void* symbol) {
  const auto& variables = registry().variables;
  if (const auto found = variables.find(symbol); found != variables.end()) return *found->second;
  // Host code names a managed variable by its storage.
  for (const auto& [address, variable] : variables) {
    if (variable->managed_storage != nullptr &&
        variable->managed_storage->region.address == reinterpret_cast<uint64_t>(symbol))
      return *variable;
  }
  throw CallError{Error::invalid_symbol};
}

}  // namespace

KernelSymbol& kernel_at(const void* host_function) {
  require(host_function != nullptr, Error::invalid_function);
  const auto found = registry().kernels.find(host_function);
  if (found != registry().kernels.end()) return *found->second;
  KernelSymbol* loaded = Process::instance().modules().find_kernel(host_function);
  require(loaded != nullptr, Error::invalid_handle);
  return *loaded;
}

machine::Allocation& storage_of_symbol(Call& call, const void* symbol) {
  return storage_of(call, variable_at(symbol));
}

void add_registration_calls(Calls& calls) {
  calls.add_plain("__cudaRegisterFatBinary", register_module);
  calls.add_plain("__cudaRegisterFatBinaryEnd", ignore);
  calls.add_plain("__cudaUnregisterFatBinary", unregister_module);
  calls.add_plain("__cudaRegisterFunction", register_kernel);
  calls.add_plain("__cudaRegisterVar", register_variable);
  calls.add_plain("__cudaRegisterManagedVar", register_managed);
  calls.add_plain("__cudaRegisterHostVar", ignore);
  calls.add_plain("__cudaRegisterUnifiedTable", ignore);
  calls.add_plain("__cudaInitModule", initialize_module);
}

}  // namespace warpcheck::runtime
