#include "gpu/catalog.hpp"

#include <algorithm>

namespace warpcheck::gpu {

void Catalog::add_module_of(CUmodule module, CUlibrary library) {
  if (const auto known = sources_.find(library); known != sources_.end())
    sources_[module] = std::shared_ptr(known->second);
}

// The driver may give the same handles to the next code that it loads.
void Catalog::remove(const void* handle) {
  const auto known = sources_.find(handle);
  if (known == sources_.end()) return;
  const std::shared_ptr<Source> source = known->second;
  std::erase_if(sources_, [&](const auto& entry) { return entry.second == source; });
  std::erase_if(by_handle_, [&](const auto& entry) {
    const bool is_gone = entry.second->source() == source.get();
    if (is_gone) kernel_handles_.erase(entry.first.first);
    return is_gone;
  });
}

Context* Catalog::current_context() {
  const uint64_t number = number_of_context();
  if (number == 0) return nullptr;
  const auto known = std::ranges::find(contexts_, number, &Context::number);
  return known != contexts_.end() ? &*known : &contexts_.emplace_front(memory_);
}

Kernel* Catalog::kernel_at(CUfunction handle, Context& context) {
  if (const auto known = by_handle_.find({handle, &context}); known != by_handle_.end()) return known->second;
  Kernel* kernel = find_kernel(handle, context);
  if (kernel != nullptr) by_handle_[{handle, &context}] = kernel;
  return kernel;
}

Kernel* Catalog::find_kernel(CUfunction handle, Context& context) {
  if (handle == nullptr) return nullptr;
  const OutsideCapture outside;
  CUfunction function = handle;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  if (kernel_handles_.contains(handle) ||
      WARPCHECK_DRIVER(cuFuncGetModule)(&module, handle) != CUDA_SUCCESS) {
    auto* const of_library = reinterpret_cast<CUkernel>(handle);
    if (WARPCHECK_DRIVER(cuKernelGetFunction)(&function, of_library) == CUDA_SUCCESS) {
      WARPCHECK_DRIVER(cuKernelGetLibrary)(&library, of_library);
    } else if (WARPCHECK_DRIVER(cuFuncGetModule)(&module, function = handle) != CUDA_SUCCESS) {
      return nullptr;
    }
  }
  const auto source = sources_.find(library != nullptr ? static_cast<const void*>(library) : module);
  Kernel*& kernel = by_handle_[{function, &context}];
  if (kernel == nullptr)
    kernel = &kernels_.emplace_back(function, source != sources_.end() ? source->second : nullptr, context);
  return kernel;
}

}  // namespace warpcheck::gpu
