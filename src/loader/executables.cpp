#include "loader/executables.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace warpcheck::loader {
namespace {

bool is_static(Elf* elf) {
  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(elf, index, &header) != nullptr; ++index) {
    if (header.p_type == PT_INTERP) return false;
  }
  return true;
}

bool has_section(Elf* elf, std::string_view wanted) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  GElf_Shdr header;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
       section = elf_nextscn(elf, section)) {
    const char* name =
        gelf_getshdr(section, &header) != nullptr ? elf_strptr(elf, names, header.sh_name) : nullptr;
    if (name != nullptr && name == wanted) return true;
  }
  return false;
}

bool changes_identity(const struct stat& file) {
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
         ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid());
}

}  // namespace

Executable inspect_executable(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  elf_version(EV_CURRENT);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  Elf* elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  Executable executable;
  if (elf_kind(elf) == ELF_K_ELF) {
    const std::string consequence = ", so the CPU device cannot be loaded into it";
    if (is_static(elf)) {
      executable = {path + " is linked fully statically" + consequence, "link it without -static"};
    } else if (changes_identity(file)) {
      executable = {path + " runs as another user or group" + consequence,
                    "run a copy without the set-id bits"};
    }
    executable.has_device_code = has_section(elf, ".nv_fatbin");
  }
  elf_end(elf);
  close(descriptor);
  return executable;
}

std::string find_on_path(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = (folder.empty() ? "." : folder) + '/' + name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

}  // namespace warpcheck::loader
