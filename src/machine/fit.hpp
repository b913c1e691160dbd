// Checks the bounds of all of an access's lanes at once, and finds their pattern.
#pragma once

#include "machine/access.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine {

// The low words of eight addresses with `shift` added. Those that take no part are given `instead`, so that
// all can be checked at once. The high words are gathered in the odd lanes of `far`.
template <bool IsWhole>
[[gnu::always_inline]] inline Words shifted_eight(const uint32_t* addresses, uint32_t shift,
                                                  const Words& mask, uint32_t instead, Words& /*far*/) {
  const Words own = vector_at(addresses) + shift;
  return IsWhole ? own : mask != 0 ? own : instead;
}

template <bool IsWhole>
[[gnu::always_inline]] inline Words shifted_eight(const uint64_t* addresses, uint64_t shift,
                                                  const Words& mask, uint32_t instead, Words& far) {
  const auto first = reinterpret_cast<Words>(vector_at<LongWords>(addresses) + shift);
  const auto second = reinterpret_cast<Words>(vector_at<LongWords>(addresses + 4) + shift);
  far |= IsWhole ? first | second
                 : (first & __builtin_shufflevector(mask, mask, 0, 0, 1, 1, 2, 2, 3, 3)) |
                       (second & __builtin_shufflevector(mask, mask, 4, 4, 5, 5, 6, 6, 7, 7));
  const Words own = halves_of<0>(first, second);
  return IsWhole ? own : mask != 0 ? own : instead;
}

// Fills in the offsets and the pattern. Returns true if each address, with `shift` added, is aligned and at
// most `last`.
template <bool IsWhole, class Address>
bool fit_lanes(Access& access, const Address* addresses, Address shift, uint32_t last, uint32_t size) {
  const Lanes lanes = access.lanes;
  const auto instead = static_cast<uint32_t>(addresses[IsWhole ? 0 : first_lane(lanes)] + shift);
  const auto step = IsWhole ? static_cast<uint32_t>(addresses[1] - addresses[0]) : 0;
  const Words steps = kFirstEight * step;
  Words far{};
  Words all{};
  Words highest = Words{} + last;
  Words strays{};
#pragma GCC unroll 4
  for (int first = 0; first < kWarpSize; first += kEight) {
    const Words own =
        shifted_eight<IsWhole>(addresses + first, shift, mask_of_eight(lanes, first), instead, far);
    put_vector(&access.offsets.from_base[first], own);
    all |= own;
    highest = own > highest ? own : highest;
    strays |= (own - steps) ^
              (IsWhole ? __builtin_shufflevector(own, own, 0, 0, 0, 0, 0, 0, 0, 0) : Words{} + instead);
  }
  constexpr Words kHighWords{0, ~0U, 0, ~0U, 0, ~0U, 0, ~0U};
  const Words faults = (far & kHighWords) | (all & (size - 1)) | (highest ^ last);
  using enum Access::Pattern;
  if (has_any_bit(strays | faults)) {
    access.offsets.step = Offsets::kIrregular;
    access.pattern = scattered;
    return !has_any_bit(faults);
  }
  const auto gap_at = [&](int lane) {
    return static_cast<uint32_t>(addresses[lane] - addresses[0]) - lane * step;
  };
  const bool is_one_run = !IsWhole || (gap_at(8) | gap_at(16) | gap_at(24) | (step & ~size)) == 0;
  access.offsets.step = step;
  access.pattern = !is_one_run ? scattered : step == 0 ? uniform : contiguous;
  return true;
}

// The same for a whole warp whose bytes lie one after another, which takes half as long to find out.
inline bool fit_run(Access& access, const uint64_t* addresses, uint64_t shift, uint32_t last, uint32_t size) {
  const uint64_t length = uint64_t{kWarpSize - 1} * size;
  const uint64_t offset = addresses[0] + shift;
  if (addresses[kWarpSize - 1] - addresses[0] != length || offset > last || offset + length > last ||
      (offset & (size - 1)) != 0)
    return false;
  LongWords strays{};
#pragma GCC unroll 8
  for (uint64_t first = 0; first < kWarpSize; first += 4)
    strays |=
        (vector_at<LongWords>(addresses + first) - (LongWords{0, 1, 2, 3} + first) * size) ^ addresses[0];
  if (has_any_bit(strays)) return false;
#pragma GCC unroll 4
  for (uint32_t first = 0; first < kWarpSize; first += kEight)
    put_vector(&access.offsets.from_base[first],
               (kFirstEight + first) * size + static_cast<uint32_t>(offset));
  access.offsets.step = size;
  access.pattern = Access::Pattern::contiguous;
  return true;
}

// `size` is the access's. A caller may know it when compiling.
template <bool IsWhole>
bool fit_in(Access& access, const Reach& reach, const void* addresses, int64_t displacement, uint32_t size) {
  access.region = reach.region;
  access.object = reach.object;
  access.offsets.base = reach.base;
  const uint64_t shift = displacement - reach.begin;
  if (access.mode.is_narrow_address)
    return fit_lanes<IsWhole>(access, static_cast<const uint32_t*>(addresses), static_cast<uint32_t>(shift),
                              reach.last, size);
  const auto* wide = static_cast<const uint64_t*>(addresses);
  // Where the size is known only when the op runs, the products would cost more than they save.
  return (IsWhole && __builtin_constant_p(size) && fit_run(access, wide, shift, reach.last, size)) ||
         fit_lanes<IsWhole>(access, wide, shift, reach.last, size);
}

}  // namespace warpcheck::machine
