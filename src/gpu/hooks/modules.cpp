// The calls that load device code, and those that give handles to its parts.
#include <elf.h>

#include <climits>
#include <fstream>

#include "device/device_code.hpp"
#include "gpu/hooks/hook.hpp"
#include "gpu/process.hpp"
#include "ptx/cubin.hpp"
#include "ptx/error.hpp"

namespace warpcheck::gpu {
namespace {

std::string contents_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// The cubins that the program's links have made, with their inputs. They are known by their bytes, since a
// program may copy one before it loads it.
struct Links {
  std::unordered_map<const void*, std::shared_ptr<Source>> open;
  std::unordered_multimap<size_t, std::pair<size_t, std::shared_ptr<Source>>>
      done;  // By the ELF header's digest.
};
Links& links() {
  static auto* const all = new Links;
  return *all;
}

size_t digest_of(const void* bytes, size_t size) {
  return std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
}

std::shared_ptr<Source> source_of(const void* image, bool is_preserved) {
  if (std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0) {
    for (auto [link, end] = links().done.equal_range(digest_of(image, sizeof(Elf64_Ehdr))); link != end;
         ++link) {
      const std::string_view cubin = ptx::cubin_at(image);
      if (link->second.first == digest_of(cubin.data(), cubin.size()))
        return std::make_shared<Source>(*link->second.second);
    }
  }
  return std::make_shared<Source>(image, is_preserved);
}

void limit_version(std::string& text, int newest) {
  const size_t at = text.find_first_of("0123456789", text.find("\n.version"));
  if (at != std::string::npos && text.compare(at + 1, 1, ".") == 0 &&
      (text[at] - '0') * 10 + (text[at + 2] - '0') > newest)
    text.replace(at, 3, std::to_string(newest / 10) + '.' + std::to_string(newest % 10));
}

// The PTX that stands in for a compiler's machine code may be in several units, or too new for the driver.
CUresult load_after_linking(Call& call) {
  device::DeviceCode code;
  try {
    code = device::code_at(call.at<const void*>(1), INT_MAX);
  } catch (const ptx::Error&) {
    return CUDA_ERROR_INVALID_IMAGE;
  }
  CUlinkState link = nullptr;
  CUresult result = code.units.empty() ? CUDA_ERROR_INVALID_IMAGE
                                       : WARPCHECK_DRIVER(cuLinkCreate)(0, nullptr, nullptr, &link);
  if (result != CUDA_SUCCESS) return result;
  for (auto& [text, options] : code.units) {
    limit_version(text, newest_ptx_version());
    if (result == CUDA_SUCCESS)
      result = WARPCHECK_DRIVER(cuLinkAddData)(link, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, "", 0,
                                               nullptr, nullptr);
  }
  void* cubin = nullptr;
  size_t size = 0;
  if (result == CUDA_SUCCESS) result = WARPCHECK_DRIVER(cuLinkComplete)(link, &cubin, &size);
  // The link is left open, since the program may have told the driver that the image will stay.
  call.set(1, cubin);
  return result == CUDA_SUCCESS ? call.forward() : result;
}

CUresult load(Call& call, const void** handle, const void* image, bool is_preserved) {
  CUresult result = call.forward();
  if (result != CUDA_SUCCESS && image != nullptr && load_after_linking(call) == CUDA_SUCCESS)
    result = CUDA_SUCCESS;
  if (result != CUDA_SUCCESS) return result;
  Process& process = Process::instance();
  const Process::Lock lock = process.lock();
  process.catalog.add(*handle, source_of(image, is_preserved));
  return result;
}

CUresult load_module(Call& call, const void** module, const void* image) {
  return load(call, module, image, false);
}

CUresult load_library(Call& call, const void** library, const void* image) {
  const std::span options(call.at<const CUlibraryOption*>(5),
                          call.at<const void*>(5) != nullptr ? call.at<unsigned>(7) : 0);
  return load(call, library, image, std::ranges::count(options, CU_LIBRARY_BINARY_IS_PRESERVED) != 0);
}

void add_input(Source& source, std::string_view bytes) try {
  source.add_input(bytes);
} catch (const ptx::Error&) {  // NOLINT(bugprone-empty-catch): its kernels run unchecked, and are named then.
}

CUresult load_file(Call& call, const void** handle, const char* path) {
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS) return result;
  const auto source = std::make_shared<Source>();
  add_input(*source, contents_of(path));
  const Process::Lock lock = Process::instance().lock();
  Process::instance().catalog.add(*handle, source);
  return result;
}

CUresult unload(Call& call, const void* handle) {
  {
    const Process::Lock lock = Process::instance().lock();
    Process::instance().catalog.remove(handle);
  }
  return call.forward();
}

CUresult add_to_link(Call& call, const void* link, CUjitInputType /*type*/, const char* data, size_t size) {
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS) return result;
  const Process::Lock lock = Process::instance().lock();
  std::shared_ptr<Source>& source = links().open[link];
  if (source == nullptr) source = std::make_shared<Source>();
  add_input(*source, call.name() == "cuLinkAddFile" ? contents_of(data) : std::string_view(data, size));
  return result;
}

