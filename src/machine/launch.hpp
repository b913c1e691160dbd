// One run of a kernel over a grid.
#pragma once

#include <chrono>

#include "machine/kernel.hpp"
#include "machine/machine.hpp"

namespace warpcheck::report {
struct LaunchLabels;
}

namespace warpcheck::machine {

class DeviceRuntime;
class Scheduler;

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint64_t count() const { return uint64_t{x} * y * z; }
  uint32_t operator[](size_t axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  Dim3 unflatten(uint64_t index) const {
    if (index < x) return {static_cast<uint32_t>(index), 0, 0};
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;  // At most 1,024 threads.
  uint32_t dynamic_shared_size = 0;
  std::vector<std::byte> arguments;
  CallStack launched_at;
  std::shared_ptr<const report::LaunchLabels> labels;  // Only observers read them. They may be null.
  uint64_t grid_workspace = 0;                         // The address that a grid barrier uses.
  int device = 0;
  uint64_t reachable_devices = 1;  // A bit for each.
  uint32_t multiprocessors = 1;
  uint64_t most_resident_blocks = 1024;
  bool is_checked = true;  // Observers report nothing of a launch that is not, unless it fails.
  // A GPU could start it before the kernel ahead of it on its stream has ended. Here it still runs after.
  bool may_start_early = false;
  uint64_t heap_limit = uint64_t{8} << 20;
  Dim3 cluster;  // In blocks. It divides the grid.
  bool has_explicit_clusters = false;
  std::vector<uint64_t> sampled_clusters;  // If there are any, only the clusters with these numbers run.

  // Blocks are numbered cluster by cluster, and by rank within each.
  Dim3 block_at(uint64_t number) const;
};

class alignas(kCacheLine) Launch {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Progress {
    finished,
    paused,
    stalled,  // Every thread waits, and only a write from outside could change that.
  };

  Launch(Machine& machine, Kernel& kernel, LaunchConfig config);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  Progress advance(Clock::time_point pause_at);
  // Ends an unfinished launch, and reports where its threads stand. False if it had none to report, because
  // it was paused between two blocks.
  bool give_up(Failure failure);
  // After a stall: whether the waiting threads read memory that host code can write unseen.
  bool waits_on_host() const;
  // After a stall: whether anything had changed since the last.
  bool has_moved() const;
  uint64_t blocks_started() const;

  Machine& machine() const { return machine_; }
  const Kernel& kernel() const { return kernel_; }
  const LaunchConfig& config() const { return config_; }
  uint32_t warps_per_block() const { return warps_per_block_; }
  // Whether several workers may be running its blocks at once.
  bool has_rivals() const { return machine_.pool.workers() > 1 && config_.grid.count() > 1; }
  // Whether a block may touch the shared memory of another.
  bool shares_shared_memory() const {
    return config_.cluster.count() > 1 && kernel_.abilities().reaches_other_blocks;
  }
  bool watches_floats() const { return watches_floats_; }
  // One coordinate of each thread of a warp.
  const uint32_t* thread_coordinates(uint32_t warp, size_t axis) const {
    return &thread_coordinates_[(size_t{warp} * 3 + axis) * kWarpSize];
  }
  const std::vector<Region>& parameter_regions() const { return parameter_regions_; }

  // Null unless the kernel calls the device runtime.
  DeviceRuntime* device_runtime() const { return device_runtime_.get(); }

  // The first failure stands.
  void fail(Failure failure);
  Failure failure() const { return failure_; }
  // True for the first few hundred calls.
  bool may_print_assertion();

  // What an observer keeps for this launch. It sets that when the launch starts.
  void attach(const Observer* owner, std::unique_ptr<Attachment> state) {
    attachments_.emplace_back(owner, std::move(state));
  }
  template <class State>
  State& attachment(const Observer* owner) const {
    auto entry = attachments_.begin();
    while (entry->first != owner) ++entry;
    return static_cast<State&>(*entry->second);
  }

  template <class... Parameters, class... Arguments>
  void notify(void (Observer::*event)(Parameters...), const Arguments&... arguments) const {
    for (Observer* observer : machine_.observers) (observer->*event)(arguments...);
  }

 private:
  void end();

  Machine& machine_;
  Kernel& kernel_;
  LaunchConfig config_;
  uint32_t warps_per_block_;
  bool watches_floats_ = false;
  std::vector<uint32_t> thread_coordinates_;
  std::vector<Region> parameter_regions_;
  std::atomic<Failure> failure_ = Failure::none;
  std::atomic<uint64_t> printed_assertions_ = 0;
  std::vector<std::pair<const Observer*, std::unique_ptr<Attachment>>> attachments_;
  std::unique_ptr<DeviceRuntime> device_runtime_;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace warpcheck::machine
