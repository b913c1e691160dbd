// Keeps track of which memory is defined, and reports an undefined value where it matters. The machine
// carries definedness through registers.
#pragma once

#include "detect/target.hpp"

namespace warpcheck::detect {

class Uninitialized final : public machine::Observer {
 public:
  Uninitialized(machine::Memory& memory, Reporter& reporter, Targets& targets);

  // A memset or a copy has written the range. A null source stands for host memory, which counts as defined.
  void on_written(const machine::Region& to, uint64_t offset, uint64_t size, const machine::Region* from,
                  uint64_t from_offset);
  // A pool has handed out the range again, which makes it undefined.
  void on_reused(const machine::Region& region, uint64_t offset, uint64_t size);

  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;
  machine::Origin on_absent_source(const Place& place) override;
  void on_undefined_use(const Place& place, machine::Use use, machine::Origin origin) override;

 private:
  class Watch;
  struct Shadow;

  // Where an undefined value entered a register.
  struct Source {
    std::vector<const machine::Site*> stack;
    std::string memory;  // Empty for a shuffle.
    machine::CallStack allocated_at;
  };

  Shadow* shadow_of(const machine::Region& region) const;
  machine::Origin intern(uint64_t key, const std::function<Source()>& make);
  void report(const Place& place, std::string_view consequence, machine::Origin origin);

  Reporter& reporter_;
  Targets& targets_;
  size_t attachment_;
  std::mutex mutex_;
  std::deque<Source> sources_;
  std::unordered_map<uint64_t, machine::Origin> origins_;
};

}  // namespace warpcheck::detect
