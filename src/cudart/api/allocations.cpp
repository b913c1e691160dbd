#include "cudart/api/allocations.hpp"

#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"
#include "detect/host_faults.hpp"
#include "detect/target.hpp"
#include "report/names.hpp"

namespace warpcheck::cudart {
namespace {

using machine::Allocation;
using machine::MemoryKind;

// Of pinned allocations, by address.
struct HostFlags : std::map<uint64_t, unsigned> {};

void* allocate_now(Call& call, MemoryKind kind, uint64_t size) {
  call.forbid_during_capture();
  return allocate(call, kind, size);
}

void* allocate_rows(Call& call, size_t& pitch, size_t width, size_t height, size_t depth) {
  pitch = machine::round_up(width, machine::Memory::kAlignment);
  size_t size = 0;
  require(pitch >= width && !__builtin_mul_overflow(pitch, height, &size) &&
              !__builtin_mul_overflow(size, depth, &size),
          cudaErrorMemoryAllocation);
  return allocate_now(call, MemoryKind::device, size);
}

Allocation& host_allocation_at(Call& call, const void* pointer) {
  Allocation* allocation = allocation_at(call, address_of(pointer));
  require(allocation != nullptr && allocation->is_host_visible());
  return *allocation;
}

// The fields that every version of cudaPointerAttributes has.
struct PointerAttributes {
  cudaMemoryType type;
  int device;
  const void* device_pointer;
  const void* host_pointer;
};

PointerAttributes attributes_of(const Call& call, const void* pointer) {
  const Allocation* allocation = allocation_at(call, address_of(pointer));
  if (allocation == nullptr) return {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, pointer};
  if (!allocation->is_host_visible()) return {cudaMemoryTypeDevice, allocation->device, pointer, nullptr};
  return {allocation->kind == MemoryKind::managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost,
          allocation->device, pointer, pointer};
}

void add_host_calls(Calls& calls) {
  calls.add("cudaMallocHost", [](Call& call, void** pointer, size_t size) {
    given(pointer) = allocate_now(call, MemoryKind::pinned, size);
  });
  calls.add("cudaHostAlloc", [](Call& call, void** pointer, size_t size, unsigned flags) {
    require(flags < 8);
    given(pointer) = allocate_now(call, MemoryKind::pinned, size);
    if (flags != 0) call.context().state<HostFlags>()[address_of(*pointer)] = flags;
  });
  calls.add("cudaFreeHost",
            [](Call& call, void* pointer) { free_when_idle(call, pointer, {MemoryKind::pinned}); });
  calls.add("cudaHostRegister", [](Call& call, void* pointer, size_t size, unsigned flags) {
    require(pointer != nullptr && size != 0 && flags < 16 &&
            !call.memory().is_device_address(address_of(pointer)));
    const Allocation* registered = call.memory().register_host(
        pointer, {MemoryKind::registered, size, call.device_index(), call.stack()});
    require(registered != nullptr, cudaErrorHostMemoryAlreadyRegistered);
  });
  calls.add("cudaHostUnregister", [](Call& call, void* pointer) {
    const Allocation* allocation = allocation_at(call, address_of(pointer));
    require(allocation != nullptr, cudaErrorHostMemoryNotRegistered);
    free_when_idle(call, pointer, {MemoryKind::registered});
  });
  calls.add("cudaHostGetDevicePointer", [](Call& call, void** device_pointer, void* pointer, unsigned flags) {
    require(flags == 0);
    host_allocation_at(call, pointer);
    given(device_pointer) = pointer;
  });
  calls.add("cudaHostGetFlags", [](Call& call, unsigned* flags, void* pointer) {
    const uint64_t start = host_allocation_at(call, pointer).region.address;
    given(flags) = call.context().state<HostFlags>()[start] | cudaHostAllocMapped;
  });
}

void add_managed_calls(Calls& calls) {
  calls.add("cudaMallocManaged", [](Call& call, void** pointer, size_t size, unsigned flags) {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    given(pointer) = allocate_now(call, MemoryKind::managed, size);
  });
  // There is nowhere else for the pages to be, so advice is only checked.
  calls.add("cudaMemAdvise", [](Call& call, const void* pointer, size_t size) {
    const Allocation& allocation = host_allocation_at(call, pointer);
    require(allocation.kind == MemoryKind::managed && allocation.region.contains(address_of(pointer), size));
  });
  calls.add("cudaMemPrefetchAsync", [](Call& call, const void* pointer, size_t size) {
    const Allocation& allocation = host_allocation_at(call, pointer);
    require(allocation.kind == MemoryKind::managed && allocation.region.contains(address_of(pointer), size));
  });
  calls.add_alias("cudaMemAdvise_v2", "cudaMemAdvise");
  calls.add_alias("cudaMemPrefetchAsync_v2", "cudaMemPrefetchAsync");
  calls.add("cudaStreamAttachMemAsync", [](Call& call, cudaStream_t stream, void* pointer) {
    call.stream(stream);
    require(host_allocation_at(call, pointer).kind == MemoryKind::managed);
  });
}

}  // namespace

void* allocate(Call& call, MemoryKind kind, uint64_t size) {
  const int device = call.device_index();
  if (size == 0) return nullptr;
  const Allocation* allocation = call.memory().allocate({kind, size, device, call.stack()});
  require(allocation != nullptr, cudaErrorMemoryAllocation);
  return reinterpret_cast<void*>(allocation->region.address);
}

Allocation* allocation_at(const Call& call, uint64_t address) {
  Allocation* allocation = call.memory().find(address);
  return allocation != nullptr && !allocation->is_freed && allocation->region.contains(address, 1)
             ? allocation
             : nullptr;
}

Allocation& allocation_to_free(Call& call, const void* pointer, std::initializer_list<MemoryKind> kinds) {
  Allocation* allocation = allocation_at(call, address_of(pointer));
  if (allocation != nullptr && allocation->region.address == address_of(pointer) &&
      allocation->region.variable == nullptr && std::ranges::count(kinds, allocation->kind) != 0) {
    return *allocation;
  }
  call.reporter().note_host(call.stack(), report::Kind::invalid_free, 0, [&](report::Finding& finding) {
    detect::describe_bad_free(finding, call.name(), address_of(pointer), call.memory(), call.reporter());
  });
  throw CallError{cudaErrorInvalidValue, true};
}

bool note_free(Call& call, const void* pointer) {
  if (const auto hook = call.context().on_free.extract(address_of(pointer))) hook.mapped()();
  const auto found = call.context().graph_memory.find(address_of(pointer));
  if (found == call.context().graph_memory.end()) return false;
  if (std::exchange(found->second.is_allocated, false)) return true;
  call.reporter().note_host(call.stack(), report::Kind::invalid_free, 0, [&](report::Finding& finding) {
    finding.message =
        std::string(call.name()) + " of a graph's memory that has been freed, or is yet to be allocated";
    detect::add_history(finding, *call.memory().find(address_of(pointer)), call.reporter());
  });
  throw CallError{cudaErrorInvalidValue, true};
}

void free_when_idle(Call& call, const void* pointer, std::initializer_list<MemoryKind> kinds) {
  call.device();
  call.forbid_during_capture();
  if (pointer == nullptr) return;
  const int owner = allocation_to_free(call, pointer, kinds).device;
  call.wait_for_device(owner);
  if (owner != call.device_index()) call.wait_for_device(call.device_index());
  if (note_free(call, pointer)) return;
  call.memory().free(allocation_to_free(call, pointer, kinds), call.stack());
  call.context().executor.collect();
}

Allocation& storage_of_symbol(Call& call, const void* symbol) {
  const HostVariable* variable = call.runtime().registry.variable(symbol);
  require(variable != nullptr, cudaErrorInvalidSymbol);
  machine::Program& program = call.program_of(*variable->binary);
  const machine::Definition definition = program.resolve(variable->name);
  if (definition.variable == nullptr) {
    refuse("the program has no PTX for the variable " + report::variable_name(variable->name),
           kRemedyForNoPtx);
  }
  return program.storage_of(definition);
}

void add_allocation_calls(Calls& calls) {
  calls.add("cudaMalloc", [](Call& call, void** pointer, size_t size) {
    given(pointer) = nullptr;
    *pointer = allocate_now(call, MemoryKind::device, size);
  });
  calls.add("cudaMallocPitch", [](Call& call, void** pointer, size_t* pitch, size_t width, size_t height) {
    given(pointer) = allocate_rows(call, given(pitch), width, height, 1);
  });
  calls.add("cudaMalloc3D", [](Call& call, cudaPitchedPtr* pointer, cudaExtent extent) {
    given(pointer) = {.xsize = extent.width, .ysize = extent.height};
    pointer->ptr = allocate_rows(call, pointer->pitch, extent.width, extent.height, extent.depth);
  });
  calls.add("cudaFree", [](Call& call, void* pointer) {
    free_when_idle(call, pointer, {MemoryKind::device, MemoryKind::managed});
  });
  calls.add("cudaPointerGetAttributes", [](Call& call, PointerAttributes* attributes, const void* pointer) {
    given(attributes) = attributes_of(call, pointer);
  });
  calls.add("cudaGetSymbolAddress", [](Call& call, uint64_t* address, const void* symbol) {
    given(address) = storage_of_symbol(call, symbol).region.address;
  });
  calls.add("cudaGetSymbolSize", [](Call& call, size_t* size, const void* symbol) {
    given(size) = storage_of_symbol(call, symbol).region.size;
  });
  add_host_calls(calls);
  add_managed_calls(calls);
}

}  // namespace warpcheck::cudart
