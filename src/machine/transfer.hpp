// Moves the bytes of a load or a store, for a size that is known when compiling.
#pragma once

#include <algorithm>

#include "machine/fit.hpp"
#include "machine/vector_isa.hpp"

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

// Only one worker touches a block's shared memory, so even a strong access there cannot be torn.
inline bool needs_whole_words(const Access& access) {
  return access.mode.is_strong() && access.region->space == Space::global;
}

// Moves the values of eight lanes. Each takes `Size` bytes in memory, and `Held` among the lanes' values.
// That is the same, or else a word for a byte or a short. Whole vectors are stored where they can be, since a
// register that was written in pieces is slow to read.
template <size_t Size, size_t Held>
struct EightLanes {
  using Unit = std::conditional_t<Size == 1, uint8_t, std::conditional_t<Size == 2, uint16_t, uint32_t>>;
  using Packed [[gnu::vector_size(sizeof(Unit) * kEight)]] = Unit;

  static void copy(std::byte* to, const std::byte* from) {
    using Part = typename Word<std::min<size_t>(Size * kEight, 32)>::Bytes;
    for (size_t at = 0; at < Size * kEight; at += sizeof(Part))
      put_vector(to + at, vector_at<Part>(from + at));
  }

  static void read_row(std::byte* to, const std::byte* from) {
    if constexpr (Size == Held) return copy(to, from);
    using Shorts [[gnu::vector_size(16)]] = uint16_t;
    put_vector(to, __builtin_convertvector(__builtin_convertvector(vector_at<Packed>(from), Shorts), Words));
  }

  static void write_row(std::byte* to, const std::byte* from) {
    if constexpr (Size == Held) return copy(to, from);
    put_vector(to, __builtin_convertvector(vector_at(from), Packed));
  }

  static void repeat(std::byte* to, const std::byte* from) {
    if constexpr (Held == 4) {
      put_vector(to, repeated(vector_at<Unit>(from)));
    } else if constexpr (Size == 8 || Size == 16) {
      using Pair [[gnu::vector_size(16)]] = uint64_t;
      const Pair pair{vector_at<uint64_t>(from), vector_at<uint64_t>(from + Size - 8)};
      for (size_t at = 0; at < Size * kEight; at += 32)
        put_vector(to + at, __builtin_shufflevector(pair, pair, 0, 1, 0, 1));
    } else {
      for (size_t lane = 0; lane < kEight; ++lane) std::memcpy(to + lane * Size, from, Size);
    }
  }

  template <class AddressOf>
  static void gather(std::byte* to, int first, AddressOf address_of) {
    if constexpr (Held == 4) {
      put_vector(to,
                 gathered([&](int lane) -> uint32_t { return vector_at<Unit>(address_of(first + lane)); }));
    } else if constexpr (Size == 8) {
      const auto at = [&](int lane) { return vector_at<uint64_t>(address_of(first + lane)); };
      for (int lane = 0; lane < kEight; lane += 4)
        put_vector(to + lane * Size, LongWords{at(lane), at(lane + 1), at(lane + 2), at(lane + 3)});
    } else {
      for (int lane = 0; lane < kEight; ++lane) std::memcpy(to + lane * Size, address_of(first + lane), Size);
    }
  }

  template <class AddressOf>
  static void gather_warp(std::byte* to, AddressOf address_of) {
#pragma GCC unroll 1
    for (int first = 0; first < kWarpSize; first += kEight) gather(to + first * Held, first, address_of);
  }
};

// For a whole warp, in memory of which the lanes have no copies of their own. The offsets' base is ignored.
template <size_t Size, size_t Held>
void read_warp(std::byte* __restrict values, const std::byte* __restrict data, const Offsets& offsets) {
  using Eight = EightLanes<Size, Held>;
  const uint32_t* __restrict from_base = offsets.from_base.data();
  const auto each_eight = [&](auto move) {
#pragma GCC unroll 4
    for (int first = 0; first < kWarpSize; first += kEight)
      move(values + first * Held, data + from_base[first]);
  };
  if (offsets.step == Size) return each_eight(Eight::read_row);
  if (offsets.step == 0) return each_eight(Eight::repeat);
  Eight::gather_warp(values, [&](int lane) { return data + from_base[lane]; });
}

