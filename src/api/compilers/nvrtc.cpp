// NVRTC still makes its machine code, so that the program sees the same errors. Its header is not needed.
#include <cstring>

#include "api/compilers/compilers.hpp"
#include "api/compilers/jobs.hpp"
#include "api/compilers/sources.hpp"
#include "api/compilers/wrapping.hpp"

namespace warpcheck::compilers {
namespace {

struct Compilation {
  SourceTexts sources;
  std::string ptx;  // Empty if the compilation made none.
};
using Compilations = Jobs<Compilation>;

bool asks_for_lines(std::string_view option) {
  return option == "-G" || option == "--device-debug" || option == "-lineinfo" ||
         option == "--generate-line-info";
}

// A result of 0 is success.
struct Nvrtc {
  int (*create)(void**, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy)(void**);
  int (*compile)(void*, int, const char* const*);
  int (*ptx_size)(void*, size_t*);
  int (*ptx)(void*, char*);
  int (*cubin_size)(void*, size_t*);
  int (*cubin)(void*, char*);

  int on_create(void** program, const char* source, const char* name, int count, const char* const* headers,
                const char* const* header_names) const {
    if (const int error = create(program, source, name, count, headers, header_names)) return error;
    SourceTexts& sources = Compilations::of(*program).sources;
    for (int index = 0; index < count; ++index) {
      if (headers[index] != nullptr && header_names[index] != nullptr)
        sources[header_names[index]] = headers[index];
    }
    if (source != nullptr) sources[name != nullptr && *name != '\0' ? name : "default_program"] = source;
    return 0;
  }

  int on_destroy(void** program) const {
    if (program != nullptr) Compilations::forget(*program);
    return destroy(program);
  }

  int on_compile(void* program, int count, const char* const* given) const {
    if (program == nullptr || count < 0 || (count > 0 && given == nullptr))
      return compile(program, count, given);
    std::vector options(given, given + count);
    if (std::ranges::none_of(options,
                             [](const char* option) { return option == nullptr || asks_for_lines(option); }))
      options.push_back("-lineinfo");
    Compilation& compilation = Compilations::of(program);
    compilation.ptx.clear();
    if (const int error = compile(program, static_cast<int>(options.size()), options.data())) return error;
    size_t size = 0;
    std::string text(ptx_size(program, &size) == 0 ? size : 0, '\0');
    if (size > 1 && ptx(program, text.data()) == 0) {
      compilation.ptx = with_saved_sources(text.substr(0, text.find('\0')), compilation.sources);
    } else {
      remember_for_linking(compilation.sources);
    }
    return 0;
  }

  // Null where the compiler's own answer stands: an error, or that it made nothing of this kind.
  static const std::string* text_in_place_of(int (*size_of)(void*, size_t*), void* program) {
    size_t size = 0;
    if (size_of(program, &size) != 0 || size == 0) return nullptr;
    const std::string& text = Compilations::of(program).ptx;
    return text.empty() ? nullptr : &text;
  }

  template <auto SizeOf>
  int on_size(void* program, size_t* size) const {
    const std::string* text = text_in_place_of(this->*SizeOf, program);
    if (text == nullptr || size == nullptr) return (this->*SizeOf)(program, size);
    *size = text->size() + 1;
    return 0;
  }

  template <auto SizeOf, auto Get>
  int on_get(void* program, char* image) const {
    const std::string* text = text_in_place_of(this->*SizeOf, program);
    if (text == nullptr || image == nullptr) return (this->*Get)(program, image);
    std::memcpy(image, text->c_str(), text->size() + 1);
    return 0;
  }
};

}  // namespace

void take_over_nvrtc(const loader::LoadedObject& object) {
  std::vector<loader::Function> functions = loader::functions_in(
      object, "nvrtcCompileProgram", [](std::string_view name) { return name.starts_with("nvrtc"); });
  if (functions.empty()) return;
  Wrapping<Nvrtc> wrapping(object, std::move(functions),
                           [](std::string_view symbol, std::string_view name) { return symbol == name; });
  wrapping.wrap<&Nvrtc::on_create>("nvrtcCreateProgram", &Nvrtc::create);
  wrapping.wrap<&Nvrtc::on_destroy>("nvrtcDestroyProgram", &Nvrtc::destroy);
  wrapping.wrap<&Nvrtc::on_compile>("nvrtcCompileProgram", &Nvrtc::compile);
  wrapping.wrap<&Nvrtc::on_size<&Nvrtc::ptx_size>>("nvrtcGetPTXSize", &Nvrtc::ptx_size);
  wrapping.wrap<&Nvrtc::on_get<&Nvrtc::ptx_size, &Nvrtc::ptx>>("nvrtcGetPTX", &Nvrtc::ptx);
  wrapping.wrap<&Nvrtc::on_size<&Nvrtc::cubin_size>>("nvrtcGetCUBINSize", &Nvrtc::cubin_size);
  wrapping.wrap<&Nvrtc::on_get<&Nvrtc::cubin_size, &Nvrtc::cubin>>("nvrtcGetCUBIN", &Nvrtc::cubin);
  wrapping.commit();
}

}  // namespace warpcheck::compilers
