#pragma once

#include <stdexcept>

namespace warpcheck::ptx {

// Device code that is damaged, invalid or beyond what is supported. The text is fit to show to a user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpcheck::ptx
