// The program's own link still runs, so that it sees the same errors. What it gets in the end is the PTX of
// its inputs. Those in LTO-IR are linked a second time, to PTX. The library's header is not needed.
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "api/compilers/compilers.hpp"
#include "api/compilers/jobs.hpp"
#include "api/compilers/sources.hpp"
#include "api/compilers/wrapping.hpp"
#include "device/device_code.hpp"
#include "ptx/error.hpp"

namespace warpcheck::compilers {
namespace {

enum class InputType : int { cubin = 1, ptx = 2, any = 10 };

struct LinkInput {
  InputType type;
  std::string bytes;
  std::string name;
};

struct Link {
  std::vector<std::string> options;
  std::vector<LinkInput> inputs;
  std::string image;  // Empty if none of the inputs can be run.

  bool has_option(std::string_view option) const { return std::ranges::count(options, option) != 0; }
  int arch() const {
    int number = 0;
    for (const std::string& option : options) {
      if (option.starts_with("-arch="))
        std::from_chars(option.data() + option.find('_') + 1, option.data() + option.size(), number);
    }
    return number;
  }
};
using Links = Jobs<Link>;

// Whether the bytes are PTX, which may stand in for machine code.
bool is_ptx_text(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  return text.find(".version") != std::string_view::npos && text.find(".target") != std::string_view::npos;
}

device::DeviceCode code_of(const LinkInput& input, int arch) try {
  return device::code_in(input.bytes, arch);
} catch (const ptx::Error&) {
  return {};  // It may be LTO-IR. If not, a kernel that needs it is refused when it is launched.
}

// The header calls "nvJitLinkCreate" by a name such as "__nvJitLinkCreate_13_0".
bool is_version_of(std::string_view symbol, std::string_view name) {
  return symbol == name || symbol.starts_with("__" + std::string(name) + '_');
}

// A result of 0 is success.
struct NvJitLink {
  int (*create)(void**, uint32_t, const char**);
  int (*destroy)(void**);
  int (*add_data)(void*, InputType, const void*, size_t, const char*);
  int (*add_file)(void*, InputType, const char*);
  int (*complete)(void*);
  int (*cubin_size)(void*, size_t*);
  int (*cubin)(void*, void*);
  int (*ptx_size)(void*, size_t*);
  int (*ptx)(void*, char*);

  int on_create(void** handle, uint32_t count, const char** options) const {
    if (const int error = create(handle, count, options)) return error;
    Links::of(*handle).options.assign(options, options + count);
    return 0;
  }

  int on_destroy(void** handle) const {
    if (handle != nullptr) Links::forget(*handle);
    return destroy(handle);
  }

  int add(void* handle, const LinkInput& input) const {
    if (!is_ptx_text(input.bytes))
      return add_data(handle, input.type, input.bytes.data(), input.bytes.size(), input.name.c_str());
    const bool may_be_ptx = input.type == InputType::cubin || input.type == InputType::any;
    for (const auto& [unit, options] : code_of(input, 0).units) {
      const InputType type = may_be_ptx ? InputType::ptx : input.type;
      if (const int error = add_data(handle, type, unit.c_str(), unit.size() + 1, input.name.c_str()))
        return error;
    }
    return 0;
  }

  int on_add_data(void* handle, InputType type, const void* data, size_t size, const char* name) const {
    if (handle == nullptr || data == nullptr) return add_data(handle, type, data, size, name);
    LinkInput input{type, {static_cast<const char*>(data), size}, name != nullptr ? name : "(unnamed)"};
    if (const int error = add(handle, input)) return error;
    Links::of(handle).inputs.push_back(std::move(input));
    return 0;
  }

  int on_add_file(void* handle, InputType type, const char* path) const {
    std::error_code ignored;
    if (handle == nullptr || path == nullptr || !std::filesystem::is_regular_file(path, ignored))
      return add_file(handle, type, path);
    std::ifstream file(path);
    LinkInput input{type, {std::istreambuf_iterator<char>(file), {}}, path};
    if (const int error = is_ptx_text(input.bytes) ? add(handle, input) : add_file(handle, type, path))
      return error;
    Links::of(handle).inputs.push_back(std::move(input));
    return 0;
  }