CUresult complete_link(Call& call, const void* link, const void** cubin) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  const auto open = links().open.find(link);
  if (result != CUDA_SUCCESS || open == links().open.end()) return result;
  const std::string_view bytes = ptx::cubin_at(*cubin);
  links().done.emplace(digest_of(*cubin, sizeof(Elf64_Ehdr)),
                       std::pair(digest_of(bytes.data(), bytes.size()), open->second));
  return result;
}

CUresult destroy_link(Call& call, const void* link) {
  const Process::Lock lock = Process::instance().lock();
  links().open.erase(link);
  return call.forward();
}

CUresult give_module_of_library(Call& call, CUmodule* module, CUlibrary library) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) Process::instance().catalog.add_module_of(*module, library);
  return result;
}

CUresult give_kernel(Call& call, CUkernel* kernel) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) Process::instance().catalog.add_kernel(*kernel);
  return result;
}

CUresult give_function_of_kernel(Call& call, CUfunction* function, CUkernel kernel) {
  const CUresult result = call.forward();
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  if (result != CUDA_SUCCESS || WARPCHECK_DRIVER(cuFuncGetModule)(&module, *function) != CUDA_SUCCESS ||
      WARPCHECK_DRIVER(cuKernelGetLibrary)(&library, kernel) != CUDA_SUCCESS)
    return result;
  const Process::Lock lock = Process::instance().lock();
  Process::instance().catalog.add_module_of(module, library);
  return result;
}

CUresult give_variable(Call& call, CUdeviceptr* address, size_t* size) {
  size_t own_size = 0;
  if (size == nullptr && address != nullptr) call.set(1, size = &own_size);
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS || address == nullptr) return result;
  const Process::Lock lock = Process::instance().lock();
  if (const Context* context = Process::instance().catalog.current_context())
    context->add_variable(*address, *size);
  return result;
}

CUresult set_attribute(Call& call) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  Kernel::note_new_attributes();
  return result;
}

}  // namespace

WARPCHECK_HOOK("cuModuleLoad", load_file)
WARPCHECK_HOOK("cuModuleLoadData", load_module)
WARPCHECK_HOOK("cuModuleLoadDataEx", load_module)
WARPCHECK_HOOK("cuModuleLoadFatBinary", load_module)
WARPCHECK_HOOK("cuModuleUnload", unload)
WARPCHECK_HOOK("cuModuleGetGlobal_v2", give_variable)
WARPCHECK_HOOK("cuLibraryLoadData", load_library)
WARPCHECK_HOOK("cuLibraryLoadFromFile", load_file)
WARPCHECK_HOOK("cuLibraryUnload", unload)
WARPCHECK_HOOK("cuLibraryGetModule", give_module_of_library)
WARPCHECK_HOOK("cuLibraryGetKernel", give_kernel)
WARPCHECK_HOOK("cuLibraryGetGlobal", give_variable)
WARPCHECK_HOOK("cuLibraryGetManaged", give_variable)
WARPCHECK_HOOK("cuKernelGetFunction", give_function_of_kernel)
WARPCHECK_HOOK("cuKernelSetAttribute", set_attribute)
WARPCHECK_HOOK("cuFuncSetAttribute", set_attribute)
WARPCHECK_HOOK("cuLinkAddData_v2", add_to_link)
WARPCHECK_HOOK("cuLinkAddFile_v2", add_to_link)
WARPCHECK_HOOK("cuLinkComplete", complete_link)
WARPCHECK_HOOK("cuLinkDestroy", destroy_link)

}  // namespace warpcheck::gpu
