// Stands in front of the C library's ways of starting a program. A child gets the CPU device whatever
// environment it is given, and a CUDA program that could not get it is refused.
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <map>

#include "loader/executables.hpp"
#include "loader/interposed/next_definition.hpp"
#include "loader/refusal.hpp"
#include "report/gpu_notes.hpp"
#include "report/journal.hpp"
#include "report/processes.hpp"

namespace warpcheck::loader {
namespace {

using Strings = char* const*;
using Variables = std::map<std::string, std::string>;

constexpr const char* kPreloadVariable = "LD_PRELOAD";

// What the command set, as it was when this process started. It is empty outside the command.
struct Inheritance {
  Variables variables;
  std::string own_path;
};

const Inheritance& inheritance() {
  static const Inheritance* const inherited = [] {
    auto* found = new Inheritance;
    Dl_info own;
    if (report::journal_folder() == nullptr || dladdr(reinterpret_cast<void*>(&find_on_path), &own) == 0)
      return found;
    found->own_path = own.dli_fname;
    for (const char* name :
         {kPreloadVariable, report::kJournalVariable, report::kGpuJournalVariable, "ASAN_OPTIONS"}) {
      if (const char* value = std::getenv(name)) found->variables[name] = value;
    }
    return found;
  }();
  return *inherited;
}

[[gnu::constructor]] void remember_inheritance() { inheritance(); }

const char* value_in(Strings environment, const std::string& name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(name + '=')) return *environment + name.size() + 1;
  }
  return nullptr;
}

// The variables that must be set for a child with this environment to be checked.
Variables repairs_for(Strings environment) {
  Variables repairs;
  for (const auto& [name, inherited] : inheritance().variables) {
    const char* value = value_in(environment, name);
    if (value == nullptr || *value == '\0') {
      repairs[name] = inherited;
    } else if (name == kPreloadVariable &&
               std::string_view(value).find(inheritance().own_path) == std::string_view::npos) {
      repairs[name] = inherited + ':' + value;
    }
  }
  return repairs;
}

// False, once that has been reported, for a CUDA program that would run unchecked.
bool may_start(const std::string& path) {
  if (report::journal_folder() == nullptr) return true;
  Executable executable = inspect_executable(path);
  if (executable.obstacle.empty() || !executable.has_device_code) return true;
  record({.kind = report::Kind::unsupported,
          .message = std::move(executable.obstacle),
          .help = std::move(executable.remedy)});
  return false;
}

// `start` takes the repaired environment. Both return an error number.
template <class Start>
int start_checked(const std::string& path, Strings environment, Start start) {
  if (!may_start(path)) return EPERM;
  const Variables repairs = repairs_for(environment);
  if (repairs.empty()) return start(environment);
  std::vector<std::string> added;
  added.reserve(repairs.size());
  std::vector<char*> repaired;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable = *environment;
    if (!repairs.contains(std::string(variable.substr(0, variable.find('=')))))
      repaired.push_back(*environment);
  }
  for (const auto& [name, value] : repairs)
    repaired.push_back(added.emplace_back(name).append("=").append(value).data());
  repaired.push_back(nullptr);
  return start(repaired.data());
}

// As `start_checked`, for a function that replaces this process, and sets errno if it cannot.
template <class Replace>
int replace_checked(const std::string& path, Strings environment, Replace replace) {
  errno = start_checked(path, environment, [&](Strings repaired) {
    const bool was_enrolled = report::withdraw_process();
    replace(repaired);
    const int error = errno;
    if (was_enrolled) report::enrol_process();
    return error;
  });
  return -1;
}

// The C library's own shell calls pass on the process's environment.
void repair_own_environment() {
  for (const auto& [name, value] : repairs_for(environ)) setenv(name.c_str(), value.c_str(), 1);
}

// Up to and with the null that ends them.
std::vector<char*> listed_arguments(const char* first, va_list* rest) {
  std::vector<char*> arguments{const_cast<char*>(first)};
  while (arguments.back() != nullptr) arguments.push_back(va_arg(*rest, char*));
  return arguments;
}

}  // namespace
}  // namespace warpcheck::loader

using warpcheck::loader::find_on_path;
using warpcheck::loader::listed_arguments;
using warpcheck::loader::replace_checked;
using warpcheck::loader::start_checked;
using warpcheck::loader::Strings;

#pragma GCC visibility push(default)
extern "C" {

int execve(const char* path, Strings arguments, Strings environment) noexcept {
  return replace_checked(path, environment,
                         [&](Strings repaired) { WARPCHECK_NEXT(execve)(path, arguments, repaired); });
}

int execvpe(const char* file, Strings arguments, Strings environment) noexcept {
  return replace_checked(find_on_path(file), environment,
                         [&](Strings repaired) { WARPCHECK_NEXT(execvpe)(file, arguments, repaired); });
}

int fexecve(int descriptor, Strings arguments, Strings environment) noexcept {
  return replace_checked("/proc/self/fd/" + std::to_string(descriptor), environment,
                         [&](Strings repaired) { WARPCHECK_NEXT(fexecve)(descriptor, arguments, repaired); });
}

int execveat(int folder, const char* path, Strings arguments, Strings environment, int flags) noexcept {
  const std::string through_folder =
      "/proc/self/fd/" + std::to_string(folder) + (*path != '\0' ? "/" : "") + path;
  return replace_checked(
      folder == AT_FDCWD || *path == '/' ? path : through_folder, environment,
      [&](Strings repaired) { WARPCHECK_NEXT(execveat)(folder, path, arguments, repaired, flags); });
}

int execv(const char* path, Strings arguments) noexcept { return execve(path, arguments, environ); }
int execvp(const char* file, Strings arguments) noexcept { return execvpe(file, arguments, environ); }

int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const std::vector<char*> arguments = listed_arguments(first, &rest);
  va_end(rest);
  return execv(path, arguments.data());
}

int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const std::vector<char*> arguments = listed_arguments(first, &rest);
  va_end(rest);
  return execvp(file, arguments.data());
}

int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const std::vector<char*> arguments = listed_arguments(first, &rest);
  const Strings environment = va_arg(rest, Strings);
  va_end(rest);
  return execve(path, arguments.data(), environment);
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  return start_checked(path, environment, [&](Strings repaired) {
    return WARPCHECK_NEXT(posix_spawn)(child, path, actions, attributes, arguments, repaired);
  });
}

int posix_spawnp(pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  return start_checked(find_on_path(file), environment, [&](Strings repaired) {
    return WARPCHECK_NEXT(posix_spawnp)(child, file, actions, attributes, arguments, repaired);
  });
}

int system(const char* command) {
  warpcheck::loader::repair_own_environment();
  return WARPCHECK_NEXT(system)(command);
}

FILE* popen(const char* command, const char* mode) {
  warpcheck::loader::repair_own_environment();
  return WARPCHECK_NEXT(popen)(command, mode);
}
}
#pragma GCC visibility pop
