// The options for compiling PTX, which the two APIs number alike.
#pragma once

#include "api/runtime/calls.hpp"
#include "device/libraries.hpp"

namespace warpcheck::runtime {

// It writes the results that the program asks for into the program's own list of values.
class JitOptions {
 public:
  JitOptions() = default;
  JitOptions(unsigned count, const int* keys, void** values);

  void apply_to(DeviceCode& code) const;
  void check(Call& call, const DeviceCode& code) const;
  ModuleHandle load(Call& call, DeviceCode code, LoadedAs scope) const;

 private:
  struct Log {
    void write(std::string_view text) const;

    char* buffer = nullptr;
    size_t capacity = 0;
    void** size = nullptr;
  };

  Log errors_;
  std::string for_ptxas_;
};

}  // namespace warpcheck::runtime
