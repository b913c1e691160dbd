// Memory faults that host code commits, by itself or through the runtime.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

struct BadRange {
  std::string_view call;
  machine::Action action;
  uint64_t address;
  uint64_t size;
};

// A copy or a fill whose range is in no one live allocation.
void report_bad_range(Reporter& reporter, const machine::CallStack& stack, const machine::Memory& memory,
                      const BadRange& range);

// The same for a range in a reservation, if it has a gap for all of these devices. Returns whether it has.
bool report_gap(Reporter& reporter, const machine::CallStack& stack, const machine::Allocation& allocation,
                const BadRange& range, uint64_t devices);

// For a fault through a null pointer: names the latest allocation that failed, if one has.
void add_failed_allocation(Finding& finding, const machine::Memory& memory, const Reporter& reporter);

void describe_bad_free(Finding& finding, std::string_view call, uint64_t address,
                       const machine::Memory& memory, const Reporter& reporter);

// Host code has touched a device address.
void report_host_access(Reporter& reporter, const machine::CallStack& stack, const machine::Memory& memory,
                        uint64_t address);

void report_leaks(Reporter& reporter, std::span<machine::Allocation* const> allocations);

}  // namespace warpcheck::detect
