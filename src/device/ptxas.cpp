#include "device/ptxas.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "device/hidden_process.hpp"
#include "loader/executables.hpp"

namespace warpcheck::device {
namespace {

std::string find_ptxas() {
  std::vector<std::string> candidates{loader::find_on_path("ptxas")};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* toolkit = std::getenv(variable))
      candidates.push_back(std::string(toolkit) + "/bin/ptxas");
  }
  candidates.emplace_back("/usr/local/cuda/bin/ptxas");
  const auto found = std::ranges::find_if(candidates, [](const std::string& path) {
    return path.find('/') != std::string::npos && access(path.c_str(), X_OK) == 0;
  });
  return found != candidates.end() ? *found : "";
}

// ptxas parses all that it is given, so the other kernels' bodies are emptied. Debug information refers to
// their labels, and needs them all.
std::string text_for(const ptx::Module& unit, const ptx::Function& kernel) {
  std::vector<std::string_view> others;
  for (const auto& [name, function] : unit.functions()) {
    if (function.is_kernel && &function != &kernel && !unit.is_for_debugging())
      others.push_back(function.body_text);
  }
  std::ranges::sort(others, {}, [](std::string_view body) { return body.data(); });
  std::string text;
  const char* rest = unit.text().data();
  for (const std::string_view body : others) {
    text.append(rest, std::to_address(body.begin())).append("{ret;}");
    rest = body.data() + body.size();
  }
  return text.append(rest, unit.text().data() + unit.text().size());
}

// Only the options that bear on registers are passed on, since others name files to write.
void add_options(std::vector<std::string>& command, std::string_view options) {
  static constexpr std::array kRelevant{"maxrregcount",
                                        "O",
                                        "opt-level",
                                        "maxntid",
                                        "minnctapersm",
                                        "regUsageLevel",
                                        "register-usage-level",
                                        "override-directive-values",
                                        "dont-merge-basicblocks",
                                        "return-at-end",
                                        "fmad"};
  std::istringstream words{std::string(options)};
  bool is_relevant = false;
  for (std::string word; words >> word;) {
    if (const size_t dashes = word.find_first_not_of('-'); dashes != 0 && dashes != std::string::npos) {
      is_relevant = word == "-g" || std::ranges::any_of(kRelevant, [&](const char* name) {
                      return std::string_view(word).substr(dashes).starts_with(name);
                    });
    }
    if (is_relevant) command.push_back(word);
  }
}

}  // namespace

std::optional<uint32_t> count_registers_with_ptxas(const ptx::Module& unit, const ptx::Function& kernel,
                                                   int arch, std::string_view options) {
  const std::string ptxas = find_ptxas();
  if (ptxas.empty()) return std::nullopt;
  const std::string target = arch == unit.arch() ? std::string(unit.target()) : "sm_" + std::to_string(arch);
  std::vector<std::string> command{ptxas,
                                   "-v",
                                   "-w",
                                   "-arch",
                                   target,
                                   "-e",
                                   std::string(kernel.name),
                                   "-o",
                                   "/dev/null",
                                   "/proc/self/fd/0"};
  add_options(command, options);
  const std::string output = run_hidden(command, text_for(unit, kernel)).value_or("");
  constexpr std::string_view kLead = ": Used ";
  const size_t lead = output.find(kLead);
  if (lead == std::string::npos) return std::nullopt;
  uint32_t registers = 0;
  std::from_chars(output.data() + lead + kLead.size(), output.data() + output.size(), registers);
  return registers != 0 ? std::optional(registers) : std::nullopt;
}

}  // namespace warpcheck::device
