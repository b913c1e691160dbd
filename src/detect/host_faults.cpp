#include "detect/host_faults.hpp"

#include <fmt/format.h>

#include "detect/gaps.hpp"
#include "detect/target.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using machine::Allocation;
using machine::MemoryKind;
using report::counted;

std::string name_of(const Allocation& allocation) { return Target{.region = allocation.region}.name(); }

std::string_view remedy_for(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::pinned:
      return "free it with cudaFreeHost";
    case MemoryKind::registered:
      return "release it with cudaHostUnregister";
    case MemoryKind::heap:
      return "free it in device code, with free or delete";
    case MemoryKind::array:
      return "free it with cudaFreeArray";
    case MemoryKind::reservation:
      return "unmap it with cuMemUnmap, and then free it with cuMemAddressFree";
    case MemoryKind::physical:
      return "unmap it with cuMemUnmap, and release it with cuMemRelease";
    case MemoryKind::variable:
    case MemoryKind::constant:
      return "a variable is never freed";
    default:
      return "free it in host code, with cudaFree";
  }
}

}  // namespace

void add_failed_allocation(Finding& finding, const machine::Memory& memory, const Reporter& reporter) {
  const std::optional<machine::AllocationRequest> failure = memory.latest_failure();
  if (!failure) return;
  finding.notes.push_back(
      fmt::format("an earlier allocation of {} failed, and may have left this pointer null",
                  counted(failure->size, "byte")));
  finding.related.push_back({"allocation failed", reporter.stack_of(failure->made_at)});
  finding.help = failure->kind == MemoryKind::heap
                     ? "test what malloc returns, and raise cudaLimitMallocHeapSize if the heap is too small"
                     : "test the allocation's result";
}

void report_bad_range(Reporter& reporter, const machine::CallStack& stack, const machine::Memory& memory,
                      const BadRange& range) {
  const Allocation* allocation = memory.nearest(range.address);
  const Kind kind = allocation == nullptr  ? Kind::invalid_address
                    : allocation->is_freed ? Kind::use_after_free
                                           : Kind::out_of_bounds;
  reporter.note_host(stack, kind, hash_of(range.action), [&](Finding& finding) {
    const char* verb = range.action == machine::Action::read ? "reads" : "writes";
    const std::string action = fmt::format("{} {} {}", range.call, verb, counted(range.size, "byte"));
    finding.subject = verb;
    finding.details["size"] = static_cast<int64_t>(range.size);
    if (allocation == nullptr) {
      finding.message =
          action + (range.address == 0 ? " through a null pointer"
                                       : " through a host pointer where a device pointer belongs");
      if (range.address != 0) finding.help = "check the order of the arguments and the direction of a copy";
      if (range.address == 0) add_failed_allocation(finding, memory, reporter);
      return;
    }
    const auto offset = static_cast<int64_t>(range.address - allocation->region.address);
    if (allocation->is_freed) {
      finding.message = action + " of memory that has been freed";
    } else if (offset < 0) {
      finding.message = action + ", from before the start of " + name_of(*allocation);
    } else {
      finding.message =
          fmt::format("{}, {} past the end of {}", action,
                      report::grouped(offset + range.size - allocation->region.size), name_of(*allocation));
    }
    finding.notes.push_back(fmt::format("from byte {} of {}", offset, description_of(allocation->region)));
    finding.details["offset"] = offset;
    finding.details["allocation_size"] = static_cast<int64_t>(allocation->region.size);
    add_history(finding, *allocation, reporter);
  });
}

