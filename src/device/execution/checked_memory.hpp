// How a host function that stands in for kernels reaches memory. It names each operand as it comes to it, so
// what it touches may depend on what it has read.
#pragma once

#include "detect/operand.hpp"
#include "detect/race/footprint.hpp"
#include "device/work.hpp"
#include "machine/register_shadow.hpp"

namespace warpcheck::detect {
struct Checker;
struct OperandAccess;
}  // namespace warpcheck::detect

namespace warpcheck::device {

using detect::Operand;

// For each element of an operand in the order of its steps, where its undefined value came from, or 0 if it
// is defined. No entry at all means that every element is defined, and a single one stands for them all.
using Origins = std::vector<machine::Origin>;

class CheckedMemory {
 public:
  // Calls the function of a CheckedWork, and returns what it touched.
  static detect::Footprint run(const Work& work, machine::Memory& memory, detect::Checker& checker);

  // These check an operand's bounds and lifetime, and return where the host finds the byte at its pointer.
  // After a finding that is a stand-in, in which what is missing reads as zero and takes no writes. If an
  // operand is too large to stand in for, they throw, and the work ends there.
  //
  // `read` reports an undefined element. `carry` does not: its caller passes them on to `write`.
  const std::byte* read(const Operand& operand);
  const std::byte* carry(const Operand& operand);
  // The elements become defined, or as `origins` says, once the function has returned. An origin with
  // machine::kComputed is the result of arithmetic, and is reported if it reaches the host.
  std::byte* write(const Operand& operand, Origins origins = {});
  std::byte* update(const Operand& operand) {
    read(operand);
    return write(operand);
  }

  // For a caller that learns the origins only as it writes.
  void leave_undefined(const Operand& written, Origins origins) {
    outputs_.push_back({written, std::move(origins)});
  }

  // As it was before the work began. It has an entry for each element, or none.
  Origins origins_in(const Operand& operand);
  // The first that is not 0, or 0.
  machine::Origin first_origin_in(const Operand& operand);
  // The origin of values that the work leaves unspecified in an operand. It is 0 if definedness is not
  // checked.
  machine::Origin new_origin(const Operand& operand);
  // For a value that leaves the device by some other way. The consequence ends a sentence about it.
  void report_use(machine::Origin origin, std::string_view consequence);
  // Reports it if the two share a byte.
  void keep_apart(const Operand& output, const Operand& input);
  // The same for results that are written side by side. Those of one name have one shape.
  void keep_results_apart(std::span<const Operand> results);
  // For memory that a GPU may use for the call, and the host does not need. Its contents stay as they are.
  void use_as_scratch(const Operand& operand);
  // For work that touches only some of an operand's elements. While tracking is off, the race check is not
  // told of operands. `note_elements` then tells it of those at these offsets from the pointer, in any order.
  void set_tracking(bool is_on) { is_tracking_ = is_on; }
  void note_elements(const Operand& operand, std::span<const int64_t> offsets, bool is_write);
  // Ends the work after a finding, by throwing.
  [[noreturn]] void abandon() const;
  // Whether an operand has been given a stand-in.
  bool has_faulted() const { return has_faulted_; }

 private:
  struct Output {
    Operand operand;
    Origins origins;
    std::byte* stand_in = nullptr;
  };

  CheckedMemory(const Work& work, machine::Memory& memory, detect::Checker& checker)
      : work_(work), memory_(memory), checker_(checker) {}

  detect::OperandAccess access_to(const Operand& operand, machine::Action action) const;
  const machine::Region* region_of(const Operand& operand) const;
  std::optional<uint64_t> shared_byte(const Operand& output, const Operand& other) const;
  void note_touch(const Operand& operand, const machine::Region& region, bool is_write);
  std::byte* reach(const Operand& operand, machine::Action action, bool& is_stand_in);
  std::byte* stand_in_for(const Operand& operand);
  std::optional<uint64_t> first_undefined(const Operand& operand, const machine::Region& region) const;
  machine::Origin fresh_origin(const Operand& operand, const machine::Region& region);
  machine::Origin origin_at(const Operand& operand, const machine::Region& region, uint64_t offset);
  void finish(const Output& output);
  void mark_undefined(const Output& output, const machine::Region& region);

  const Work& work_;
  machine::Memory& memory_;
  detect::Checker& checker_;
  detect::Footprint footprint_;
  std::vector<Output> outputs_;
  std::vector<machine::ZeroedBuffer> stand_ins_;
  uint64_t bytes_stood_in_ = 0;
  bool has_faulted_ = false;
  bool is_tracking_ = true;
};

}  // namespace warpcheck::device
