#include "cli/program.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <fmt/format.h>

#include "report/journal.hpp"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

fs::path installed(const char* folder) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / folder).lexically_normal();
}

// nvcc passes paths through a shell and splits them at commas, so it is shown only plain ones.
fs::path plain_alias(const fs::path& target, const Scratch& scratch, const char* name) {
  fs::create_symlink(target, scratch.path() / name);
  return scratch.path() / name;
}

std::string compile(const std::string& source, int arch, const Scratch& scratch) {
  if (!fs::is_regular_file(source)) throw std::runtime_error("there is no file " + source);
  if (source.find_first_of("\"$`\\\n") != std::string::npos)
    throw std::runtime_error("nvcc cannot take a path with \", $, `, \\ or a line break: " + source);
  const std::string program = scratch.path() / "program";
  const std::string libraries = plain_alias(installed(WARPCHECK_LIBDIR), scratch, "lib");
  const std::string headers = plain_alias(installed(WARPCHECK_INCLUDEDIR), scratch, "headers");
  const std::vector<std::string> command{"nvcc",
                                         fmt::format("-arch=compute_{}", arch != 0 ? arch : 80),
                                         "-g",
                                         "-lineinfo",
                                         "--extended-lambda",
                                         "--expt-relaxed-constexpr",
                                         "-I" + headers,
                                         source,
                                         "-o",
                                         program,
                                         "-L" + libraries,
                                         "-Xlinker",
                                         "-rpath," + libraries + ",--as-needed",
                                         "-lwarpcheck"};
  try {
    if (run_process(command).status == 0) return program;
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("{}; put the CUDA toolkit's bin folder on PATH to compile {}", error.what(), source));
  }
  throw std::runtime_error(source +
                           " did not compile; for other options, build it with nvcc and check the program");
}

bool is_static_executable(const std::string& path) {
  elf_version(EV_CURRENT);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  Elf* elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  bool is_static = elf_kind(elf) == ELF_K_ELF;
  GElf_Phdr header;
  for (int index = 0; is_static && gelf_getphdr(elf, index, &header) != nullptr; ++index)
    is_static = header.p_type != PT_INTERP;
  elf_end(elf);
  close(descriptor);
  return is_static;
}

std::string prepended(const std::string& entry, const char* variable) {
  const char* rest = std::getenv(variable);
  if (rest == nullptr || *rest == '\0') return entry;
  return entry.empty() ? rest : entry + ':' + rest;
}

}  // namespace

Scratch::Scratch() {
  std::string pattern = fs::absolute(fs::temp_directory_path()) / "warpcheck-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make a folder like " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string prepare_program(const std::string& given, int arch, const Scratch& scratch) {
  if (given.ends_with(".cu")) return compile(given, arch, scratch);
  if (given.find('/') != std::string::npos && is_static_executable(given)) {
    throw std::runtime_error(
        given +
        " is linked fully statically, so the CPU device cannot be loaded into it; link it without -static");
  }
  return given;
}

fs::path helper_path(const char* name) { return installed(WARPCHECK_LIBDIR) / "warpcheck" / name; }

Environment device_environment(const Scratch& scratch) {
  std::string device = helper_path(WARPCHECK_DEVICE);
  const int descriptor = open(device.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    throw std::system_error(errno, std::generic_category(), "cannot open the CPU device " + device);
  // The loader splits its list at these characters.
  if (device.find_first_of(" :") != std::string::npos)
    device = fmt::format("/proc/{}/fd/{}", getpid(), descriptor);
  const std::string first = prepended(WARPCHECK_SANITIZER_RUNTIME, "LD_PRELOAD");
  return {{"LD_PRELOAD", first.empty() ? device : first + ':' + device},
          {"ASAN_OPTIONS", prepended("verify_asan_link_order=0", "ASAN_OPTIONS")},
          {report::kJournalVariable, scratch.path()}};
}

}  // namespace warpcheck::cli
