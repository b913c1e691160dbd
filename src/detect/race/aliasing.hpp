// Finds reads through the read-only cache, by ld.global.nc, of what the same launch wrote before. That cache
// is not kept up to date, so no barrier or fence makes such a read safe.
#pragma once

#include "detect/race/global_shadow.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// Watches one block at a time, of a kernel that has such reads.
class Aliasing {
 public:
  Aliasing(const HappensBefore& order, Places& places, Reporter& reporter, Targets& targets)
      : order_(order), places_(places), reporter_(reporter), targets_(targets) {}

  // It holds the generation of the last launch that wrote the object.
  static std::atomic<uint32_t>& mark_of(const machine::Region& object, AllocationLines& lines) {
    return lines.written_in[machine::mix(object.address, 0) >> 60];
  }

  // Must see every access to global memory that is not postponed, while it holds no lock.
  void check(const machine::Access& access, AllocationLines& lines, const Shadow& shadow) {
    std::atomic<uint32_t>& written_in = mark_of(*access.object, lines);
    const bool is_written = written_in.load(std::memory_order_relaxed) == shadow.planes.generation();
    if (access.mode.action != machine::Action::read) {
      if (!is_written) written_in.store(shadow.planes.generation(), std::memory_order_relaxed);
    } else if (is_written && access.mode.is_read_only) {
      check_read(access, shadow);
    }
  }

 private:
  void check_read(const machine::Access& access, const Shadow& shadow);
  std::optional<Record> write_before(const machine::Access& access, int lane, const Shadow& shadow) const;
  void report(const machine::Access& access, Lanes lanes, Record write);

  const HappensBefore& order_;
  Places& places_;
  Reporter& reporter_;
  Targets& targets_;
};

}  // namespace warpcheck::detect
