// What the self-test needs from a language. One source file for each defines it.
#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <warpcheck/shape.hpp>

#include "selftest/launch.h"

namespace warpcheck::selftest {

struct Abilities {
  shape_limits limits;
  std::map<Category, std::string> unsupported;  // With the reason.
  bool has_remainder_groups = false;

  bool supports(Category category) const { return unsupported.count(category) == 0; }
};

// Its members throw what the library throws.
class Device {
 public:
  virtual ~Device() = default;

  virtual Abilities build(bool is_sabotaged) = 0;
  // Returns the kernel's memory.
  virtual std::vector<unsigned> run(const Launch& launch, std::size_t words) = 0;
};

struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws NoDevice rather than return none.
std::vector<std::string> device_names();
std::unique_ptr<Device> open_device(std::size_t index);

}  // namespace warpcheck::selftest
