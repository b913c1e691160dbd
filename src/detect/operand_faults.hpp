// What can be wrong with the memory that a call is given to work on.
#pragma once

#include "detect/operand.hpp"
#include "detect/reporter.hpp"

namespace warpcheck::detect {

struct OperandAccess {
  std::string_view call;
  const machine::CallStack& issued_at;
  const Operand& operand;
  machine::Action action = machine::Action::read;
  int device = 0;
  uint64_t reachable_devices = 1;
};

// Returns false, after a finding, unless all of the operand is in live memory that the device may use so.
bool check_operand(const OperandAccess& access, const machine::Memory& memory, Reporter& reporter);

// The call writes its operand while it may still be reading `input`.
void report_overlap(const OperandAccess& access, const Operand& input, uint64_t address,
                    const machine::Memory& memory, Reporter& reporter);

// Two entries of a batch write the byte.
void report_batch_overlap(const OperandAccess& access, uint64_t address, const machine::Memory& memory,
                          Reporter& reporter);

// Adds the operand's name and shape, and where the address lies in its allocation.
void explain_operand(Finding& finding, const Operand& operand, uint64_t address,
                     const machine::Region& region, const Reporter& reporter);

// Elements are numbered in the order of their operand's steps, and are added in that order.
struct UnwrittenElements {
  void add(uint64_t element) {
    if (count++ == 0) first = element;
    last = element;
  }

  uint64_t count = 0;
  uint64_t first = 0;
  uint64_t last = 0;
};
std::vector<std::string> notes_on(const UnwrittenElements& unwritten, const Operand& operand);

}  // namespace warpcheck::detect
