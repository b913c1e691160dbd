// A range of global addresses, and what is known of it.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "machine/region.hpp"
#include "machine/storage.hpp"
#include "machine/zeroed_buffer.hpp"

namespace warpcheck::machine {

struct Site;

// Where something was asked for, innermost first: by host code or by a kernel.
struct CallStack {
  std::vector<void*> host;
  std::vector<const Site*> device;
};

enum class MemoryKind : uint8_t { device, managed, pinned, registered, variable, constant, heap, array };

// Host code reaches such memory at its own address, unseen.
constexpr bool is_host_visible(MemoryKind kind) {
  return kind == MemoryKind::managed || kind == MemoryKind::pinned || kind == MemoryKind::registered;
}

// What an observer keeps with an allocation's storage, or with a launch.
struct alignas(kCacheLine) Attachment {
  virtual ~Attachment() = default;
  // The storage has been handed out afresh, as this region. What was known of its contents no longer holds.
  virtual void renew(const Region& /*region*/) {}
};
using Attachments = std::array<std::unique_ptr<Attachment>, 4>;

// Which devices' kernels may use some memory, with a bit for each device.
struct Grants {
  std::atomic<uint64_t> readers = 0;
  std::atomic<uint64_t> writers = 0;
};

// What a program's own allocator has handed out of an allocation.
struct Piece : Region {
  std::string name;
  bool is_freed = false;
  CallStack made_at;
  CallStack freed_at;
};

struct alignas(kCacheLine) Allocation {
  enum class Permission : uint8_t { none, read, write };

  Region region;
  MemoryKind kind = MemoryKind::device;
  int device = 0;
  std::atomic<bool> is_freed = false;
  bool keeps_range = false;        // When it is freed, it can be given storage again at the same address.
  bool is_stream_ordered = false;  // It comes from a pool or a graph.
  std::shared_ptr<const Grants> grants;  // Without them, peer access decides.
  CallStack made_at;
  CallStack freed_at;
  std::shared_ptr<Storage> storage;
  Attachments attachments;           // See Memory::attach.
  std::map<uint64_t, Piece> pieces;  // By address. They change only while no kernel is executing.

  // The piece at this address or else the nearest, or null.
  const Piece* piece_near(uint64_t address) const;

  bool is_host_visible() const { return machine::is_host_visible(kind); }

  // For a kernel on the device `user`. `peers` has a bit for that device, and for each that it has access to.
  Permission permission_for(int user, uint64_t peers) const {
    if (grants == nullptr)
      return (peers >> device & 1) != 0 || is_host_visible() ? Permission::write : Permission::none;
    if ((grants->writers >> user & 1) != 0) return Permission::write;
    return (grants->readers >> user & 1) != 0 ? Permission::read : Permission::none;
  }
};

inline const Piece* Allocation::piece_near(uint64_t address) const {
  const auto next = pieces.upper_bound(address);
  const Piece* after = next == pieces.end() ? nullptr : &next->second;
  if (next == pieces.begin()) return after;
  // Overruns are far more common than underruns, so the piece below gets the benefit of the doubt.
  const Piece& before = std::prev(next)->second;
  return after != nullptr && after->distance_to(address) * 4 < before.distance_to(address) ? after : &before;
}

}  // namespace warpcheck::machine
