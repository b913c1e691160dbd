// Notices when a kernel reaches pinned or managed memory, and which words there it uses as flags. Unlike a
// footprint, this is known while the kernel still runs, which is when the host may act on a flag.
#pragma once

#include <map>

#include "detect/host/byte_range.hpp"
#include "detect/reporter.hpp"

namespace warpcheck::detect {

// The flags of one launch. Every method may be called from any thread.
class HostFlags {
 public:
  enum Role : uint8_t {
    raised = 1,  // The kernel writes it in a way that the host may wait for.
    polled = 2,  // The kernel reads it in a way that lets it wait for the host.
    // The kernel uses the result of a plain atomic update. That is a poll only if the host answers in time.
    updated = 4,
  };

  void add(uint64_t address, uint32_t size, unsigned roles);
  bool has(ByteRange bytes, unsigned roles) const;
  // One address for each flag.
  std::vector<uint64_t> with(unsigned roles) const;

  std::atomic<bool> has_reached_host_memory = false;
  std::atomic<bool> has_fenced = false;

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, uint8_t> roles_;  // By a word's address.
};

class HostFlagFinder final : public machine::Observer {
 public:
  // It is called on a worker, before the access. The roles are 0 for an access that is not to a flag.
  using OnReached = std::function<void(const machine::Allocation&, const HostFlags&, unsigned roles)>;

  HostFlagFinder(bool is_volatile_strict, OnReached on_reached)
      : is_volatile_strict_(is_volatile_strict), on_reached_(std::move(on_reached)) {}

  // Before the launch first advances. Launches that are not followed pay nothing.
  std::shared_ptr<HostFlags> follow(const Launch& launch);

  void on_launch_end(Launch& launch) override;
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;

 private:
  class Watch;

  const bool is_volatile_strict_;
  const OnReached on_reached_;
  std::mutex mutex_;
  std::map<const Launch*, std::shared_ptr<HostFlags>> followed_;
};

}  // namespace warpcheck::detect