template <size_t Size, size_t Held>
void read_plainly(const Access& access) {
  std::byte* __restrict values = access.values;
  const std::byte* __restrict data = access.region->data + access.offsets.base;
  const uint32_t* __restrict offsets = access.offsets.from_base.data();
  const size_t lane_stride = access.region->lane_stride;
  const auto address_of = [&](int lane) { return data + offsets[lane] + lane * lane_stride; };
  if (const size_t stride = access.stride; access.lanes != kAllLanes || stride != Held) {
    for (const int lane : EachLane(access.lanes)) std::memcpy(values + lane * stride, address_of(lane), Size);
  } else if (lane_stride != 0) {
    EightLanes<Size, Held>::gather_warp(values, address_of);
  } else {
    read_warp<Size, Held>(values, data, access.offsets);
  }
}

// What is held beyond a lane's `Size` bytes may be left as it was.
template <size_t Size, size_t Held = Size>
void read_lanes(Access& access, const Addresses& addresses) {
  access.carry_out(addresses, [&] {
    if (needs_whole_words(access)) {
      for (const int lane : EachLane(access.lanes))
        copy_whole<Size>(access.value(lane), access.data(lane), true);
    } else {
      read_plainly<Size, Held>(access);
    }
    if (access.mode.is_strong()) access.note_poll();
  });
  for (const int lane : EachLane(access.rejected)) std::memset(access.value(lane), 0, Size);
}

// The counterpart of read_warp.
template <size_t Size, size_t Held>
void write_warp(std::byte* __restrict data, const std::byte* values, const Offsets& offsets) {
  const uint32_t* from_base = offsets.from_base.data();
  if (offsets.step == Size) {
    for (size_t lane = 0; lane < kWarpSize; lane += kEight)
      EightLanes<Size, Held>::write_row(data + from_base[lane], values + lane * Held);
  } else {
    for_each_lane(kAllLanes,
                  [&](int lane) { std::memcpy(data + from_base[lane], values + lane * Held, Size); });
  }
}

template <size_t Size, size_t Held>
void write_plainly(const Access& access) {
  std::byte* __restrict data = access.region->data + access.offsets.base;
  const uint32_t* offsets = access.offsets.from_base.data();
  const std::byte* values = access.values;
  const size_t stride = access.stride;
  const size_t lane_stride = access.region->lane_stride;
  if (access.lanes == kAllLanes && stride == Held && lane_stride == 0)
    return write_warp<Size, Held>(data, values, access.offsets);
  for_each_lane(access.lanes, [&](int lane) {
    std::memcpy(data + offsets[lane] + lane * lane_stride, values + lane * stride, Size);
  });
}

template <size_t Size, size_t Held = Size>
void write_lanes(Access& access, const Addresses& addresses) {
  access.carry_out(addresses, [&] {
    if (!needs_whole_words(access)) return write_plainly<Size, Held>(access);
    for (const int lane : EachLane(access.lanes))
      copy_whole<Size>(access.data(lane), access.value(lane), false);
  });
}

// Sets up the usual access: a weak one by a whole warp, to what the op reached last time. The op must make
// accesses of one kind only. Returns null if the access is any other.
template <size_t Size>
const Reach* fit_as_usual(Access& access, const Addresses& addresses) {
  Block& block = access.warp.block();
  const Reach& reach = block.reaches().of(access.op);
  if (access.warp.active() != kAllLanes || access.mode.is_strong() ||
      !reach.serves(access.op, access.warp.frame()))
    return nullptr;
  access.lanes = kAllLanes;
  access.owner = &block;
  return fit_in<true>(access, reach, addresses.lanes, addresses.displacement, Size) ? &reach : nullptr;
}

}  // namespace warpcheck::machine
