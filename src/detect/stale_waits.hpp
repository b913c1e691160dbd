// Notices when a wait for an mbarrier is satisfied by a phase that the same wait has seen before. That is no
// fault in itself, but if a race follows, the wait's parity is its likely cause.
#pragma once

#include "detect/reporter.hpp"
#include "machine/block.hpp"

namespace warpcheck::detect {

class StaleWaits final : public machine::BlockExtension {
 public:
  static void note(const Place& wait, const machine::Completion& seen);
  // Replaces the finding's advice if the warp's latest wait was stale.
  static void explain(Finding& finding, const machine::Block& block, uint32_t warp, const Reporter& reporter);

 private:
  struct Seen {
    uint32_t phases = 0;
    Lanes lanes = 0;
  };

  std::unordered_map<uint64_t, Seen> latest_;                // By warp, source line and barrier.
  std::array<std::vector<const machine::Site*>, 32> stale_;  // By warp: its latest wait, if that was stale.
};

}  // namespace warpcheck::detect
