// The compiler packs a function's local arrays into one variable, the depot. It takes each one's address as
// the stack pointer plus its offset, which shows where they begin.
#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

class Depot {
 public:
  explicit Depot(const Body& body);

  // Its index in Body::variables, if the function has one.
  std::optional<uint32_t> variable() const { return variable_; }
  // Where its objects begin, in order. The first is 0.
  const std::vector<uint32_t>& offsets() const { return offsets_; }
  bool is_stack_pointer(const Operand& operand) const;

 private:
  std::vector<uint32_t> find_offsets(const Body& body, uint64_t size) const;

  std::optional<uint32_t> variable_;
  std::vector<uint32_t> stack_pointers_;
  std::vector<uint32_t> offsets_;
};

}  // namespace warpcheck::ptx
