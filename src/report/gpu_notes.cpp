#include "report/gpu_notes.hpp"

#include <algorithm>
#include <fstream>

#include <nlohmann/json.hpp>

#include "report/journal.hpp"
#include "report/json.hpp"

namespace warpcheck::report {
namespace {

constexpr const char* kGpuNotesFile = "gpu-notes";
constexpr const char* kStatisticsFile = "gpu-statistics";

void append_note(const GpuRun& part) {
  std::ofstream file(std::filesystem::path(journal_folder()) / kGpuNotesFile, std::ios::app);
  if (!(file << serialize(part, -1) << std::flush))
    JournalWriter::of_this_process()->add(Counter::lost_records);
}

}  // namespace

void note_unchecked(const UncheckedKernel& kernel) { append_note({.unchecked = {kernel}}); }

void note_sample(uint64_t sampled_blocks, uint64_t dropped_blocks) {
  append_note({.sampled_blocks = sampled_blocks, .dropped_blocks = dropped_blocks});
}

void note_statistics(const std::string& line) {
  std::ofstream(std::filesystem::path(journal_folder()) / kStatisticsFile, std::ios::app) << line + '\n';
}

std::set<std::string> read_statistics(const std::filesystem::path& folder) {
  std::ifstream file(folder / kStatisticsFile);
  std::set<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.insert(line);
  return lines;
}

void read_gpu_notes(const std::filesystem::path& folder, GpuRun& run) {
  std::ifstream file(folder / kGpuNotesFile);
  for (std::string line; std::getline(file, line);) {
    // A process that was killed may have left half a line, and the run is then incomplete anyway.
    const auto note = nlohmann::ordered_json::parse(line, nullptr, false);
    if (!note.is_discarded()) add_to(run, note);
  }
}

void add_to(GpuRun& total, const GpuRun& part) {
  total.sampled_blocks += part.sampled_blocks;
  total.dropped_blocks += part.dropped_blocks;
  for (const std::string& check : part.sampled_checks) {
    if (std::ranges::count(total.sampled_checks, check) == 0) total.sampled_checks.push_back(check);
  }
  for (const UncheckedKernel& kernel : part.unchecked) {
    const auto known = std::ranges::find_if(total.unchecked, [&](const UncheckedKernel& other) {
      return other.name == kernel.name && other.reason == kernel.reason;
    });
    known != total.unchecked.end() ? void(known->launches += kernel.launches)
                                   : total.unchecked.push_back(kernel);
  }
}

}  // namespace warpcheck::report
