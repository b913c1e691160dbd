// The memory that a checked kernel shares with the host. support.cpp has the device's side.
#pragma once

#include <array>
#include <cstdint>

namespace warpcheck::rewrite {

// The start of a checked kernel's last parameter. The addresses of its variables and of its calls' targets
// follow, and then its windows.
struct ExtraHeader {
  uint64_t launch = 0;  // Launches are numbered from 1.
  uint64_t slots = 0;   // The rest are addresses.
  uint64_t signal = 0;  // A word that is set to 1 after any slot has changed.
  uint64_t table = 0;
  uint64_t mirror = 0;  // A copy of the table in device memory. It may be out of date.
};

// An access is allowed if its address minus the start is below the limit.
struct Window {
  uint64_t start = 0;
  uint64_t limit = 0;
};

// A generic address in shared memory is reported with this in its upper half, since only the kernel can tell.
inline constexpr uint32_t kSharedMark = 0xFFFF5A5A;

// What one kernel has shown of one fault. A thread reports each fault once.
struct FaultSlot {
  static constexpr int kPartBits = 24;

  uint64_t threads = 0;  // Over all launches.
  uint64_t launch = 0;   // The first to fault since the host cleared the rest, which only that launch writes.
  uint64_t last_thread = 0;
  // Each holds the complement of a thread's number, above a part of what the thread reports. So the maximum
  // of each is from the same thread, the lowest, with no lock.
  std::array<uint64_t, 3> address{};
  std::array<uint64_t, 2> root{};
  uint64_t place = 0;
};

// A range of global addresses, for pointers whose origin the code does not show.
struct TableEntry {
  enum State : uint64_t {
    live,
    freed,
    shared_out,  // It is live, but a pointer into it may be meant for a neighbour.
  };
  static constexpr int kStateBits = 2;

  uint64_t start = 0;
  uint64_t end = 0;
  // The state, and above it the first launch that was issued after the latest change. An earlier launch may
  // still be running, and is given the benefit of the doubt.
  uint64_t history = 0;
  uint64_t unused = 0;
};

// Its entries follow it, in order of address.
struct TableHeader {
  uint64_t version = 0;  // It is odd while the host changes the table.
  uint64_t count = 0;
  std::array<uint64_t, 2> unused{};
};

}  // namespace warpcheck::rewrite
