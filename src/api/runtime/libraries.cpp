// Libraries: device code that a program loads by itself, for all contexts.
#include "api/runtime/jit_options.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::runtime {
namespace {

void give_range(const machine::Allocation& variable, uint64_t* address, size_t* size) {
  require(address != nullptr || size != nullptr);
  set_if_wanted(address, variable.region.address);
  set_if_wanted(size, variable.region.size);
}

}  // namespace

void add_library_calls(Calls& calls) {
  // The options for the library itself, which come last, only save a GPU's driver some work.
  calls.add("cudaLibraryLoadData", [](Call& call, ModuleHandle* library, const void* image, const int* keys,
                                      void** values, unsigned count) {
    given(library) =
        JitOptions(count, keys, values).load(call, code_of_image(call, image), LoadedAs::library);
  });
  calls.add("cudaLibraryLoadFromFile", [](Call& call, ModuleHandle* library, const char* path,
                                          const int* keys, void** values, unsigned count) {
    given(library) = JitOptions(count, keys, values)
                         .load(call, code_of_image(call, contents_of_file(path)), LoadedAs::library);
  });
  calls.add("cudaLibraryUnload",
            [](Call& call, ModuleHandle library) { unload_module(call, library, LoadedAs::library); });
  calls.add("cudaLibraryGetKernel",
            [](Call& call, KernelSymbol** kernel, ModuleHandle library, const char* name) {
              given(kernel) = &kernel_named(call, module_at(call, library), name);
            });
  calls.add("cudaLibraryGetKernelCount", [](Call& call, unsigned* count, ModuleHandle library) {
    given(count) = kernel_names_in(call, module_at(call, library)).size();
  });
  calls.add("cudaLibraryEnumerateKernels",
            [](Call& call, KernelSymbol** kernels, unsigned room, ModuleHandle library) {
              Module& module = module_at(call, library);
              const std::vector<std::string> names = kernel_names_in(call, module);
              for (size_t index = 0; index < std::min<size_t>(room, names.size()); ++index)
                given_array(kernels, room)[index] = &kernel_named(call, module, names[index].c_str());
            });
  calls.add("cudaLibraryGetGlobal",
            [](Call& call, uint64_t* address, size_t* size, ModuleHandle library, const char* name) {
              give_range(variable_named(call, module_at(call, library), name), address, size);
            });
  calls.add("cudaLibraryGetManaged",
            [](Call& call, uint64_t* address, size_t* size, ModuleHandle library, const char* name) {
              const machine::Allocation& variable = variable_named(call, module_at(call, library), name);
              require(variable.kind == machine::MemoryKind::managed, Error::not_found);
              give_range(variable, address, size);
            });
}

}  // namespace warpcheck::runtime
