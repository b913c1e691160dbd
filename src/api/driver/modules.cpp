// Modules, libraries and the linker. A library is also its own module, and its kernels are their own
// functions.
#include "api/driver/calls.hpp"
#include "api/runtime/jit_options.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

using runtime::JitOptions;

// Linking only gathers the code, since the device resolves names as it runs. What it gives as a cubin is
// text.
struct Link {
  JitOptions options;
  DeviceCode code;
  std::string output;
};
using LinkHandle = Handle<Link>;

Handles<Link>& links_of(const Call& call) { return call.platform().state<Handles<Link>>(); }

void add_to_link(Call& call, LinkHandle handle, unsigned type, std::string_view image,
                 const JitOptions& options) {
  Link& link = links_of(call)[handle];
  require(type < CU_JIT_NUM_INPUT_TYPES);
  if (type == CU_JIT_INPUT_NVVM)
    loader::refuse("cuLink calls with NVVM IR are not supported", "link it with nvJitLink");
  DeviceCode code = code_of_image(call, image);
  link.options.check(call, code);
  options.apply_to(code);
  link.code.add(std::move(code));
}

void add_link_calls(Calls& calls) {
  calls.add("cuLinkCreate_v2",
            [](Call& call, unsigned count, const int* keys, void** values, LinkHandle* link) {
              call.context();
              given(link) = links_of(call).add(Link{{count, keys, values}});
            });
  calls.add("cuLinkAddData_v2", [](Call& call, LinkHandle link, unsigned type, const char* data, size_t size,
                                   const char* /*name*/, unsigned count, const int* keys, void** values) {
    add_to_link(call, link, type, {&given(data), size}, {count, keys, values});
  });
  calls.add("cuLinkAddFile_v2", [](Call& call, LinkHandle link, unsigned type, const char* path,
                                   unsigned count, const int* keys, void** values) {
    add_to_link(call, link, type, contents_of_file(path), {count, keys, values});
  });
  calls.add("cuLinkComplete", [](Call& call, LinkHandle handle, const char** image, size_t* size) {
    Link& link = links_of(call)[handle];
    link.options.apply_to(link.code);
    link.output = text_of(link.code);
    given(image) = link.output.c_str();
    set_if_wanted(size, link.output.size() + 1);
  });
  calls.add("cuLinkDestroy", [](Call& call, LinkHandle link) { links_of(call).remove(link); });
}

void add_loading_calls(Calls& calls) {
  calls.add("cuModuleLoad", [](Call& call, ModuleHandle* module, const char* path) {
    given(module) = JitOptions().load(call, code_of_image(call, contents_of_file(path)), LoadedAs::module);
  });
  calls.add("cuModuleLoadData", [](Call& call, ModuleHandle* module, const void* image) {
    require(module != nullptr);
    given(module) = JitOptions().load(call, code_of_image(call, image), LoadedAs::module);
  });
  calls.add_alias("cuModuleLoadFatBinary", "cuModuleLoadData");
  calls.add("cuModuleLoadDataEx", [](Call& call, ModuleHandle* module, const void* image, unsigned count,
                                     const int* keys, void** values) {
    given(module) = JitOptions(count, keys, values).load(call, code_of_image(call, image), LoadedAs::module);
  });
  calls.add("cuModuleUnload",
            [](Call& call, ModuleHandle module) { unload_module(call, module, LoadedAs::module); });
  calls.add("cuModuleGetLoadingMode",
            [](Call&, CUmoduleLoadingMode* mode) { given(mode) = CU_MODULE_LAZY_LOADING; });
}

}  // namespace

void add_module_calls(Calls& calls) {
  add_loading_calls(calls);
  add_link_calls(calls);
  calls.add_twins({"LibraryEnumerateKernels", "LibraryGetGlobal", "LibraryGetKernel", "LibraryGetKernelCount",
                   "LibraryGetManaged", "LibraryLoadData", "LibraryLoadFromFile", "LibraryUnload"});
  calls.add_alias("cuModuleEnumerateFunctions", "cuLibraryEnumerateKernels");
  calls.add_alias("cuModuleGetFunction", "cuLibraryGetKernel");
  calls.add_alias("cuModuleGetFunctionCount", "cuLibraryGetKernelCount");
  calls.add_alias("cuModuleGetGlobal_v2", "cuLibraryGetGlobal");
  calls.add("cuLibraryGetModule", [](Call& call, ModuleHandle* module, ModuleHandle library) {
    call.context();
    given(module) = handle_of(module_at(call, library));
  });
}

}  // namespace warpcheck::driver
