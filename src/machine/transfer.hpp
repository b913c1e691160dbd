// Moves the bytes of a load or a store, for a size that is known when compiling.
#pragma once

#include <algorithm>

#include "machine/access.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::machine {

// Moved by one instruction, so that a polled word never tears. Processors keep an aligned 16 bytes whole too.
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
  if constexpr (Size == 4 || Size == 8) {
    using Element = std::conditional_t<Size == 4, uint32_t, uint64_t>;
    Element value;
    std::memcpy(&value, from, Size);
    const auto repeated = typename Vector<Element>::Of{} + value;
    for (size_t at = 0; at < Size * kEight; at += sizeof repeated)
      std::memcpy(to + at, &repeated, sizeof repeated);
  } else {
    for (size_t lane = 0; lane < kEight; ++lane) std::memcpy(to + lane * Size, from, Size);
  }
}

template <size_t Size>
void read_lanes(Access& access, const Addresses& addresses) {
  access.carry_out(addresses, [&] {
    if (access.mode.is_strong()) {
      for (const int lane : EachLane(access.lanes))
        copy_whole<Size>(access.value(lane), access.data(lane), true);
      return access.note_poll();
    }
    if (access.lanes != kAllLanes || access.stride != Size) {
      for (const int lane : EachLane(access.lanes)) std::memcpy(access.value(lane), access.data(lane), Size);
      return;
    }
    std::byte* __restrict values = access.values;
    const std::byte* __restrict data = access.region->data;
    const uint64_t* __restrict offsets = access.offsets.data();
    if (const size_t lane_stride = access.region->lane_stride; lane_stride != 0) {
      for (size_t lane = 0; lane < kWarpSize; ++lane)
        std::memcpy(values + lane * Size, data + offsets[lane] + lane * lane_stride, Size);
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
  });
  for (const int lane : EachLane(access.rejected)) std::memset(access.value(lane), 0, Size);
}

template <size_t Size>
void write_lanes(Access& access, const Addresses& addresses) {
  access.carry_out(addresses, [&] {
    if (access.mode.is_strong()) {
      for (const int lane : EachLane(access.lanes))
        copy_whole<Size>(access.data(lane), access.value(lane), false);
    } else if (access.lanes == kAllLanes && access.eights == Access::Pattern::contiguous &&
               access.stride == Size && access.region->lane_stride == 0) {
      for (int lane = 0; lane < kWarpSize; lane += kEight)
        copy_eight<Size>(access.data(lane), access.value(lane));
    } else {
      std::byte* __restrict data = access.region->data;
      const size_t lane_stride = access.region->lane_stride;
      for (const int lane : EachLane(access.lanes))
        std::memcpy(data + access.offsets[lane] + lane * lane_stride, access.value(lane), Size);
    }
  });
}

}  // namespace warpcheck::machine
