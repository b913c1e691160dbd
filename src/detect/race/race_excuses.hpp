// Decides which exemption, if any, covers a conflict that one block has found. exemptions.hpp has the
// reasons.
#pragma once

#include "detect/race/exemptions.hpp"
#include "detect/race/launch_races.hpp"

namespace warpcheck::detect {

class RaceExcuses {
 public:
  RaceExcuses(const machine::Block& block, LaunchRaces& launch) : block_(block), launch_(launch) {}

  void on_start() {
    published_barrier_time_ = 0;
    has_polled_ = false;
  }

  // Must see every access, to spot the plain reads that Exemption::guess_before_swap covers.
  void note_access(const machine::Access& access, Record record) {
    if (!record.is_write() && record.strength() == Strength::weak) {
      last_plain_read_ = {&access.warp, access.region, record.place()};
    } else if (last_plain_read_.region == access.region && last_plain_read_.warp == &access.warp) {
      if (access.mode.effect == machine::Effect::compares) places().mark_as_guess(last_plain_read_.place);
      last_plain_read_ = {};
    }
  }

  // Must see every device-scope access to global memory, for Exemption::overwrite_after_flag.
  void note_flag_access(const machine::Access& access, const HappensBefore& order) {
    has_polled_ = has_polled_ || access.mode.action == machine::Action::read;
    if (access.mode.action != machine::Action::write) return;
    const uint32_t barrier_time = order.floors_of(access.warp.index()).block;
    if (std::exchange(published_barrier_time_, barrier_time) != barrier_time)
      launch_.flag_stores.add(block_.linear_index(), barrier_time);
  }

  // Must be asked before the access is carried out, while memory still holds the old value.
  std::optional<Exemption> exemption_for(const machine::Access& access, Record record,
                                         const Conflict& conflict) const;

 private:
  struct PlainRead {
    const machine::Warp* warp = nullptr;
    const machine::Region* region = nullptr;
    uint32_t place = 0;
  };

  Places& places() const { return launch_.records->places; }

  const machine::Block& block_;
  LaunchRaces& launch_;
  PlainRead last_plain_read_;
  uint32_t published_barrier_time_ = 0;  // What FlagStores already has for this block.
  bool has_polled_ = false;
};

}  // namespace warpcheck::detect
