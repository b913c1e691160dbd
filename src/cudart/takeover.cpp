// Redirects the runtime's functions, in whichever object has them, before that object's constructors run.
// nvcc links the runtime statically by default, so interposing symbols would not be enough.
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"

namespace warpcheck::cudart {
namespace {

struct Function {
  std::string_view name;
  uintptr_t address;
};

class ObjectFile {
 public:
  explicit ObjectFile(const char* path) : descriptor_(open(path, O_RDONLY | O_CLOEXEC)) {
    elf_version(EV_CURRENT);
    elf_ = elf_begin(descriptor_, ELF_C_READ_MMAP, nullptr);
  }
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;
  ~ObjectFile() {
    elf_end(elf_);
    close(descriptor_);
  }

  // None unless the object holds a runtime.
  std::vector<Function> runtime_functions(uintptr_t base) const {
    std::vector<Function> functions;
    for (Elf_Scn* section = elf_nextscn(elf_, nullptr); section != nullptr;
         section = elf_nextscn(elf_, section)) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr ||
          (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
        continue;
      const Elf_Data* names = elf_getdata(elf_getscn(elf_, header.sh_link), nullptr);
      if (names == nullptr || memmem(names->d_buf, names->d_size, kMarker.data(), kMarker.size()) == nullptr)
        continue;
      Elf_Data* symbols = elf_getdata(section, nullptr);
      GElf_Sym symbol;
      for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_name >= names->d_size)
          continue;
        const std::string_view name = static_cast<const char*>(names->d_buf) + symbol.st_name;
        if (name.starts_with("cuda") || name.starts_with("__cuda"))
          functions.push_back({name, base + symbol.st_value});
      }
    }
    if (std::ranges::count(functions, kMarker, &Function::name) == 0) functions.clear();
    return functions;
  }

 private:
  static constexpr std::string_view kMarker = "__cudaRegisterFatBinary";

  int descriptor_;
  Elf* elf_;
};

// The runtime's functions start 16 bytes apart or more, even those that are shorter.
void write_jump(uintptr_t from, const void* to) {
#if defined(__x86_64__)
  std::array<uint8_t, 13> code{0x49, 0xBB, 0, 0,    0,    0,   0,
                               0,    0,    0, 0x41, 0xFF, 0xE3};  // movabs r11, to; jmp r11
  std::memcpy(&code[2], static_cast<const void*>(&to), sizeof to);
#elif defined(__aarch64__)
  std::array<uint32_t, 4> code{0x58000050, 0xD61F0200};  // ldr x16, to; br x16
  std::memcpy(&code[2], static_cast<const void*>(&to), sizeof to);
#endif
  auto* start = reinterpret_cast<char*>(from);
  std::memcpy(start, code.data(), sizeof code);
  __builtin___clear_cache(start, start + sizeof code);
}

void take_over(const char* path, uintptr_t base) {
  const ObjectFile file(path);
  const std::vector<Function> functions = file.runtime_functions(base);
  if (functions.empty()) return;
  const int major_version =
      std::ranges::count(functions, "cudaGetDeviceProperties_v2", &Function::name) != 0 ? 12 : 13;
  Runtime::instance().major_version = major_version;

  const auto [lowest, highest] = std::ranges::minmax(functions, {}, &Function::address);
  const uintptr_t start = lowest.address / getpagesize() * getpagesize();
  const auto protect = [&, end = highest.address + 16](int more) {
    if (mprotect(reinterpret_cast<void*>(start), end - start, PROT_READ | PROT_EXEC | more) == 0) return;
    refuse(std::string("the CUDA runtime in ") + path + " cannot be redirected: " + std::strerror(errno),
           "allow the program to make its own code writable");
  };
  protect(PROT_WRITE);
  for (const auto& [name, address] : functions) {
    if (const void* replacement = Calls::all().find(name, major_version)) write_jump(address, replacement);
  }
  protect(0);
}

// The loader runs constructors under its own lock, so this is never entered by two threads.
void take_over_new_objects() {
  using Object = std::pair<std::string, uintptr_t>;
  static auto* const known = new std::set<Object>;
  static uint64_t loads;
  static uint64_t unloads;
  std::vector<Object> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* opaque) {
        auto& found = *static_cast<std::vector<Object>*>(opaque);
        if (found.empty() && std::exchange(loads, info->dlpi_adds) == info->dlpi_adds) return 1;
        // An object may have come back, unpatched, at its old address.
        if (std::exchange(unloads, info->dlpi_subs) != info->dlpi_subs) known->clear();
        found.emplace_back(info->dlpi_name[0] != '\0' ? info->dlpi_name : "/proc/self/exe", info->dlpi_addr);
        return 0;
      },
      &objects);
  for (const Object& object : objects) {
    if (known->insert(object).second) take_over(object.first.c_str(), object.second);
  }
}

}  // namespace
}  // namespace warpcheck::cudart

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __asan_init();
extern "C" void __tsan_init();

// Every object's start-up code calls this profiling hook, if it is defined, before its constructors. That may
// be before this library's too, which would have started the sanitizer of a build that has one.
extern "C" [[gnu::visibility("default"), gnu::constructor, gnu::no_sanitize("address", "thread")]] void
__gmon_start__() {
#ifdef __SANITIZE_ADDRESS__
  __asan_init();
#elif defined(__SANITIZE_THREAD__)
  __tsan_init();
#endif
  warpcheck::cudart::take_over_new_objects();
}
// NOLINTEND(bugprone-reserved-identifier)
