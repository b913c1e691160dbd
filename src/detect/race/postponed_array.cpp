#include "detect/race/postponed_array.hpp"

namespace warpcheck::detect {

bool PostponedArray::grow(LogBudget& budget) {
  constexpr size_t kFirstLogSize = 4096;
  const size_t added = std::max(log_.size(), kFirstLogSize);
  if (added > budget.for_logs) return false;
  budget.for_logs -= added;
  machine::ZeroedBuffer larger(log_.size() + added);
  std::copy_n(log_.data(), used_, larger.data());
  log_ = std::move(larger);
  return true;
}

void PostponedArray::replay(const Shadow& shadow, const CheckRules& rules) {
  Replay replay(shadow, rules);
  for_each_logged({log_.data(), used_}, std::ref(replay));
  stage_ = Stage::checked;
}

void PostponedArray::choose_precedent(const WarpAccess& first, const machine::Offsets& offsets,
                                      HappensBefore::Floors floors, const EpochPacking& packing) {
  key_ = machine::mix(uint64_t{first.record.place()} << 32 | first.lanes,
                      offsets[machine::first_lane(first.lanes)] << 5 | first.warp);
  const auto found = precedents_.find(key_);
  stage_ = found != precedents_.end() ? Stage::repeating : Stage::unwritten;
  if (stage_ == Stage::unwritten) return;
  precedent_ = found->second;
  const uint32_t earlier_floor = reinterpret_cast<const LoggedAccess*>(precedent_.data())->floors.block;
  later_bits_ = packing.bits_of_time(floors.block) - packing.bits_of_time(earlier_floor);
}

void PostponedArray::part_from_precedent(uint32_t block_floor) {
  assert(used_ <= log_.size() && "the precedent came from this log, which never shrinks");
  stage_ = used_ != 0 ? Stage::unscreened : Stage::unwritten;
  std::copy_n(precedent_.data(), used_, log_.data());
  for (size_t at = 0; at < used_;) {
    auto& logged = *reinterpret_cast<LoggedAccess*>(log_.data() + at);
    logged.access.record = Record(logged.access.record.bits() + later_bits_);
    logged.floors = {block_floor, block_floor + since_barrier(logged.floors)};
    at += logged.size();
  }
}

void PostponedArray::keep_as_precedent(LogBudget& budget) {
  constexpr size_t kBytesOfEntry = 128;  // What the table takes.
  if (used_ + kBytesOfEntry > budget.for_precedents) return;
  const auto [entry, is_new] = precedents_.try_emplace(key_);
  std::vector<std::byte>& precedent = entry->second;
  budget.for_precedents -= used_ - std::min(used_, precedent.capacity()) + (is_new ? kBytesOfEntry : 0);
  precedent.assign(log_.data(), log_.data() + used_);
}

bool PostponedArray::screen_log(const machine::Region& array, uint32_t alignment,
                                const EpochPacking& packing) {
  const std::span<const std::byte> log(log_.data(), used_);
  for_each_logged(log, [&](const LoggedAccess& logged) {
    alignment = std::min<uint32_t>(alignment, logged.access.size);
  });
  if (!screen_.fits(alignment)) screen_.refine(array.size, alignment);
  screen_.restart();
  stage_ = Stage::screened;
  bool passes = true;
  for_each_logged(log, [&](const LoggedAccess& logged) {
    passes = passes && screen_.passes(logged.access, logged.offsets_of(0),
                                      packing.epoch_of(logged.access.record, 0).time, logged.floors);
  });
  return passes;
}

}  // namespace warpcheck::detect
