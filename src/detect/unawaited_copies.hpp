// Finds uses of shared memory that an asynchronous copy may still be writing.
#pragma once

#include "detect/target.hpp"
#include "machine/async_copies.hpp"

namespace warpcheck::detect {

// Watches one block at a time.
class UnawaitedCopies {
 public:
  explicit UnawaitedCopies(Reporter& reporter) : reporter_(reporter) {}

  static bool can_occur_in(const machine::Kernel& kernel);

  void on_start() { copies_ = nullptr; }
  void before_access(const machine::Access& access);

 private:
  const machine::AsyncCopy* conflicting_copy(const machine::Access& access, int lane) const;
  void report(const machine::Access& access, Lanes lanes);

  Reporter& reporter_;
  const machine::AsyncCopies* copies_ = nullptr;
};

}  // namespace warpcheck::detect
