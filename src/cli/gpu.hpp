// The command's side of --gpu.
#pragma once

#include "report/report.hpp"
#include "report/settings.hpp"

namespace warpcheck::cli {

// The architecture of the first GPU, such as 90. Throws if there is none.
int architecture_of_gpu();

// Adds what the checked processes have noted, and a gap if any kernel ran unchecked.
void add_gpu_run(report::Report& report, const report::Settings& settings,
                 const std::filesystem::path& journal);

// For the summary: which checks ran.
std::string checks_of(const report::GpuRun& run);
// A line for each reason why kernels ran unchecked, with their names.
std::string unchecked_kernels_of(const report::GpuRun& run);

}  // namespace warpcheck::cli
