#include "device/memory/virtual_memory.hpp"

#include <fmt/format.h>

#include "detect/target.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {

using machine::Allocation;
using machine::Mapping;
using machine::MemoryKind;

// While it is mapped, the reservation's shadow says which of its bytes are defined, and otherwise its own.
struct PhysicalMemory {
  int retains = 1;
  std::vector<uint64_t> mapped_at;
  bool is_fresh = true;
};

namespace {

struct PhysicalMemories : std::map<uint64_t, PhysicalMemory> {};

PhysicalMemory& record_of(const Call& call, const Allocation& memory) {
  return call.platform().state<PhysicalMemories>()[memory.region.address];
}

void free_if_unused(Call& call, Allocation& memory) {
  const PhysicalMemory& record = record_of(call, memory);
  if (record.retains != 0 || !record.mapped_at.empty()) return;
  call.platform().state<PhysicalMemories>().erase(memory.region.address);
  call.memory().free(memory, call.stack());
  call.platform().runner.collect();
}

Allocation& reservation_around(Call& call, uint64_t address, uint64_t size) {
  require(size != 0 && (address | size) % kMappingGranule == 0);
  call.platform().executor.drain(call.lock());
  Allocation* reservation = allocation_at(call, address);
  require(reservation != nullptr && reservation->kind == MemoryKind::reservation &&
          reservation->region.contains(address, size));
  return *reservation;
}

// Those that have been unmapped are included.
auto mappings_touching(Allocation& reservation, uint64_t address, uint64_t size) {
  const Mapping* first = reservation.mapping_at(address);
  return std::ranges::subrange(reservation.mappings.lower_bound(first != nullptr ? first->address : address),
                               reservation.mappings.lower_bound(address + size));
}

// The range must not divide one.
std::vector<Mapping*> live_mappings_in(Allocation& reservation, uint64_t address, uint64_t size) {
  std::vector<Mapping*> live;
  for (auto& [start, mapping] : mappings_touching(reservation, address, size)) {
    if (mapping.memory == nullptr) continue;
    require(start >= address && start + mapping.size <= address + size);
    live.push_back(&mapping);
  }
  return live;
}

// With no source, the bytes become defined.
void copy_definedness(Call& call, uint64_t to, std::optional<uint64_t> from, uint64_t size) {
  auto& uninitialized = call.platform().checker.uninitialized;
  if (!uninitialized) return;
  const machine::Region& target = call.memory().find(to)->region;
  const machine::Region* source = from ? &call.memory().find(*from)->region : nullptr;
  uninitialized->on_written(target, to - target.address, size, source, from ? *from - source->address : 0);
}

// Shadows go by address, so what is done through one address does not show at the other.
void note_second_address(Call& call, const Allocation& memory, const PhysicalMemory& record) {
  for (const uint64_t address : record.mapped_at) copy_definedness(call, address, {}, memory.region.size);
  call.reporter().note_host(call.stack(), report::Kind::aliasing, 0, [&](report::Finding& finding) {
    finding.severity = report::Severity::warning;
    finding.message = fmt::format("{} maps memory at a second address", call.name());
    finding.notes.emplace_back(
        "races between the two addresses are not checked, and it counts as initialised");
    finding.related.push_back(
        {"first mapped", call.reporter().stack_of(live_mapping_at(call, record.mapped_at[0])->mapped_at)});
  });
}

}  // namespace

uint64_t reserve_addresses(Call& call, uint64_t size, uint64_t alignment) {
  require(size != 0 && size % kMappingGranule == 0 && std::popcount(alignment) <= 1);
  const Allocation* reservation = call.memory().make_reservation(
      {.kind = MemoryKind::reservation,
       .size = size,
       .device = call.device(),
       .made_at = call.stack(),
       .grants = std::make_shared<machine::Grants>(~uint64_t{0}, ~uint64_t{0})},
      std::max(alignment, kMappingGranule));
  require(reservation != nullptr, Error::out_of_memory);
  return reservation->region.address;
}

void free_addresses(Call& call, uint64_t address, uint64_t size) {
  Allocation& reservation = allocation_to_free(call, pointer_to(address), {MemoryKind::reservation});
  require(size == reservation.region.size && live_mappings_in(reservation, address, size).empty());
  call.memory().free(reservation, call.stack());
  call.platform().runner.collect();
}

PhysicalHandle create_physical(Call& call, int device, uint64_t size) {
  require(size != 0 && size % kMappingGranule == 0);
  const Allocation* memory = call.memory().allocate({.kind = MemoryKind::physical,
                                                     .size = size,
                                                     .device = call.checked_device(device),
                                                     .made_at = call.stack(),
                                                     .grants = std::make_shared<machine::Grants>()});
  require(memory != nullptr, Error::out_of_memory);
  record_of(call, *memory) = {};
  return {memory->region.address};
}

PhysicalHandle retain_physical_at(Call& call, uint64_t address) {
  const Allocation& memory = *given(live_mapping_at(call, address)).memory;
  ++record_of(call, memory).retains;
  return {memory.region.address};
}

