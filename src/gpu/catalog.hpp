// From the driver's handles to the code behind them.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "gpu/kernel.hpp"

namespace warpcheck::gpu {

class Catalog {
 public:
  explicit Catalog(Memory& memory) : memory_(memory) {}

  // The handle is a module's or a library's.
  void add(const void* handle, std::shared_ptr<Source> source) { sources_[handle] = std::move(source); }
  void add_module_of(CUmodule module, CUlibrary library);
  void add_kernel(CUkernel kernel) { kernel_handles_.insert(kernel); }
  void remove(const void* handle);

  // Null if the thread has none.
  Context* current_context();
  std::list<Context>& contexts() { return contexts_; }

  // The handle is a function's or a kernel's. Null if the driver does not know it.
  Kernel* kernel_at(CUfunction handle, Context& context);
  // Kernels are kept for good, since their twins' slots may still change.
  std::list<Kernel>& kernels() { return kernels_; }

 private:
  Kernel* find_kernel(CUfunction handle, Context& context);

  Memory& memory_;
  std::unordered_map<const void*, std::shared_ptr<Source>> sources_;
  std::unordered_set<const void*> kernel_handles_;
  std::list<Context> contexts_;
  std::list<Kernel> kernels_;
  std::map<std::pair<CUfunction, const Context*>, Kernel*> by_handle_;
};

}  // namespace warpcheck::gpu
