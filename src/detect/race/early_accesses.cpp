#include "detect/race/early_accesses.hpp"

namespace warpcheck::detect {

struct EarlyAccesses::LaunchState : machine::Attachment {
  explicit LaunchState(Places& numbering) : places(numbering) {}

  Places& places;
  std::atomic<bool> holds_back_successor = false;
  std::mutex mutex;
  std::map<std::pair<uint32_t, uint64_t>, Touch::Bytes>
      bytes;  // By the number of a place, and a line's address.
};

class EarlyAccesses::Watch final : public machine::BlockObserver {
 public:
  explicit Watch(LaunchState& state) : state_(state) {}

  void on_start() override {
    waited_.fill(0);
    has_any_waited_ = has_allowed_successor_ = false;
  }

  void on_predecessor_awaited(const machine::Warp& warp) override {
    note_waited(warp.index(), warp.active());
    // The successor starts only once every block has allowed it to.
    if (!has_allowed_successor_) state_.holds_back_successor = true;
  }
  void on_successor_allowed(const machine::Warp& /*warp*/) override { has_allowed_successor_ = true; }

  // One thread's wait covers those that synchronise with it afterwards.
  void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) override {
    if ((waited_[warp.index()] & lanes) != 0) note_waited(warp.index(), lanes);
  }
  void on_barrier_release(uint32_t /*id*/, uint32_t /*arrived*/, uint32_t released) override {
    for (const int warp : machine::EachLane(has_any_waited_ ? released : 0))
      note_waited(warp, machine::kAllLanes);
  }

  bool watches_accesses() const override { return true; }
  void before_access(machine::Access& access) override {
    const Lanes early = access.lanes & ~waited_[access.warp.index()];
    if (early == 0 || access.is_remote()) return;
    const bool is_global = access.region->space == machine::Space::global;
    if (is_global) record(access, early);
    // A thread may also wait by reading a flag: one in global memory, or an mbarrier that a waiting thread
    // arrives at.
    const bool polls =
        access.mode.is_strong() && access.mode.action != machine::Action::write && access.mode.is_result_used;
    if (polls && (is_global || has_any_waited_)) note_waited(access.warp.index(), early);
  }

 private:
  void note_waited(uint32_t warp, Lanes lanes) {
    waited_[warp] |= lanes;
    has_any_waited_ = true;
  }

  void record(const machine::Access& access, Lanes lanes) {
    const uint32_t place = state_.places.number_of(access);
    const std::lock_guard lock(state_.mutex);
    for (const int lane : machine::EachLane(lanes)) {
      // An access is aligned to its size, so it lies within one half of a line.
      const uint64_t address = access.region->address + access.offsets[lane];
      state_.bytes[{place, address / kLineSize * kLineSize}][address % kLineSize / 64] |=
          uint64_t{access.used_bytes()} << address % 64;
    }
  }

  LaunchState& state_;
  std::array<Lanes, 32> waited_{};  // By warp.
  bool has_any_waited_ = false;
  bool has_allowed_successor_ = false;
};

void EarlyAccesses::on_launch_start(Launch& launch) {
  if (launch.config().may_start_early)
    launch.attach(this, std::make_unique<LaunchState>(places_[&launch.kernel()]));
}

std::unique_ptr<machine::BlockObserver> EarlyAccesses::watch(const machine::Block& block) {
  const Launch& launch = block.launch();
  if (!launch.config().may_start_early || !launch.config().is_checked) return nullptr;
  return std::make_unique<Watch>(launch.attachment<LaunchState>(this));
}

Footprint EarlyAccesses::footprint_of(const Launch& launch) const {
  auto& state = launch.attachment<LaunchState>(this);
  Footprint footprint;
  for (const auto& [key, bytes] : state.bytes) {
    const auto [number, line] = key;
    const AccessPlace& place = state.places[number];
    footprint.add({line, line + kLineSize, bytes, &place, place.mode.action != machine::Action::read,
                   place.mode.is_strong()});
  }
  return footprint;
}

bool EarlyAccesses::holds_back_successor(const Launch& launch) const {
  return !launch.config().is_checked || launch.attachment<LaunchState>(this).holds_back_successor;
}

}  // namespace warpcheck::detect
