// Which bytes of some memory hold a defined value, and where the undefined ones were copied from.
#pragma once

#include <atomic>
#include <cassert>

#include "machine/register_shadow.hpp"

namespace warpcheck::detect {

// The shadow has one bit for each byte. Zero means undefined, so that the shadow of untouched memory needs no
// pages. `IsConcurrent` is for memory that several workers write at once.
template <bool IsConcurrent>
class Definedness {
 public:
  // This many neighbouring bytes share one origin. Global memory is large, so it trades precision for space.
  static constexpr uint64_t kOriginRun = IsConcurrent ? 64 : 4;

  // Makes every byte undefined.
  void reset(uint64_t size) {
    const size_t bit_bytes = (size / 32 + 2) * sizeof(uint32_t);
    const size_t origin_bytes = (size / kOriginRun + 9) * sizeof(machine::Origin);
    if (bit_bytes <= bits_.size()) std::memset(bits_.data(), 0, bit_bytes);
    if (has_origins_.exchange(false, std::memory_order_relaxed))
      std::memset(origins_.data(), 0, origins_.size());
    bits_.reserve(bit_bytes);
    origins_.reserve(origin_bytes);
  }

  // These two take up to 32 bytes, aligned to their size. The mask has a bit for each byte that is undefined.
  uint32_t undefined_at(uint64_t offset, uint32_t size) const {
    assert(offset % 32 + size <= 32);
    return ~word(offset).load(kRelaxed) >> offset % 32 & mask_of(size);
  }
  void set(uint64_t offset, uint32_t size, uint32_t undefined) {
    assert(offset % 32 + size <= 32);
    change(offset, mask_of(size) << offset % 32, ~undefined << offset % 32);
  }

  bool is_defined(uint64_t offset, uint64_t size) const {
    uint32_t missing = 0;
    for_each_word(offset, size,
                  [&](uint64_t at, uint32_t mask) { missing |= ~word(at).load(kRelaxed) & mask; });
    return missing == 0;
  }
  // Returns the first undefined byte from `offset` on. If there is none before `end`, the result is at least
  // `end`.
  uint64_t first_undefined(uint64_t offset, uint64_t end) const {
    while (offset < end) {
      const uint32_t undefined = ~word(offset).load(kRelaxed) >> offset % 32;
      if (undefined != 0) return offset + std::countr_zero(undefined);
      offset = (offset | 31) + 1;
    }
    return offset;
  }

  // In these two, each lane has `size` bytes at `offset_of(lane)`, aligned to their size.
  template <class OffsetOf>
  bool are_defined(machine::Lanes lanes, uint32_t size, OffsetOf offset_of) const {
    uint32_t defined = UINT32_MAX;
    for (const int lane : machine::EachLane(lanes)) {
      const uint64_t offset = offset_of(lane);
      defined &= word(offset).load(kRelaxed) >> offset % 32;
    }
    return (~defined & mask_of(size)) == 0;
  }
  template <class OffsetOf>
  void define(machine::Lanes lanes, uint32_t size, OffsetOf offset_of) {
    uint64_t pending_at = 0;
    uint32_t pending = 0;
    for (const int lane : machine::EachLane(lanes)) {
      const uint64_t offset = offset_of(lane);
      if (pending != 0 && offset / 32 != pending_at / 32)
        change(pending_at, std::exchange(pending, 0), UINT32_MAX);
      pending_at = offset;
      pending |= mask_of(size) << offset % 32;
    }
    if (pending != 0) change(pending_at, pending, UINT32_MAX);
  }

  void define(uint64_t offset, uint64_t size) {
    for_each_word(offset, size, [&](uint64_t at, uint32_t mask) { change(at, mask, mask); });
  }

  // Returns the load that an undefined byte was copied from, or 0 if nothing has written the byte.
  machine::Origin origin_at(uint64_t offset) const {
    return has_origins_.load(kRelaxed) ? origin(offset).load(kRelaxed) : 0;
  }
  void set_origin(uint64_t offset, machine::Origin value) {
    if (!has_origins_.load(kRelaxed)) has_origins_.store(true, kRelaxed);
    origin(offset).store(value, kRelaxed);
  }

  void copy(uint64_t offset, const Definedness& source, uint64_t source_offset, uint64_t size) {
    for_each_word(offset, size, [&](uint64_t at, uint32_t mask) {
      const uint64_t from = source_offset + at - offset;
      const uint64_t window =
          source.word(from).load(kRelaxed) | uint64_t{source.word(from + 32).load(kRelaxed)} << 32;
      const uint32_t defined = window >> from % 32 << at % 32;
      change(at, mask, defined);
      if ((~defined & mask) != 0 && source.origin_at(from) != origin_at(at))
        set_origin(at, source.origin_at(from));
    });
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  static uint32_t mask_of(uint64_t size) {
    assert(size >= 1 && size <= 32);
    return UINT32_MAX >> (32 - size);
  }
  std::atomic_ref<uint32_t> word(uint64_t offset) const {
    assert(offset / 32 < bits_.size() / sizeof(uint32_t));
    return std::atomic_ref(bits_.data<uint32_t>()[offset / 32]);
  }
  std::atomic_ref<uint32_t> origin(uint64_t offset) const {
    assert(offset / kOriginRun < origins_.size() / sizeof(uint32_t));
    return std::atomic_ref(origins_.data<uint32_t>()[offset / kOriginRun]);
  }

  template <class Visit>
  static void for_each_word(uint64_t offset, uint64_t size, Visit visit) {
    for (const uint64_t end = offset + size; offset < end; offset = (offset | 31) + 1) {
      visit(offset, mask_of(std::min(32 - offset % 32, end - offset)) << offset % 32);
    }
  }

  void change(uint64_t offset, uint32_t mask, uint32_t defined) {
    const std::atomic_ref<uint32_t> bits = word(offset);
    const uint32_t old = bits.load(kRelaxed);
    const uint32_t wrong = (old ^ defined) & mask;
    if (wrong == 0) return;
    if (!IsConcurrent || mask == UINT32_MAX) return bits.store(old ^ wrong, kRelaxed);
    if ((wrong & defined) != 0) bits.fetch_or(wrong & defined, kRelaxed);
    if ((wrong & ~defined) != 0) bits.fetch_and(~(wrong & ~defined), kRelaxed);
  }

  machine::ZeroedBuffer bits_;
  machine::ZeroedBuffer origins_;
  std::atomic<bool> has_origins_ = false;
};

}  // namespace warpcheck::detect
