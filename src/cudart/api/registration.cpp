// The calls that nvcc's generated code makes as a program or library is loaded and unloaded.
#include "cudart/calls.hpp"
#include "cudart/coverage.hpp"

namespace warpcheck::cudart {
namespace {

Registry& registry() { return Runtime::instance().registry; }

// A forked process has only one thread, and may have been given the lock held.
Lock lock_runtime() { return Runtime::instance().is_forked ? Lock() : Lock(Runtime::instance().mutex); }

Binary* register_binary(const void* wrapper) {
  const Lock lock = lock_runtime();
  return &registry().add_binary(wrapper);
}

void unregister_binary(Binary* binary) {
  Runtime::instance().drain();
  const Lock lock = lock_runtime();
  if (!Runtime::instance().is_forked) save_coverage(*binary);
  registry().remove_binary(*binary);
}

void register_kernel(Binary* binary, const void* host_function, const char* /*device_function*/,
                     const char* name) {
  const Lock lock = lock_runtime();
  registry().add_kernel(*binary, host_function, name);
}

void register_variable(Binary* binary, const void* host_address, const char* /*device_address*/,
                       const char* name) {
  const Lock lock = lock_runtime();
  registry().add_variable(*binary, host_address, {binary, name});
}

void register_managed(Binary* binary, void** host_pointer, const char* /*device_address*/, const char* name) {
  const Lock lock = lock_runtime();
  registry().add_variable(*binary, static_cast<void*>(host_pointer), {binary, name, host_pointer});
}

// Comes before host code first touches a managed variable.
bool initialize_module(Binary* binary) {
  const auto load = [](Call& call, void* own) {
    call.program_of(*static_cast<Binary*>(own));
    return cudaSuccess;
  };
  return Call::run("__cudaInitModule", false, load, binary) == cudaSuccess;
}

void ignore() {}

}  // namespace

void add_registration_calls(Calls& calls) {
  calls.add_plain("__cudaRegisterFatBinary", register_binary);
  calls.add_plain("__cudaRegisterFatBinaryEnd", ignore);
  calls.add_plain("__cudaUnregisterFatBinary", unregister_binary);
  calls.add_plain("__cudaRegisterFunction", register_kernel);
  calls.add_plain("__cudaRegisterVar", register_variable);
  calls.add_plain("__cudaRegisterManagedVar", register_managed);
  calls.add_plain("__cudaRegisterHostVar", ignore);
  calls.add_plain("__cudaRegisterUnifiedTable", ignore);
  calls.add_plain("__cudaInitModule", initialize_module);
}

}  // namespace warpcheck::cudart
