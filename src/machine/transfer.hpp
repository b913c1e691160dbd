// Moves the bytes of a load or a store, for a size that is known when compiling.
#pragma once

#include <algorithm>

#include "machine/access.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine {

// A word is moved by one instruction, so that a thread which polls it never sees it torn. Processors also
// move an aligned 16 bytes in one piece.
template <size_t Size>
struct Word {
  using Bytes [[gnu::vector_size(Size), gnu::may_alias]] = uint8_t;
};

template <size_t Size>
void copy_whole(std::byte* to, const std::byte* from, bool is_read) {
  if constexpr (Size <= 16) {
    using Bytes = typename Word<Size>::Bytes;
    Bytes word;
    if (is_read) {
      word = *reinterpret_cast<const volatile Bytes*>(from);
      std::atomic_thread_fence(std::memory_order_acquire);
      std::memcpy(to, &word, Size);
    } else {
      std::memcpy(&word, from, Size);
      std::atomic_thread_fence(std::memory_order_release);
      *reinterpret_cast<volatile Bytes*>(to) = word;
    }
  } else {
    std::memcpy(to, from, Size);
  }
}

// These store whole vectors, since a register that was written in pieces is slow to read.
template <size_t Size>
void copy_eight(std::byte* to, const std::byte* from) {
  constexpr size_t kStep = std::min<size_t>(Size * kEight, 32);
  for (size_t at = 0; at < Size * kEight; at += kStep) {
    typename Word<kStep>::Bytes bytes;
    std::memcpy(&bytes, from + at, kStep);
    std::memcpy(to + at, &bytes, kStep);
  }
}

template <size_t Size>
void repeat_eight(std::byte* to, const std::byte* from) {
  if constexpr (Size == 4) {
    put_vector(to, Words{} + vector_at<uint32_t>(from));
  } else if constexpr (Size == 8) {
    for (size_t at = 0; at < Size * kEight; at += 32)
      put_vector(to + at, LongWords{} + vector_at<uint64_t>(from));
  } else {
    const auto value = vector_at<std::array<std::byte, Size>>(from);
    for (size_t lane = 0; lane < kEight; ++lane) put_vector(to + lane * Size, value);
  }
}

// `address_of` gives the address of each of the eight lanes from `first` on.
template <size_t Size, class AddressOf>
void gather_eight(std::byte* to, int first, AddressOf address_of) {
  if constexpr (Size == 4) {
    const auto at = [&](int lane) { return vector_at<uint32_t>(address_of(first + lane)); };
    put_vector(to, Words{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)});
  } else {
    for (int lane = 0; lane < kEight; ++lane) std::memcpy(to + lane * Size, address_of(first + lane), Size);
  }
}

// Only one worker touches a block's shared memory, so even a strong access there cannot be torn.
inline bool needs_whole_words(const Access& access) {
  return access.mode.is_strong() && access.region->space == Space::global;
}

template <size_t Size>
void read_plainly(const Access& access) {
  std::byte* __restrict values = access.values;
  const std::byte* __restrict data = access.region->data + access.offsets.base;
  const uint32_t* __restrict offsets = access.offsets.from_base.data();
  const size_t lane_stride = access.region->lane_stride;
  const auto each_eight = [&](auto move) {
#pragma GCC unroll 4
    for (int first = 0; first < kWarpSize; first += kEight) move(values + first * Size, first);
  };
  if (const size_t stride = access.stride; access.lanes != kAllLanes || stride != Size) {
    for (const int lane : EachLane(access.lanes))
      std::memcpy(values + lane * stride, data + offsets[lane] + lane * lane_stride, Size);
  } else if (lane_stride != 0) {
    const auto address_of = [&](int lane) { return data + offsets[lane] + lane * lane_stride; };
    for (int first = 0; first < kWarpSize; first += kEight)
      gather_eight<Size>(values + first * Size, first, address_of);
  } else if (access.offsets.step == Size) {
    each_eight([&](std::byte* to, int first) { copy_eight<Size>(to, data + offsets[first]); });
  } else if (access.offsets.step == 0) {
    each_eight([&](std::byte* to, int first) { repeat_eight<Size>(to, data + offsets[first]); });
  } else {
    const auto address_of = [&](int lane) { return data + offsets[lane]; };
    for (int first = 0; first < kWarpSize; first += kEight)
      gather_eight<Size>(values + first * Size, first, address_of);
  }
}

template <size_t Size>
void read_lanes(Access& access, const Addresses& addresses) {
  access.carry_out(addresses, [&] {
    if (needs_whole_words(access)) {
      for (const int lane : EachLane(access.lanes))
        copy_whole<Size>(access.value(lane), access.data(lane), true);
    } else {
      read_plainly<Size>(access);
    }
    if (access.mode.is_strong()) access.note_poll();
  });
  for (const int lane : EachLane(access.rejected)) std::memset(access.value(lane), 0, Size);
}

template <size_t Size>
void write_plainly(const Access& access) {
  std::byte* __restrict data = access.region->data + access.offsets.base;
  const uint32_t* offsets = access.offsets.from_base.data();
  const std::byte* values = access.values;
  const size_t stride = access.stride;
  const size_t lane_stride = access.region->lane_stride;
  if (access.has_contiguous_eights() && stride == Size && lane_stride == 0) {
    for (size_t lane = 0; lane < kWarpSize; lane += kEight)
      copy_eight<Size>(data + offsets[lane], values + lane * Size);
  } else {
    for_each_lane(access.lanes, [&](int lane) {
      std::memcpy(data + offsets[lane] + lane * lane_stride, values + lane * stride, Size);
    });
  }
}

template <size_t Size>
void write_lanes(Access& access, const Addresses& addresses) {
  access.carry_out(addresses, [&] {
    if (!needs_whole_words(access)) return write_plainly<Size>(access);
    for (const int lane : EachLane(access.lanes))
      copy_whole<Size>(access.data(lane), access.value(lane), false);
  });
}

}  // namespace warpcheck::machine
