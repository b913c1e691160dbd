#include "report/processes.hpp"

#include <unistd.h>

#include <atomic>
#include <fstream>
#include <sstream>

#include "report/journal.hpp"

namespace warpcheck::report {
namespace {

constexpr const char* kProcessExtension = ".process";

std::atomic<pid_t> enrolled_process = 0;
const std::filesystem::path* enrolment;

// When the process started, which tells it from a later one with the same id. Empty once it has ended.
std::string start_time_of(const std::string& process) {
  constexpr int kFieldsFromStateToStart = 19;
  std::string line;
  std::getline(std::ifstream("/proc/" + process + "/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  if (!(fields >> field) || field == "Z") return {};
  for (int skipped = 0; skipped < kFieldsFromStateToStart; ++skipped) fields >> field;
  return field;
}

}  // namespace

bool enrol_process() {
  // The start time is in the name, so that the file takes no room on a disk that is nearly full.
  enrolment =
      new std::filesystem::path(std::filesystem::path(journal_folder()) /
                                (std::to_string(getpid()) + '.' + start_time_of("self") + kProcessExtension));
  enrolled_process = getpid();
  return std::ofstream(*enrolment).is_open();
}

bool withdraw_process() { return enrolled_process == getpid() && unlink(enrolment->c_str()) == 0; }

std::vector<LeftProcess> processes_left_in(const std::filesystem::path& folder) {
  std::vector<LeftProcess> left;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != kProcessExtension) continue;
    const std::string id = entry.path().stem().stem();
    const std::string started = start_time_of(id);
    left.push_back({std::stoi(id), !started.empty() && '.' + started == entry.path().stem().extension()});
  }
  return left;
}

}  // namespace warpcheck::report
