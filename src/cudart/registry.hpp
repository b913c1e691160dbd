// The device code that the program registers as it starts. Nothing is unpacked until it is used.
#pragma once

#include <deque>

#include "machine/kernel.hpp"
#include "report/settings.hpp"

namespace warpcheck::cudart {

template <class T>
using PerDevice = std::array<T, report::kMostDevices>;

struct Binary;

struct HostKernel {
  Binary* binary = nullptr;
  std::string name;
  PerDevice<std::optional<int>> dynamic_shared_limits;
};

struct HostVariable {
  Binary* binary = nullptr;
  std::string name;
  void** managed_pointer = nullptr;  // Where host code looks for a managed variable.
  machine::Allocation* managed_storage = nullptr;
};

struct Binary {
  std::vector<const void*> fatbins;  // One for each object file that was linked.
  std::optional<std::vector<std::shared_ptr<ptx::Module>>> modules;
  PerDevice<machine::Program*> programs{};
  std::deque<HostKernel> kernels;
  std::deque<HostVariable> variables;
};

// Unpacks them on first use. Throws ptx::Error.
const std::vector<std::shared_ptr<ptx::Module>>& modules_of(Binary& binary, int arch);

class Registry {
 public:
  Binary& add_binary(const void* wrapper);
  void add_kernel(Binary& binary, const void* host_function, std::string name);
  void add_variable(Binary& binary, const void* host_address, HostVariable variable);
  // Its library is being unloaded.
  void remove_binary(Binary& binary);

  // Null for an address that the program did not register. A HostKernel's own address stands for it too.
  HostKernel* kernel(const void* host_function) const;
  HostVariable* variable(const void* host_address) const;

  // The lowest architecture for which all of the code has PTX.
  int needed_arch() const;
  // Throws ptx::Error.
  machine::Program& program(Binary& binary, int arch, machine::Memory& memory,
                            machine::ProgramOptions options);
  // The device's variables start afresh.
  void reset(int device);

  std::deque<Binary>& binaries() { return binaries_; }
  const std::deque<machine::Program>& programs() const { return programs_; }

 private:
  std::deque<Binary> binaries_;
  std::deque<machine::Program> programs_;  // Kept for good, since findings point into them.
  std::unordered_map<const void*, HostKernel*> kernels_;
  std::unordered_map<const void*, HostVariable*> variables_;
};

}  // namespace warpcheck::cudart