void release_physical(Call& call, PhysicalHandle handle) {
  Allocation& memory = allocation_to_free(call, pointer_to(handle.value), {MemoryKind::physical});
  if (record_of(call, memory).retains == 0) {
    call.fail(Error::invalid_value, report::Kind::invalid_free, [&](report::Finding& finding) {
      finding.message = fmt::format("{} of a handle that has been released already", call.name());
      detect::add_history(finding, memory, call.reporter());
    });
  }
  --record_of(call, memory).retains;
  free_if_unused(call, memory);
}

Allocation& physical_at(Call& call, PhysicalHandle handle) {
  Allocation* memory = call.memory().find(handle.value);
  require(memory != nullptr && memory->kind == MemoryKind::physical &&
          memory->region.address == handle.value);
  if (!memory->is_freed) return *memory;
  call.fail(Error::invalid_value, report::Kind::use_after_free, [&](report::Finding& finding) {
    finding.message = fmt::format("{} is given a handle that has been released", call.name());
    detect::add_history(finding, *memory, call.reporter());
  });
}

void map_physical(Call& call, uint64_t address, uint64_t size, PhysicalHandle handle) {
  Allocation& reservation = reservation_around(call, address, size);
  Allocation& memory = physical_at(call, handle);
  require(size == memory.region.size, Error::not_supported);
  require(live_mappings_in(reservation, address, size).empty());
  reservation.storage->show(memory.storage.get(), address - reservation.region.address, size);

  // What sticks out of the range is still known to have been unmapped.
  const auto earlier = mappings_touching(reservation, address, size);
  const bool is_range_fresh = earlier.empty();
  std::vector<Mapping> remains;
  for (const auto& [start, mapping] : earlier) {
    if (start < address) remains.emplace_back(mapping).size = address - start;
    if (start + mapping.size <= address + size) continue;
    remains.emplace_back(mapping).size = start + mapping.size - address - size;
    remains.back().address = address + size;
  }
  reservation.mappings.erase(earlier.begin(), earlier.end());
  for (const Mapping& mapping : remains) reservation.mappings[mapping.address] = mapping;
  reservation.mappings[address] = {
      .address = address, .size = size, .memory = &memory, .mapped_at = call.stack()};

  PhysicalMemory& record = record_of(call, memory);
  record.mapped_at.push_back(address);
  if (record.mapped_at.size() > 1) {
    note_second_address(call, memory, record);
  } else if (!std::exchange(record.is_fresh, false) || !is_range_fresh) {
    copy_definedness(call, address, handle.value, size);
  }
}

void unmap_range(Call& call, uint64_t address, uint64_t size) {
  // A GPU does not wait here, so this races with work that the host has not waited for.
  reservation_around(call, address, size);
  submit_unordered(call, call.work(LifetimeWork{.address = address, .unmapped_size = size}));
  Allocation& reservation = reservation_around(call, address, size);
  for (Mapping* mapping : live_mappings_in(reservation, address, size)) {
    reservation.storage->show(nullptr, mapping->address - reservation.region.address, mapping->size);
    Allocation& memory = *std::exchange(mapping->memory, nullptr);
    mapping->unmapped_at = call.stack();
    PhysicalMemory& record = record_of(call, memory);
    std::erase(record.mapped_at, mapping->address);
    if (record.retains != 0) copy_definedness(call, memory.region.address, mapping->address, mapping->size);
    free_if_unused(call, memory);
  }
}

void set_range_access(Call& call, uint64_t address, uint64_t size, std::span<const AccessGrant> grants) {
  const std::vector<Mapping*> mappings =
      live_mappings_in(reservation_around(call, address, size), address, size);
  uint64_t covered = 0;
  for (const Mapping* mapping : mappings) covered += mapping->size;
  require(covered == size && !grants.empty());
  for (const auto [device, permission] : grants) {
    const uint64_t bit = bit_of_device(call.checked_device(device));
    for (Mapping* mapping : mappings) {
      mapping->readers = (mapping->readers & ~bit) | (permission != Allocation::Permission::none ? bit : 0);
      mapping->writers = (mapping->writers & ~bit) | (permission == Allocation::Permission::write ? bit : 0);
    }
  }
}

const Mapping* live_mapping_at(const Call& call, uint64_t address) {
  const Allocation* allocation = allocation_at(call, address);
  const Mapping* mapping = allocation != nullptr ? allocation->mapping_at(address) : nullptr;
  return mapping != nullptr && mapping->memory != nullptr ? mapping : nullptr;
}

Allocation::Permission permission_in(const Mapping& mapping, int device) {
  if ((mapping.writers & bit_of_device(device)) != 0) return Allocation::Permission::write;
  return (mapping.readers & bit_of_device(device)) != 0 ? Allocation::Permission::read
                                                        : Allocation::Permission::none;
}

}  // namespace warpcheck::device
