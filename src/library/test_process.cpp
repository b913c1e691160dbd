// Runs a test in a process of its own. Its results come back through a file, as fields that end in a zero.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include <warpcheck/detail/testing.hpp>

namespace warpcheck::detail {
namespace {

constexpr const char* kResultsVariable = "WARPCHECK_TEST_RESULTS";

std::vector<std::string> fields_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> fields;
  for (std::string field; std::getline(file, field, '\0');) fields.push_back(field);
  return fields;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string not_started(int error) { return std::string("could not be started: ") + std::strerror(error); }

// Returns how it ended, unless that was with 0.
std::string run(const std::string& folder, std::vector<std::string> command,
                std::vector<std::string> environment) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  std::fflush(nullptr);
  pid_t child = 0;
  const int error = posix_spawn(&child, "/proc/self/exe", &actions, nullptr, pointers_to(command).data(),
                                pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return not_started(error);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return std::string("could not be waited for: ") + std::strerror(errno);
  }
  if (WIFSIGNALED(status)) return std::string("was ended by a signal: ") + strsignal(WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : "exited with " + std::to_string(WEXITSTATUS(status));
}

// Taken out of the environment, or a death test's child would take itself for the test's process.
const std::string& results_path() {
  static const std::string& path = *[] {
    const char* value = std::getenv(kResultsVariable);
    auto* copy = new std::string(value == nullptr ? "" : value);
    unsetenv(kResultsVariable);
    return copy;
  }();
  return path;
}

}  // namespace

child_run run_in_child(const std::string& folder, const std::vector<std::string>& arguments,
                       const std::vector<std::string>& unset) {
  const int results = memfd_create("warpcheck-test", 0);
  if (results < 0) return {.abnormal_end = not_started(errno)};
  const std::string path = "/proc/self/fd/" + std::to_string(results);
  std::vector<std::string> command = fields_of("/proc/self/cmdline");
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<std::string> environment{kResultsVariable + ('=' + path)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (std::ranges::find(unset, name) == unset.end()) environment.emplace_back(*entry);
  }
  child_run child{.abnormal_end = run(folder, std::move(command), std::move(environment))};
  const std::vector<std::string> fields = fields_of(path);
  close(results);
  for (size_t at = 0; at + 4 <= fields.size(); at += 4) {
    child.parts.push_back({std::stoi(fields[at]), fields[at + 1], std::stoi(fields[at + 2]), fields[at + 3]});
  }
  return child;
}

bool is_test_child() { return !results_path().empty(); }

void send_to_parent(const test_part& part) {
  std::ofstream(results_path(), std::ios::app) << std::to_string(part.type) << '\0' << part.file << '\0'
                                               << std::to_string(part.line) << '\0' << part.message << '\0';
}

}  // namespace warpcheck::detail
