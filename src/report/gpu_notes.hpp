// What a run on a GPU did not check, and how much it sampled. It travels in the journal's folder.
#pragma once

#include <filesystem>
#include <set>

#include "report/report.hpp"

namespace warpcheck::report {

// Under --gpu the checks read this variable, so that a CPU device that stands in for the GPU keeps its own
// journal.
inline constexpr const char* kGpuJournalVariable = "WARPCHECK_GPU_JOURNAL";

// The variable that names this library's journal. It is the usual one unless the library defines this
// function.
const char* journal_variable();

// Each adds to what has been noted before.
void note_unchecked(const UncheckedKernel& kernel);
void note_sample(uint64_t sampled_blocks, uint64_t dropped_blocks);

// For --statistics: a line about the checks that a kernel has been given.
void note_statistics(const std::string& line);
// Each line once.
std::set<std::string> read_statistics(const std::filesystem::path& folder);

void read_gpu_notes(const std::filesystem::path& folder, GpuRun& run);
void add_to(GpuRun& total, const GpuRun& part);

}  // namespace warpcheck::report
