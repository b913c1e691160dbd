#include "loader/redirection.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <utility>

#include "loader/refusal.hpp"

namespace warpcheck::loader {

class ObjectFile {
 public:
  explicit ObjectFile(const char* path) {
    elf_version(EV_CURRENT);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    elf_ = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
    elf_cntl(elf_, ELF_C_FDREAD);
    close(descriptor);
    for_each_function([&](const char* name, uint64_t /*offset*/) {
      if (name[0] != '_' || name[1] != 'Z') c_functions_.emplace_back(name);
    });
  }
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;
  ~ObjectFile() { elf_end(elf_); }

  std::vector<Function> functions(uintptr_t base, std::string_view marker,
                                  bool (*is_wanted)(std::string_view)) const {
    std::vector<Function> functions;
    if (std::ranges::find(c_functions_, marker) == c_functions_.end()) return functions;
    for_each_function([&](std::string_view name, uint64_t offset) {
      if (is_wanted(name)) functions.push_back({std::string(name), base + offset});
    });
    return functions;
  }

  std::string_view section(uintptr_t base, std::string_view name) const {
    size_t names = 0;
    if (elf_getshdrstrndx(elf_, &names) != 0) return {};
    for (Elf_Scn* section = elf_nextscn(elf_, nullptr); section != nullptr;
         section = elf_nextscn(elf_, section)) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_ALLOC) == 0) continue;
      if (const char* own = elf_strptr(elf_, names, header.sh_name); own != nullptr && own == name)
        return {reinterpret_cast<const char*>(base + header.sh_addr), header.sh_size};
    }
    return {};
  }

 private:
  template <class Visit>
  void for_each_function(Visit visit) const {
    for (Elf_Scn* section = elf_nextscn(elf_, nullptr); section != nullptr;
         section = elf_nextscn(elf_, section)) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr ||
          (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
        continue;
      const Elf_Data* names = elf_getdata(elf_getscn(elf_, header.sh_link), nullptr);
      const Elf_Data* symbols = elf_getdata(section, nullptr);
      if (names == nullptr || symbols == nullptr) continue;
      for (const Elf64_Sym& symbol :
           std::span(static_cast<const Elf64_Sym*>(symbols->d_buf), symbols->d_size / sizeof(Elf64_Sym))) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_name < names->d_size)
          visit(static_cast<const char*>(names->d_buf) + symbol.st_name, symbol.st_value);
      }
    }
  }

  Elf* elf_;
  std::vector<std::string_view> c_functions_;  // Those whose names are not mangled, as no marker's is.
};

namespace {

const ObjectFile& file_of(const LoadedObject& object) {
  if (object.file == nullptr) object.file = std::make_shared<ObjectFile>(object.path.c_str());
  return *object.file;
}

// Compilers start functions 16 bytes apart or more, even those that are shorter.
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

}  // namespace

std::vector<LoadedObject> newly_loaded_objects() {
  static auto* const known = new std::set<std::pair<std::string, uintptr_t>>;
  static uint64_t loads;
  static uint64_t unloads;
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* opaque) {
        auto& found = *static_cast<std::vector<LoadedObject>*>(opaque);
        if (found.empty() && std::exchange(loads, info->dlpi_adds) == info->dlpi_adds) return 1;
        // An object may have come back, unpatched, at its old address.
        if (std::exchange(unloads, info->dlpi_subs) != info->dlpi_subs) known->clear();
        found.push_back({info->dlpi_name[0] != '\0' ? info->dlpi_name : "/proc/self/exe", info->dlpi_addr});
        return 0;
      },
      &objects);
  // The device's own symbols would take longer to search than all the others.
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&newly_loaded_objects), &own);
  std::erase_if(objects, [&](const LoadedObject& object) {
    return object.base == reinterpret_cast<uintptr_t>(own.dli_fbase) ||
           !known->emplace(object.path, object.base).second;
  });
  return objects;
}

std::vector<Function> functions_in(const LoadedObject& object, std::string_view marker,
                                   bool (*is_wanted)(std::string_view name)) {
  return file_of(object).functions(object.base, marker, is_wanted);
}

std::string_view section_of(const LoadedObject& object, std::string_view name) {
  return file_of(object).section(object.base, name);
}

void redirect(const LoadedObject& object, std::span<const Redirection> redirections) {
  if (redirections.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(redirections, {}, &Redirection::from);
  const uintptr_t start = lowest.from / getpagesize() * getpagesize();
  const auto protect = [&, end = highest.from + 16](int more) {
    if (mprotect(reinterpret_cast<void*>(start), end - start, PROT_READ | PROT_EXEC | more) == 0) return;
    refuse("the CUDA calls in " + object.path + " cannot be redirected: " + std::strerror(errno),
           "allow the program to make its own code writable");
  };
  protect(PROT_WRITE);
  for (const auto& [from, to] : redirections) write_jump(from, to);
  protect(0);
}

}  // namespace warpcheck::loader
