// Keeps track of which memory is defined, and reports an undefined value where it matters. The machine
// carries definedness through registers.
#pragma once

#include "detect/undefined_values.hpp"

namespace warpcheck::detect {

struct Download;

class Uninitialized final : public machine::Observer {
 public:
  Uninitialized(machine::Memory& memory, Reporter& reporter, Targets& targets);

  // A memset or a copy has written the range. A null source stands for host memory, which counts as defined.
  void on_written(const machine::Region& to, uint64_t offset, uint64_t size, const machine::Region* from,
                  uint64_t from_offset);
  // A copy has taken the bytes to memory that the host can read.
  void on_download(const Download& download);
  // A pool has handed out the range again, which makes it undefined.
  void on_reused(const machine::Region& region, uint64_t offset, uint64_t size);
  // A call has stored an undefined value in each byte of the range.
  void on_undefined_result(const HostCall& call, const machine::Region& to, uint64_t offset, uint64_t size,
                           machine::Origin origin);

  // For global memory. If no byte before `end` is undefined, the result is at least `end`.
  uint64_t first_undefined(const machine::Region& region, uint64_t offset, uint64_t end) const;
  // For an undefined byte. It is 0 if nothing has written the byte.
  machine::Origin origin_at(const machine::Region& region, uint64_t offset) const;
  UndefinedValues& values() { return values_; }

  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;
  machine::Origin on_absent_source(const Place& place) override;
  machine::Origin on_zero_divisor(const Place& place) override;
  void on_undefined_use(const Place& place, machine::Use use, machine::Origin origin) override;

  struct Shadow;

 private:
  class Watch;

  Shadow* shadow_of(const machine::Region& region) const;
  [[gnu::noinline]] void note_writer(Shadow& shadow, const machine::Access& store);

  Reporter& reporter_;
  UndefinedValues values_;
  size_t attachment_;
  std::mutex writers_mutex_;
};

}  // namespace warpcheck::detect
