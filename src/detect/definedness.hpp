// Which bytes of some memory hold a defined value, and where the undefined ones were copied from.
#pragma once

#include <atomic>
#include <cassert>

#include "detect/lazy_array.hpp"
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
    using Use = machine::ZeroedBuffer::Use;
    const size_t bit_bytes = (size / 32 + 2) * sizeof(uint32_t);
    if (bit_bytes <= bits_.size()) {
      std::memset(bits_.data(), 0, bit_bytes);
    } else {
      bits_ = machine::ZeroedBuffer(bit_bytes,
                                    size <= machine::ZeroedBuffer::kLargestDense ? Use::dense : Use::sparse);
    }
    origins_.reset(size / kOriginRun + 9);
    if constexpr (IsConcurrent) {
      computed_.reset(size / 32 + 2);
      computed_origins_.reset(size / kOriginRun + 9);
    }
    known_bits_.reset(size + 64);
  }

  // These two take up to 32 bytes, aligned to their size. The mask has a bit for each byte that is undefined.
  uint32_t undefined_at(uint64_t offset, uint32_t size) const {
    assert(offset % 32 + size <= 32);
    return ~word(offset).load(kRelaxed) >> offset % 32 & mask_of(size);
  }
  void set(uint64_t offset, uint32_t size, uint32_t undefined) {
    assert(offset % 32 + size <= 32);
    for (uint32_t byte = 0; known_bits_.exists() && byte < size; ++byte) known_bits_.put(offset + byte, 0);
    change(offset, mask_of(size) << offset % 32, ~undefined << offset % 32);
  }

  bool is_defined(uint64_t offset, uint64_t size) const {
    for (; size > 32; size -= 32, offset += 32) {
      if (bits_from(offset) != UINT32_MAX) return false;
    }
    return size == 0 || (~bits_from(offset) & mask_of(size)) == 0;
  }
  // Returns the first undefined byte from `offset` on. If there is none before `end`, the result is at least
  // `end`.
  uint64_t first_undefined(uint64_t offset, uint64_t end) const {
    return first_unlike(UINT32_MAX, offset, end);
  }
  uint64_t first_defined(uint64_t offset, uint64_t end) const { return first_unlike(0, offset, end); }

  // In these two, each lane has `size` bytes at `offset_of(lane)`, aligned to their size. `is_alone` says
  // that no other thread is changing the shadow.
  template <class OffsetOf>
  bool are_defined(machine::Lanes lanes, uint32_t size, OffsetOf offset_of) const {
    uint32_t defined = UINT32_MAX;
    const uint32_t* words = bits_.data<uint32_t>();
    machine::for_each_lane(lanes, [&](int lane) {
      const uint64_t offset = offset_of(lane);
      defined &= __atomic_load_n(&words[offset / 32], __ATOMIC_RELAXED) >> offset % 32;
    });
    return (~defined & mask_of(size)) == 0;
  }
  template <class OffsetOf>
  void define(machine::Lanes lanes, uint32_t size, OffsetOf offset_of, bool is_alone) {
    if (!IsConcurrent || is_alone) {
      uint32_t* words = bits_.data<uint32_t>();
      const uint32_t mask = mask_of(size);
      return machine::for_each_lane(lanes, [&](int lane) {
        const uint64_t offset = offset_of(lane);
        words[offset / 32] |= mask << offset % 32;
      });
    }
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
    for (; offset % 32 == 0 && size >= 32; size -= 32, offset += 32) word(offset).store(UINT32_MAX, kRelaxed);
    for_each_word(offset, size, [&](uint64_t at, uint32_t mask) { change(at, mask, mask); });
  }

  // Atomic `and` and `or` define single bits. A byte counts as undefined until all of its bits are known.
  bool has_known_bits() const { return known_bits_.exists(); }
  uint8_t known_bits_at(uint64_t offset) const { return known_bits_.get(offset); }
  void define_bits(uint64_t offset, uint8_t bits) {
    if (bits != 0 && (known_bits_.at(offset).fetch_or(bits, kRelaxed) | bits) == UINT8_MAX) define(offset, 1);
  }

  // Returns the origin of an undefined byte's value, or 0 if nothing has written the byte.
  machine::Origin origin_at(uint64_t offset) const {
    const bool is_computed = IsConcurrent && (computed_.get(offset / 32) >> offset % 32 & 1) != 0;
    return (is_computed ? computed_origins_ : origins_).get(offset / kOriginRun);
  }
  // The mask has a bit for each byte from `offset` on. They must not cross a multiple of 32.
  [[gnu::noinline]] void set_origin(uint64_t offset, uint32_t mask, machine::Origin value) {
    if constexpr (IsConcurrent) {
      const bool is_computed = (value & machine::kComputed) != 0;
      (is_computed ? computed_origins_ : origins_).put(offset / kOriginRun, value);
      if (is_computed) {
        computed_.at(offset / 32).fetch_or(mask << offset % 32, std::memory_order_release);
      } else if ((computed_.get(offset / 32) & mask << offset % 32) != 0) {
        computed_.at(offset / 32).fetch_and(~(mask << offset % 32), kRelaxed);
      }
    } else {
      for (const int byte : machine::EachLane(mask)) origins_.put((offset + byte) / kOriginRun, value);
    }
  }

  // Calls `visit` with the offset and the origin of each undefined byte that arithmetic has made.
  template <class Visit>
  void for_each_computed(uint64_t offset, uint64_t size, Visit visit) const
    requires IsConcurrent
  {
    if (!computed_.exists()) return;
    for_each_word(offset, size, [&](uint64_t at, uint32_t mask) {
      for (const int byte : machine::EachLane(~word(at).load(kRelaxed) & computed_.get(at / 32) & mask))
        visit(at / 32 * 32 + byte, computed_origins_.get(at / kOriginRun));
    });
  }

  void copy(uint64_t offset, const Definedness& source, uint64_t source_offset, uint64_t size) {
    const bool may_have_history = has_history() || source.has_history();
    for_each_word(offset, size, [&](uint64_t at, uint32_t mask) {
      const uint64_t from = source_offset + at - offset;
      const uint32_t defined = source.bits_from(from) << at % 32;
      change(at, mask, defined);
      if (!may_have_history) return;
      if (!has_history_at(at) && !source.has_history_at(from) && !source.has_history_at(from + 31)) return;
      for (const int byte : machine::EachLane((~defined & mask) >> at % 32)) {
        set_origin(at + byte, 1, source.origin_at(from + byte));
        known_bits_.put(at + byte, source.known_bits_at(from + byte));
      }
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

  // A bit for each of the 32 bytes from `offset` on.
  uint32_t bits_from(uint64_t offset) const {
    return (word(offset).load(kRelaxed) | uint64_t{word(offset + 32).load(kRelaxed)} << 32) >> offset % 32;
  }

  bool has_history() const { return origins_.exists() || computed_origins_.exists(); }
  // False if nothing undefined has been stored near the byte.
  bool has_history_at(uint64_t offset) const {
    return (origins_.get(offset / kOriginRun) | computed_origins_.get(offset / kOriginRun)) != 0;
  }

  uint64_t first_unlike(uint32_t usual, uint64_t offset, uint64_t end) const {
    while (offset < end) {
      while (offset % 32 == 0 && end - offset > 32 && word(offset).load(kRelaxed) == usual) offset += 32;
      const uint32_t unlike = (word(offset).load(kRelaxed) ^ usual) >> offset % 32;
      if (unlike != 0) return offset + std::countr_zero(unlike);
      offset = (offset | 31) + 1;
    }
    return offset;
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
  LazyArray<machine::Origin> origins_;
  // Where origins are coarse, a bit for each byte tells computed values from the padding beside them.
  LazyArray<uint32_t> computed_;
  LazyArray<machine::Origin> computed_origins_;
  LazyArray<uint8_t> known_bits_;
};

}  // namespace warpcheck::detect
