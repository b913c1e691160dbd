// The shape of a launch's clusters, which the launch, the kernel's code or its settings may give.
#pragma once

#include "device/kernels.hpp"
#include "device/launches.hpp"

namespace warpcheck::device {

// What the kernel itself asks for. It has zeros where nothing has been set.
std::array<uint32_t, 3> required_cluster(const LoadedKernel& kernel);
void set_required_cluster(const LoadedKernel& kernel, size_t axis, int blocks);

// Empty for a launch without clusters.
std::optional<machine::Dim3> cluster_of(const LoadedKernel& kernel, const LaunchRequest& request);
// Why a GPU would turn down the launch's clusters. Empty if it would not.
std::optional<std::string> objection_to_clusters(const LoadedKernel& kernel, const LaunchRequest& request);

int largest_cluster(Call& call, const LaunchRequest& request);
int most_resident_clusters(Call& call, const LaunchRequest& request);

}  // namespace warpcheck::device
