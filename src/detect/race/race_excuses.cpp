#include "detect/race/race_excuses.hpp"

namespace warpcheck::detect {
namespace {

// Whether both accesses are non-atomic stores, and the later leaves the racing bytes as they are.
bool stores_same_value(const machine::Access& access, Record record, const Conflict& conflict) {
  if (access.mode.action != machine::Action::write || record.kind() != conflict.earlier.kind() ||
      record.strength() > Strength::other_warps) {
    return false;
  }
  // Lower lanes of this same store count as earlier, although their values are not in memory yet.
  const uint64_t offset = access.offsets[conflict.lane];
  const Lanes lower = machine::lanes_where(access.lanes & (machine::lane_bit(conflict.lane) - 1),
                                           [&](int lane) { return access.offsets[lane] == offset; });
  const std::byte* before =
      lower != 0 ? access.value(machine::first_lane(lower)) : access.data(conflict.lane);
  return machine::lanes_where(conflict.bytes, [&](int byte) {
           const uint64_t at = conflict.word_offset + byte - offset;
           assert(at < access.mode.size);
           return before[at] != access.value(conflict.lane)[at];
         }) == 0;
}

}  // namespace

std::optional<Exemption> RaceExcuses::exemption_for(const machine::Access& access, Record record,
                                                    const Conflict& conflict) const {
  const Record earlier = conflict.earlier;
  assert(record.is_write() || earlier.is_write());
  if (access.region == &block_.shared_regions()[machine::Kernel::kReservedShared])
    return Exemption::reserved_shared_memory;
  if (record.is_write() && earlier.is_write()) {
    if (stores_same_value(access, record, conflict)) return Exemption::same_value_stores;
    return std::nullopt;
  }
  if (record.is_write() && has_polled_ && launch_.flag_stores.has_one_after(conflict.epoch))
    return Exemption::overwrite_after_flag;
  const auto [read, write] = record.is_write() ? std::pair(earlier, record) : std::pair(record, earlier);
  if (write.strength() >= Strength::block && places().is_guess(read.place()))
    return Exemption::guess_before_swap;
  return std::nullopt;
}

}  // namespace warpcheck::detect
