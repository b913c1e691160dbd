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

// What one kernel can hand to another that runs beside it.
class HandOver {
 public:
  HandOver(const HandOverFlags* from, const HandOverFlags* to)
      : to_(from != nullptr && to != nullptr && from->can_hand_to(*to) ? to : nullptr) {}

  // The receiver may also reset a flag that it has polled.
  bool covers(const Touch& given, const Touch& taken, uint64_t address) const {
    if (to_ == nullptr) return false;
    return (given.precedes_release && taken.follows_acquire) ||
           (given.is_atomic && given.is_write && to_->polled.contains(address / 4));
  }

 private:
  const HandOverFlags* to_;  // Null unless it polls a flag on which the other releases.
};

std::optional<Exemption> exemption_for(const Footprint::Overlap& overlap, const HandOver& to_other,
                                       const HandOver& from_other, bool is_signalled) {
  const Touch& own = *overlap.own;
  const Touch& other = *overlap.other;
  const auto is_polled = [](const Touch& copy, const Touch& poll) {
    return copy.place == nullptr && poll.is_atomic && !poll.is_write;
  };
  if (is_polled(own, other) || is_polled(other, own) || (is_signalled && own.follows_acquire))
    return Exemption::copy_to_polled_flag;
  if (to_other.covers(own, other, overlap.address) || from_other.covers(other, own, overlap.address))
    return Exemption::communicating_kernels;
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
    if (run.end == touch.address && run.bytes[0] == touch.bytes[0] && run.bytes[1] == touch.bytes[1] &&
        run.place == touch.place && run.is_write == touch.is_write &&
        run.follows_acquire == touch.follows_acquire && run.precedes_release == touch.precedes_release) {
      run.end = touch.end;
      return;
    }
  }
  latest = touches_.size();
  touches_.push_back(touch);
  is_sorted_ = false;
}

std::string Footprint::name_at(uint64_t address, bool is_write) const {
  const auto found = std::ranges::find_if(names_, [&](const NamedRange& range) {
    return address - range.address < range.size && range.is_write == is_write;
  });
  return found != names_.end() ? found->name : "";
}

void Footprint::sort() {
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(touches_, {}, &Touch::address);
}

uint64_t Footprint::digest() {
  uint64_t digest = hash_of_pointer(flags_.get());
  for (const Touch& touch : sorted_touches()) {
    digest = hash_of(digest, touch.address, touch.end, touch.bytes[0], touch.bytes[1], touch.is_write,
                     touch.is_atomic, touch.follows_acquire, touch.precedes_release);
  }
  return digest;
}

// Sweeps both in order of address, keeping the runs of each that reach the point of the sweep.
std::optional<Footprint::Overlap> Footprint::conflict_with(Footprint& other, bool is_signalled) {
  sort();
  other.sort();
  std::array<std::span<const Touch>, 2> rest{touches_, other.touches_};
  std::array<std::vector<const Touch*>, 2> open;
  const HandOver to_other(flags_.get(), other.flags_.get());
  const HandOver from_other(other.flags_.get(), flags_.get());
  std::optional<Overlap> excused;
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
      if (run->is_atomic && touch.is_atomic) continue;
      const uint64_t byte = both[0] != 0 ? std::countr_zero(both[0]) : 64 + std::countr_zero(both[1]);
      Overlap overlap{side == 0 ? &touch : run, side == 0 ? run : &touch, touch.address + byte};
      overlap.is_excused = exemption_for(overlap, to_other, from_other, is_signalled).has_value();
      if (!overlap.is_excused) return overlap;
      if (!excused) excused = overlap;
    }
    open[side].push_back(&touch);
  }
  return excused;
}

}  // namespace warpcheck::detect
