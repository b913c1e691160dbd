#include "cli/program.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>

#include "cli/environment.hpp"
#include "loader/executables.hpp"
#include "report/gpu_notes.hpp"
#include "report/journal.hpp"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

fs::path installed(const char* folder) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / folder).lexically_normal();
}

fs::path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
}

// nvcc passes paths through a shell and splits them at commas, so it is shown only plain ones.
fs::path plain_alias(const fs::path& target, const Scratch& scratch, const char* name) {
  fs::create_symlink(target, scratch.path() / name);
  return scratch.path() / name;
}

std::string prepended(const std::string& entry, const char* variable) {
  const char* rest = std::getenv(variable);
  if (rest == nullptr || *rest == '\0') return entry;
  return entry.empty() ? rest : entry + ':' + rest;
}

std::string preload_path(const char* name) {
  const std::string library = helper_path(name);
  const int descriptor = open(library.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    throw std::system_error(errno, std::generic_category(), "cannot open warpcheck's own " + library);
  // The loader splits its list at these characters.
  return library.find_first_of(" :") == std::string::npos
             ? library
             : fmt::format("/proc/{}/fd/{}", getpid(), descriptor);
}

Environment environment_with(const std::string& before, const std::string& library, const std::string& after,
                             const Scratch& scratch) {
  return {{"LD_PRELOAD", (before.empty() ? "" : before + ':') + library + (after.empty() ? "" : ':' + after)},
          {"ASAN_OPTIONS", prepended("verify_asan_link_order=0", "ASAN_OPTIONS")},
          {report::kJournalVariable, scratch.path()}};
}

}  // namespace

Scratch::Scratch() {
  std::string pattern = temporary_folder() / "warpcheck-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make a folder like " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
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
    if (Process(command, {{"TMPDIR", temporary_folder()}}).wait().status == 0) return program;
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("{}; put the CUDA toolkit's bin folder on PATH to compile {}", error.what(), source));
  }
  throw std::runtime_error(source +
                           " did not compile; for other options, build it with nvcc and check the program");
}

// A static program that the user names by its path is what they want checked. One on the PATH may only start
// it.
std::optional<report::Finding> refusal_of(const std::string& program) {
  const loader::Executable executable = loader::inspect_executable(loader::find_on_path(program));
  const bool matters = executable.has_device_code || program.find('/') != std::string::npos;
  if (executable.obstacle.empty() || !matters) return std::nullopt;
  return report::Finding{
      .kind = report::Kind::unsupported, .message = executable.obstacle, .help = executable.remedy};
}

fs::path helper_path(const char* name) { return installed(WARPCHECK_LIBDIR) / "warpcheck" / name; }

Environment device_environment(const Scratch& scratch) {
  return environment_with(prepended(WARPCHECK_SANITIZER_RUNTIME, "LD_PRELOAD"),
                          preload_path(WARPCHECK_DEVICE), "", scratch);
}

// The checks come before whatever else is preloaded, which may be a stand-in for the driver.
Environment gpu_environment(const Scratch& scratch) {
  Environment environment = environment_with(WARPCHECK_SANITIZER_RUNTIME, preload_path(WARPCHECK_GPU_CHECKS),
                                             variable("LD_PRELOAD"), scratch);
  environment[report::kGpuJournalVariable] = scratch.path();
  if (report::journal_folder() != nullptr) environment.erase(report::kJournalVariable);
  return environment;
}

}  // namespace warpcheck::cli
