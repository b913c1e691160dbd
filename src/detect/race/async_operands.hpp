// Finds uses of shared memory that are not ordered after the end of an asynchronous operation on it: a copy
// or a store that writes it, or a wgmma or a copy that reads it.
//
// The race check's records hold such an operation as an access by its thread, made when it was issued. This
// adds that it may go on until its Completion, which a thread must have waited for or been told of.
#pragma once

#include "detect/race/places.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// Watches the shared memory of one block at a time.
class AsyncOperands {
 public:
  AsyncOperands(const machine::Block& block, Places& places, Reporter& reporter, Targets& targets)
      : block_(block), places_(places), reporter_(reporter), targets_(targets) {}

  void on_start();
  // Must see every access to the memory, with the order of the block that makes it. Returns true at a fault.
  bool check(const machine::Access& access, uint32_t place, const HappensBefore& order);

 private:
  static constexpr uint32_t kWordSize = 4;
  static constexpr uint32_t kReadUnit = 16;

  struct Operation {
    machine::Completion completion;
    uint32_t place = 0;
    machine::Action action = machine::Action::read;

    bool operator==(const Operation&) const = default;
  };
  // These are indices in `operations_`, with 0 for none. A unit keeps the latest reader of each counter.
  using Readers = std::array<uint32_t, 4>;

  uint32_t unfinished_at(const machine::Access& access, int lane, const HappensBefore& order,
                         uint32_t& finished) const;
  void record(const machine::Access& access, uint32_t place);
  void report(const machine::Access& access, Lanes lanes, const Operation& operation);

  const machine::Block& block_;
  Places& places_;
  Reporter& reporter_;
  Targets& targets_;
  std::vector<Operation> operations_;
  std::vector<uint32_t> writers_;  // By word.
  std::vector<Readers> readers_;   // By unit.
};

}  // namespace warpcheck::detect
