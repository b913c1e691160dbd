// Finds bulk copies and wgmmas that read what ordinary stores put in shared memory, with no proxy fence
// between the two. The fence may be the writer's, or that of any thread which the store happens before.
#pragma once

#include "detect/race/places.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// Watches one block at a time.
class UnfencedStores {
 public:
  UnfencedStores(const machine::Block& block, const HappensBefore& order, Places& places, Reporter& reporter,
                 Targets& targets)
      : block_(block),
        order_(order),
        places_(places),
        reporter_(reporter),
        targets_(targets),
        stores_(block.shared_storage_size() / 4 + 1) {}

  void on_start();
  void on_proxy_fence(const Place& place);
  // Must see every access to shared memory.
  void check(const machine::Access& access, uint32_t place);

 private:
  // The latest store to a word.
  struct Store {
    uint32_t time = 0;
    uint16_t place = 0;
    uint8_t warp = 0;
    uint8_t lane : 5 = 0;
    bool is_unfenced : 1 = false;
    bool is_listed : 1 = false;
  };

  bool precedes(const Store& store, uint32_t warp, int lane) const;
  void report(const machine::Access& access, uint32_t byte, const Store& store);

  const machine::Block& block_;
  const HappensBefore& order_;
  Places& places_;
  Reporter& reporter_;
  Targets& targets_;
  std::vector<Store> stores_;  // By word.
  std::vector<uint32_t>
      listed_;  // The words that may be unfenced, so that a fence need not visit the others.
};

}  // namespace warpcheck::detect
