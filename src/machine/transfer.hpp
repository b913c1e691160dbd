// Moves the bytes of a load or a store, for a size that is known when compiling.
#pragma once

#include <algorithm>

#include "machine/access.hpp"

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
  std::conditional_t<Size == 4, uint32_t,
                     std::conditional_t<Size == 8, uint64_t, std::array<std::byte, Size>>>
      value;
  std::memcpy(&value, from, Size);
  // Unrolled, it would not be vectorised.
#pragma GCC unroll 1
  for (int lane = 0; lane < kEight; ++lane) reinterpret_cast<decltype(value)*>(to)[lane] = value;
}

// Only one worker touches a block's shared memory, so even a strong access there cannot be torn.
inline bool needs_whole_words(const Access& access) {
  return access.mode.is_strong() && access.region->space == Space::global;
}

template <size_t Size>
void read_plainly(const Access& access) {
  std::byte* __restrict values = access.values;
  const std::byte* __restrict data = access.region->data;
  const uint64_t* __restrict offsets = access.offsets.data();
  const size_t lane_stride = access.region->lane_stride;
  if (const size_t stride = access.stride; access.lanes != kAllLanes || stride != Size || lane_stride != 0) {
    for (const int lane : EachLane(access.lanes))
      std::memcpy(values + lane * stride, data + offsets[lane] + lane * lane_stride, Size);
  } else if (access.eights == Access::Pattern::contiguous) {
    for (size_t lane = 0; lane < kWarpSize; lane += kEight)
      copy_eight<Size>(values + lane * Size, data + offsets[lane]);
  } else if (access.eights == Access::Pattern::uniform) {
    for (size_t lane = 0; lane < kWarpSize; lane += kEight)
      repeat_eight<Size>(values + lane * Size, data + offsets[lane]);
  } else {
    for (size_t lane = 0; lane < kWarpSize; ++lane)
      std::memcpy(values + lane * Size, data + offsets[lane], Size);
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
  std::byte* __restrict data = access.region->data;
  const std::byte* values = access.values;
  const size_t stride = access.stride;
  const size_t lane_stride = access.region->lane_stride;
  if (access.lanes == kAllLanes && access.eights == Access::Pattern::contiguous && stride == Size &&
      lane_stride == 0) {
    for (size_t lane = 0; lane < kWarpSize; lane += kEight)
      copy_eight<Size>(data + access.offsets[lane], values + lane * Size);
  } else {
    for (const int lane : EachLane(access.lanes))
      std::memcpy(data + access.offsets[lane] + lane * lane_stride, values + lane * stride, Size);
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
