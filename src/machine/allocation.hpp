// A range of global addresses, and what is known of it.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <optional>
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

enum class MemoryKind : uint8_t {
  device,
  managed,
  pinned,
  registered,
  variable,
  constant,
  heap,
  array,
  reservation,  // Addresses, to which a program maps physical memory.
  physical,     // Bytes that can be reached only where they are mapped.
};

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

// A part of a reservation that has physical memory behind it, or had until it was unmapped.
struct Mapping {
  uint64_t address = 0;
  uint64_t size = 0;
  Allocation* memory = nullptr;  // Null once it is unmapped.
  uint64_t readers = 0;          // These two have a bit for each device.
  uint64_t writers = 0;
  CallStack mapped_at;
  CallStack unmapped_at;
};

// The first byte of a range in a reservation that cannot be touched, and why.
struct Gap {
  enum class Reason : uint8_t { never_mapped, unmapped, no_access, read_only };

  Reason reason = Reason::never_mapped;
  uint64_t address = 0;
  const Mapping* mapping = nullptr;  // Null if there has never been one.
};

struct alignas(kCacheLine) Allocation {
  enum class Permission : uint8_t { none, read, write };

  Region region;
  MemoryKind kind = MemoryKind::device;
  int device = 0;
  std::atomic<bool> is_freed = false;
  bool keeps_range = false;        // When it is freed, it can be given storage again at the same address.
  bool is_stream_ordered = false;  // It comes from a pool or a graph.
  bool has_synchronous_transfers = false;  // Copies and fills that take no stream always wait.
  std::shared_ptr<const Grants> grants;    // Without them, peer access decides.
  CallStack made_at;
  CallStack freed_at;
  std::shared_ptr<Storage> storage;
  Attachments attachments;               // See Memory::attach.
  std::map<uint64_t, Piece> pieces;      // By address. They change only while no kernel is executing.
  std::map<uint64_t, Mapping> mappings;  // The same.

  // The piece at this address or else the nearest, or null.
  const Piece* piece_near(uint64_t address) const;

  // It may have been unmapped. Null if there has never been one at this address.
  const Mapping* mapping_at(uint64_t address) const;
  // Only a reservation has gaps. It is enough that one of the devices in the set has access.
  std::optional<Gap> gap_in(uint64_t address, uint64_t size, uint64_t devices, bool writes) const;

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

inline const Mapping* Allocation::mapping_at(uint64_t address) const {
  const auto next = mappings.upper_bound(address);
  if (next == mappings.begin()) return nullptr;
  const Mapping& before = std::prev(next)->second;
  return address - before.address < before.size ? &before : nullptr;
}

inline std::optional<Gap> Allocation::gap_in(uint64_t address, uint64_t size, uint64_t devices,
                                             bool writes) const {
  if (kind != MemoryKind::reservation) return std::nullopt;
  for (uint64_t at = address; at - address < size;) {
    const Mapping* mapping = mapping_at(at);
    if (mapping == nullptr) return Gap{Gap::Reason::never_mapped, at};
    if (mapping->memory == nullptr) return Gap{Gap::Reason::unmapped, at, mapping};
    if ((mapping->readers & devices) == 0) return Gap{Gap::Reason::no_access, at, mapping};
    if (writes && (mapping->writers & devices) == 0) return Gap{Gap::Reason::read_only, at, mapping};
    at = mapping->address + mapping->size;
  }
  return std::nullopt;
}

}  // namespace warpcheck::machine
