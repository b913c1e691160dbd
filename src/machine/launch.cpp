#include "machine/launch.hpp"

#include <cstdlib>

#include "machine/device_runtime.hpp"
#include "machine/scheduler.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint64_t kMostPrintedAssertions = 256;

}  // namespace

Dim3 LaunchConfig::block_at(uint64_t number) const {
  if (cluster.count() == 1) return grid.unflatten(number);
  const Dim3 outer =
      Dim3{grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z}.unflatten(number / cluster.count());
  const Dim3 inner = cluster.unflatten(number % cluster.count());
  return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y, outer.z * cluster.z + inner.z};
}

Launch::Launch(Machine& machine, Kernel& kernel, LaunchConfig config)
    : machine_(machine),
      kernel_(kernel),
      config_(std::move(config)),
      warps_per_block_(round_up(config_.block.count(), kWarpSize) / kWarpSize),
      thread_coordinates_(size_t{warps_per_block_} * 3 * kWarpSize) {
  kernel.link_addressed_functions();
  if (kernel.abilities().calls_device_runtime)
    device_runtime_ = std::make_unique<DeviceRuntime>(kernel.program().addressed_functions());
  for (uint32_t thread = 0; thread < config_.block.count(); ++thread) {
    const Dim3 index = config_.block.unflatten(thread);
    for (size_t axis = 0; axis < 3; ++axis) {
      thread_coordinates_[(thread / kWarpSize * 3 + axis) * kWarpSize + thread % kWarpSize] = index[axis];
    }
  }
  config_.arguments.resize(kernel.arguments_size() + kRegionSlack);
  for (size_t index = 0; index < kernel.parameters().size(); ++index) {
    const auto [offset, size] = kernel.parameters()[index];
    parameter_regions_.push_back({.address = parameter_address(index, offset),
                                  .size = size,
                                  .data = &config_.arguments[offset],
                                  .space = Space::param,
                                  .position = offset});
  }
  for (Observer* observer : machine.observers) {
    watches_floats_ = watches_floats_ || observer->watches_floats();
    observer->on_launch_start(*this);
  }
  scheduler_ = std::make_unique<Scheduler>(*this);
}

Launch::~Launch() = default;

Launch::Progress Launch::advance(Clock::time_point pause_at) {
  kernel_.bind_arguments(config_.arguments.data());
  // So that short tests can cover native code too.
  static const bool is_eager = std::getenv("WARPCHECK_NATIVE") != nullptr;
  if (is_eager) kernel_.make_native();
  const Clock::time_point start = Clock::now();
  const Progress progress = scheduler_->advance(pause_at);
  kernel_.note_time_run(Clock::now() - start);
  if (progress == Progress::finished) end();
  return progress;
}

bool Launch::give_up(Failure failure) {
  const std::vector<const Block*> blocks = scheduler_->resident_blocks();
  if (failure_ == Failure::none && !blocks.empty()) notify(&Observer::on_hang, std::span(blocks), failure);
  fail(failure);
  end();
  return !blocks.empty();
}

void Launch::end() {
  scheduler_.reset();
  for (Observer* observer : machine_.observers) observer->on_launch_end(*this);
}

bool Launch::waits_on_host() const { return scheduler_->waits_on_host(); }

uint64_t Launch::blocks_started() const { return scheduler_->blocks_started(); }

bool Launch::has_moved() const { return scheduler_->has_moved(); }

void Launch::fail(Failure failure) {
  Failure none = Failure::none;
  failure_.compare_exchange_strong(none, failure);
}

bool Launch::may_print_assertion() { return printed_assertions_++ < kMostPrintedAssertions; }

}  // namespace warpcheck::machine