bool report_gap(Reporter& reporter, const machine::CallStack& stack, const Allocation& allocation,
                const BadRange& range, uint64_t devices) {
  const bool writes = range.action != machine::Action::read;
  const std::optional<machine::Gap> gap = allocation.gap_in(range.address, range.size, devices, writes);
  if (!gap) return false;
  reporter.note_host(stack, kind_of(*gap), hash_of(range.action), [&](Finding& finding) {
    finding.subject = writes ? "writes" : "reads";
    describe_gap(finding, fmt::format("{} {} {}", range.call, finding.subject, counted(range.size, "byte")),
                 *gap, allocation, reporter);
    finding.details["size"] = static_cast<int64_t>(range.size);
    Target{.region = allocation.region}.explain(finding, gap->address, reporter);
  });
  return true;
}

void describe_bad_free(Finding& finding, std::string_view call, uint64_t address,
                       const machine::Memory& memory, const Reporter& reporter) {
  const Allocation* allocation = memory.nearest(address);
  finding.subject = call;
  if (allocation == nullptr) {
    finding.message = fmt::format("{} of {:#x}, which CUDA did not allocate", call, address);
    return;
  }
  if (allocation->region.address != address) {
    finding.message =
        fmt::format("{} of a pointer to byte {} of {}, not to its start", call,
                    static_cast<int64_t>(address - allocation->region.address), name_of(*allocation));
  } else if (allocation->is_freed) {
    finding.message = fmt::format("{} of {} that has been freed already", call, name_of(*allocation));
  } else {
    finding.message = fmt::format("{} cannot free {}", call, name_of(*allocation));
    finding.help = remedy_for(allocation->kind);
  }
  add_history(finding, *allocation, reporter);
}

void report_host_access(Reporter& reporter, const machine::CallStack& stack, const machine::Memory& memory,
                        uint64_t address) {
  const Allocation* allocation = memory.nearest(address);
  const bool is_host_visible = allocation != nullptr && allocation->is_host_visible();
  const Kind kind = !is_host_visible       ? Kind::invalid_address
                    : allocation->is_freed ? Kind::use_after_free
                                           : Kind::out_of_bounds;
  reporter.note_host(stack, kind, 0, [&](Finding& finding) {
    if (kind == Kind::invalid_address) {
      finding.message = "host code dereferences a device pointer";
      finding.help = "copy the data with cudaMemcpy, or allocate it with cudaMallocManaged";
    } else {
      finding.message = kind == Kind::use_after_free ? "host code uses memory that has been freed"
                                                     : "host code goes outside " + name_of(*allocation);
    }
    if (allocation == nullptr) return;
    finding.notes.push_back(fmt::format("byte {} of {}",
                                        static_cast<int64_t>(address - allocation->region.address),
                                        description_of(allocation->region)));
    add_history(finding, *allocation, reporter);
  });
}

void report_leaks(Reporter& reporter, std::span<Allocation* const> allocations) {
  struct Leak {
    const Allocation* first;
    uint64_t count = 0;
    uint64_t bytes = 0;
  };
  std::vector<Leak> leaks;
  std::unordered_map<uint64_t, size_t> places;
  for (const Allocation* allocation : allocations) {
    const bool is_programs = !allocation->made_at.host.empty() || !allocation->made_at.device.empty();
    if (!is_programs || allocation->kind == MemoryKind::registered) continue;
    const auto [entry, is_new] = places.try_emplace(hash_of_stack(allocation->made_at), leaks.size());
    if (is_new) leaks.push_back({allocation});
    ++leaks[entry->second].count;
    leaks[entry->second].bytes += allocation->region.size;
  }
  for (const Leak& leak : leaks) {
    reporter.note_host(leak.first->made_at, Kind::leak, 0, [&](Finding& finding) {
      finding.message = leak.count == 1
                            ? description_of(leak.first->region) + " was never freed"
                            : fmt::format("{} in {} were never freed", counted(leak.bytes, "byte"),
                                          counted(leak.count, "allocation"));
      finding.subject = "leak";
      finding.count = leak.count;
      finding.details["size"] = static_cast<int64_t>(leak.bytes);
      finding.help = remedy_for(leak.first->kind);
    });
  }
}

}  // namespace warpcheck::detect
