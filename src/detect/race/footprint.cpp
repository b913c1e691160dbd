#include "detect/race/footprint.hpp"

#include "detect/race/exemptions.hpp"

namespace warpcheck::detect {
namespace {

Touch::Bytes bytes_between(uint64_t first, uint64_t end) {
  const auto below = [](uint64_t count, uint64_t half) {
    return count <= half * 64 ? 0 : count >= half * 64 + 64 ? UINT64_MAX : (uint64_t{1} << count % 64) - 1;
  };
  return {below(end, 0) & ~below(first, 0), below(end, 1) & ~below(first, 1)};
}

// For two touches that share a byte, which at least one of them writes.
std::optional<Exemption> exemption_for(const Touch& first, const Touch& second, bool may_communicate) {
  const auto is_polled = [](const Touch& copy, const Touch& poll) {
    return copy.place == nullptr && poll.is_atomic && !poll.is_write;
  };
  if (is_polled(first, second) || is_polled(second, first)) return Exemption::copy_to_polled_flag;
  if (may_communicate && first.is_atomic && second.is_atomic) return Exemption::communicating_kernels;
  return std::nullopt;
}

}  // namespace

void Footprint::add_range(uint64_t address, uint64_t size, bool is_write) {
  for (const uint64_t end = address + size; address < end;) {
    const uint64_t line = address / kLineSize * kLineSize;
    const bool is_whole = address == line && end - line >= kLineSize;
    const uint64_t stop = is_whole ? end / kLineSize * kLineSize : line + kLineSize;
    add({line, stop, bytes_between(address - line, end - line), nullptr, is_write});
    address = stop;
  }
}

void Footprint::add(const Touch& touch) {
  size_t& latest = latest_[hash_of(hash_of_pointer(touch.place), touch.is_write, touch.address >> 30) >> 60];
  if (latest < touches_.size()) {
    Touch& run = touches_[latest];
    if (run.end == touch.address && run.bytes == touch.bytes && run.place == touch.place &&
        run.is_write == touch.is_write) {
      run.end = touch.end;
      return;
    }
  }
  latest = touches_.size();
  touches_.push_back(touch);
  is_sorted_ = false;
}

void Footprint::sort() {
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(touches_, {}, &Touch::address);
}

// Sweeps both in order of address, keeping the runs of each that reach the point of the sweep.
std::optional<Footprint::Overlap> Footprint::conflict_with(Footprint& other, bool may_communicate) {
  sort();
  other.sort();
  std::array<std::span<const Touch>, 2> rest{touches_, other.touches_};
  std::array<std::vector<const Touch*>, 2> open;
  std::optional<Overlap> conflict;
  while (!rest[0].empty() || !rest[1].empty()) {
    const size_t side =
        rest[0].empty() || (!rest[1].empty() && rest[1][0].address < rest[0][0].address) ? 1 : 0;
    const Touch& touch = rest[side][0];
    rest[side] = rest[side].subspan(1);
    for (auto& runs : open) std::erase_if(runs, [&](const Touch* run) { return run->end <= touch.address; });
    if (open[1 - side].empty() && rest[1 - side].empty()) break;
    for (const Touch* run : open[1 - side]) {
      const Touch::Bytes both{run->bytes[0] & touch.bytes[0], run->bytes[1] & touch.bytes[1]};
      if ((both[0] | both[1]) == 0 || !(run->is_write || touch.is_write)) continue;
      const std::optional<Exemption> exemption = exemption_for(*run, touch, may_communicate);
      if (exemption == Exemption::communicating_kernels)
        return std::nullopt;  // It covers every other byte too.
      if (exemption || (run->is_atomic && touch.is_atomic) || conflict) continue;
      const uint64_t byte = both[0] != 0 ? std::countr_zero(both[0]) : 64 + std::countr_zero(both[1]);
      conflict = {side == 0 ? &touch : run, side == 0 ? run : &touch, touch.address + byte};
      if (!may_communicate) return conflict;
    }
    open[side].push_back(&touch);
  }
  return conflict;
}

}  // namespace warpcheck::detect