  // Empty if the inputs have no LTO-IR.
  std::string linked_to_ptx(const Link& link, std::span<const LinkInput* const> inputs) const {
    std::vector<const char*> options{"-ptx"};
    for (const std::string& option : link.options) options.push_back(option.c_str());
    if (!link.has_option("-g") && !link.has_option("-lineinfo")) options.push_back("-lineinfo");
    void* handle = nullptr;
    if (inputs.empty() || create(&handle, options.size(), options.data()) != 0) return {};
    for (const LinkInput* input : inputs) add(handle, *input);
    size_t size = 0;
    std::string text(complete(handle) == 0 && ptx_size(handle, &size) == 0 ? size : 0, '\0');
    if (!text.empty() && ptx(handle, text.data()) != 0) text.clear();
    destroy(&handle);
    return with_remembered_sources(text.substr(0, text.find('\0')));
  }

  int on_complete(void* handle) const {
    if (const int error = complete(handle)) return error;
    Link& link = Links::of(handle);
    if (link.has_option("-ptx")) return 0;
    device::DeviceCode code;
    std::vector<const LinkInput*> others;
    for (const LinkInput& input : link.inputs) {
      device::DeviceCode own = code_of(input, link.arch());
      if (own.units.empty() && input.type != InputType::cubin && link.has_option("-lto"))
        others.push_back(&input);
      code.add(std::move(own));
    }
    if (std::string linked = linked_to_ptx(link, others); !linked.empty())
      code.units.push_back({std::move(linked)});
    if (!code.units.empty()) link.image = device::text_of(code);
    return 0;
  }

  int on_cubin_size(void* handle, size_t* size) const {
    if (const int error = cubin_size(handle, size)) return error;
    if (const std::string& image = Links::of(handle).image; !image.empty()) *size = image.size() + 1;
    return 0;
  }

  int on_cubin(void* handle, void* out) const {
    if (handle == nullptr || out == nullptr || Links::of(handle).image.empty()) return cubin(handle, out);
    const std::string& image = Links::of(handle).image;
    std::memcpy(out, image.c_str(), image.size() + 1);
    return 0;
  }
};

}  // namespace

void take_over_nvjitlink(const loader::LoadedObject& object) {
  std::vector<loader::Function> functions = loader::functions_in(
      object, "nvJitLinkVersion",
      [](std::string_view name) { return name.starts_with("nvJitLink") || name.starts_with("__nvJitLink"); });
  if (functions.empty()) return;
  Wrapping<NvJitLink> wrapping(object, std::move(functions), is_version_of);
  wrapping.wrap<&NvJitLink::on_create>("nvJitLinkCreate", &NvJitLink::create);
  wrapping.wrap<&NvJitLink::on_destroy>("nvJitLinkDestroy", &NvJitLink::destroy);
  wrapping.wrap<&NvJitLink::on_add_data>("nvJitLinkAddData", &NvJitLink::add_data);
  wrapping.wrap<&NvJitLink::on_add_file>("nvJitLinkAddFile", &NvJitLink::add_file);
  wrapping.wrap<&NvJitLink::on_complete>("nvJitLinkComplete", &NvJitLink::complete);
  wrapping.wrap<&NvJitLink::on_cubin_size>("nvJitLinkGetLinkedCubinSize", &NvJitLink::cubin_size);
  wrapping.wrap<&NvJitLink::on_cubin>("nvJitLinkGetLinkedCubin", &NvJitLink::cubin);
  wrapping.find("nvJitLinkGetLinkedPtxSize", &NvJitLink::ptx_size);
  wrapping.find("nvJitLinkGetLinkedPtx", &NvJitLink::ptx);
  wrapping.commit();
}

}  // namespace warpcheck::compilers
