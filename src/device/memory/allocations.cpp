#include "device/memory/allocations.hpp"

#include "detect/host_faults.hpp"
#include "device/contexts.hpp"
#include "device/graphs/capture.hpp"
#include "device/memory/pools.hpp"
#include "device/streams.hpp"
#include "loader/refusal.hpp"
#include "report/names.hpp"

namespace warpcheck::device {

using machine::Allocation;
using machine::MemoryKind;

void* allocate(Call& call, MemoryKind kind, uint64_t size) {
  forbid_during_capture(call);
  const int device = call.context().device;
  if (size == 0) return nullptr;
  const Allocation* allocation = call.memory().allocate({kind, size, device, call.stack()});
  require(allocation != nullptr, Error::out_of_memory);
  note_owner(call, *allocation);
  return pointer_to(allocation->region.address);
}

void* allocate_rows(Call& call, size_t& pitch, const Extent& extent) {
  pitch = machine::round_up(extent.width, machine::Memory::kAlignment);
  size_t size = 0;
  require(pitch >= extent.width && !__builtin_mul_overflow(pitch, extent.height, &size) &&
              !__builtin_mul_overflow(size, extent.depth, &size),
          Error::out_of_memory);
  return allocate(call, MemoryKind::device, size);
}

void free_memory(Call& call, const void* pointer, MemoryKinds kinds) {
  call.device();
  forbid_during_capture(call);
  if (pointer == nullptr) return;
  const Allocation& allocation = allocation_to_free(call, pointer, kinds);
  if (allocation.is_stream_ordered) {
    note_stream_ordered_free(call, allocation);
    return submit_unordered(call, call.work(LifetimeWork{address_of(pointer), true}));
  }
  Context& owner = call.platform().contexts[owner_of(call, allocation)];
  wait_for_context(call, owner);
  if (call.has_context() && &call.context() != &owner) wait_for_context(call, call.context());
  // Another thread may have freed it during the wait.
  call.memory().free(allocation_to_free(call, pointer, kinds), call.stack());
  call.platform().runner.collect();
}

void register_host_memory(Call& call, void* start, size_t size, bool is_read_only) {
  require(start != nullptr && size != 0 && !call.memory().is_device_address(address_of(start)));
  machine::AllocationRequest request{MemoryKind::registered, size, call.context().device, call.stack()};
  if (is_read_only) request.grants = std::make_shared<machine::Grants>(~uint64_t{0}, 0);
  const Allocation* allocation = call.memory().register_host(start, std::move(request));
  require(allocation != nullptr, Error::host_memory_already_registered);
  note_owner(call, *allocation);
}

void unregister_host_memory(Call& call, void* start) {
  require(allocation_at(call, address_of(start)) != nullptr, Error::host_memory_not_registered);
  free_memory(call, start, {MemoryKind::registered});
}

Allocation* allocation_at(const Call& call, uint64_t address) {
  Allocation* allocation = call.memory().find(address);
  const bool exists = allocation != nullptr && (!allocation->is_freed || allocation->keeps_range);
  return exists && allocation->region.contains(address, 1) ? allocation : nullptr;
}

Allocation* memory_at(const Call& call, uint64_t address) {
  Allocation* allocation = allocation_at(call, address);
  if (allocation == nullptr || allocation->kind != MemoryKind::reservation) return allocation;
  const machine::Mapping* mapping = allocation->mapping_at(address);
  return mapping != nullptr ? mapping->memory : nullptr;
}

Allocation& host_allocation_at(const Call& call, const void* pointer) {
  Allocation* allocation = allocation_at(call, address_of(pointer));
  require(allocation != nullptr && allocation->is_host_visible());
  return *allocation;
}

Allocation& managed_allocation_at(const Call& call, const void* start, size_t size) {
  Allocation& allocation = host_allocation_at(call, start);
  require(allocation.kind == MemoryKind::managed && allocation.region.contains(address_of(start), size));
  return allocation;
}

Allocation& allocation_to_free(Call& call, const void* pointer, MemoryKinds kinds) {
  Allocation* allocation = allocation_at(call, address_of(pointer));
  // All that pools hand out is freed as device memory is.
  if (allocation != nullptr && allocation->region.address == address_of(pointer) &&
      allocation->region.variable == nullptr &&
      std::ranges::count(kinds, allocation->is_stream_ordered ? MemoryKind::device : allocation->kind) != 0) {
    return *allocation;
  }
  call.fail(Error::invalid_value, report::Kind::invalid_free, [&](report::Finding& finding) {
    detect::describe_bad_free(finding, call.name(), address_of(pointer), call.memory(), call.reporter());
  });
}

Allocation& storage_of(Call& call, const VariableSymbol& variable) {
  machine::Program& program = call.program_of(*variable.module);
  const machine::Definition definition = program.resolve(variable.name);
  if (definition.variable == nullptr)
    loader::refuse("the program has no PTX for the variable " + report::variable_name(variable.name),
                   kRemedyForNoPtx);
  return program.storage_of(definition);
}

}  // namespace warpcheck::device
