#include "device/clusters.hpp"

#include <fmt/format.h>

namespace warpcheck::device {
namespace {

constexpr uint32_t kLargestPortableCluster = 8;
constexpr uint32_t kLargestCluster = 16;

std::string text_of_cluster(machine::Dim3 shape) {
  return fmt::format("({}, {}, {})", shape.x, shape.y, shape.z);
}

uint32_t most_blocks_in_cluster(const LoadedKernel& kernel) {
  if (kernel.card.arch < 90) return 1;
  const uint32_t most = kernel.settings.allows_large_clusters ? kLargestCluster : kLargestPortableCluster;
  const uint32_t bound = kernel.code.function().most_cluster_blocks;
  return bound != 0 ? std::min(bound, most) : most;
}

// A GPU answers a question about clusters that are too large even for the non-portable size.
void check_for_question(const LoadedKernel& kernel, const LaunchRequest& request) {
  const bool is_beyond_all = kernel.settings.allows_large_clusters &&
                             cluster_of(kernel, request).value_or(machine::Dim3{}).count() > kLargestCluster;
  require(is_beyond_all || !objection_to_clusters(kernel, request), Error::invalid_cluster_size);
}

}  // namespace

std::array<uint32_t, 3> required_cluster(const LoadedKernel& kernel) {
  const std::vector<uint32_t>& compiled = kernel.code.function().cluster_shape;
  return compiled.empty() ? kernel.settings.cluster : std::array{compiled[0], compiled[1], compiled[2]};
}

void set_required_cluster(const LoadedKernel& kernel, size_t axis, int blocks) {
  require(blocks >= 0 && kernel.code.function().cluster_shape.empty());
  kernel.settings.cluster.at(axis) = blocks;
}

std::optional<machine::Dim3> cluster_of(const LoadedKernel& kernel, const LaunchRequest& request) {
  const auto is_set = [](machine::Dim3 shape) { return (shape.x | shape.y | shape.z) != 0; };
  if (request.cluster && is_set(*request.cluster)) return request.cluster;
  const auto [x, y, z] = required_cluster(kernel);
  return is_set({x, y, z}) ? std::optional(machine::Dim3{x, y, z}) : std::nullopt;
}

std::optional<std::string> objection_to_clusters(const LoadedKernel& kernel, const LaunchRequest& request) {
  const std::optional<machine::Dim3> cluster = cluster_of(kernel, request);
  if (!cluster) {
    if (kernel.code.function().needs_cluster)
      return "the kernel needs clusters, and the launch gives them no shape";
    return std::nullopt;
  }
  const std::string subject = "clusters of " + text_of_cluster(*cluster);
  const std::array<uint32_t, 3> required = required_cluster(kernel);
  for (size_t axis = 0; axis < 3; ++axis) {
    if ((*cluster)[axis] == 0) return subject + " have no blocks";
    if (required.at(axis) != 0 && required.at(axis) != (*cluster)[axis])
      return subject + " are not the kernel's own " +
             text_of_cluster({required[0], required[1], required[2]});
    if (request.grid[axis] % (*cluster)[axis] != 0)
      return subject + " do not divide the grid of " + text_of_cluster(request.grid);
  }
  if (cluster->count() > most_blocks_in_cluster(kernel))
    return fmt::format("{} have more blocks than the limit of {}", subject, most_blocks_in_cluster(kernel));
  return std::nullopt;
}

int largest_cluster(Call& call, const LaunchRequest& request) {
  const LoadedKernel kernel(call, *request.kernel);
  if (cluster_of(kernel, request)) check_for_question(kernel, request);
  return static_cast<int>(most_blocks_in_cluster(kernel));
}

int most_resident_clusters(Call& call, const LaunchRequest& request) {
  const LoadedKernel kernel(call, *request.kernel);
  check_for_question(kernel, request);
  const std::optional<machine::Dim3> cluster = cluster_of(kernel, request);
  if (!cluster) return 0;
  const int blocks =
      kernel.blocks_per_multiprocessor(static_cast<int>(request.block.count()), request.dynamic_shared_size);
  return kernel.card.multiprocessors / static_cast<int>(cluster->count()) * blocks;
}

}  // namespace warpcheck::device
