// The device code that a program has loaded. Nothing is unpacked or parsed until it is used.
#pragma once

#include "device/device_code.hpp"
#include "device/per_device.hpp"
#include "machine/kernel.hpp"

namespace warpcheck::device {

inline constexpr const char* kRemedyForNoPtx =
    "build it with `nvcc -arch=sm_80`, or add `-gencode arch=compute_80,code=compute_80`, so that PTX is "
    "embedded";

class Module;

// What a program can set for a kernel on one device.
struct KernelSettings {
  std::optional<int> dynamic_shared_limit;
  int shared_carveout = -1;  // In percent. It only tunes a GPU's cache.
  std::array<uint32_t, 3> cluster{};
  bool allows_large_clusters = false;
  int cluster_scheduling = 0;  // It only tunes a GPU.
};

struct KernelSymbol {
  Module* module = nullptr;
  std::string name;
  const void* host_function = nullptr;  // The stub that stands for the kernel in host code, if there is one.
  PerDevice<KernelSettings> settings;
};

struct VariableSymbol {
  Module* module = nullptr;
  std::string name;
  void** managed_pointer = nullptr;  // Where host code looks for a managed variable.
  machine::Allocation* managed_storage = nullptr;
};

// Code that is linked together: the fat binaries of a program's object files, or what it loads as it runs.
class Module {
 public:
  using Units = std::vector<std::shared_ptr<ptx::Module>>;

  explicit Module(std::vector<const void*> fatbins) : fatbins_(std::move(fatbins)) {}
  // These two throw ptx::Error.
  explicit Module(DeviceCode code);
  explicit Module(std::string text) : Module(DeviceCode{.units = {{std::move(text)}}}) {}

  KernelSymbol& add_kernel(std::string name, const void* host_function = nullptr);
  VariableSymbol& add_variable(std::string name, void** managed_pointer = nullptr);

  bool has_symbols() const { return !kernels_.empty() || !variables_.empty(); }
  // The program has loaded it by itself, and may unload it.
  bool is_programs_own() const { return is_programs_own_; }
  bool is_used_on(int device) const { return programs_.at(device) != nullptr; }
  const std::vector<std::string>& names_without_ptx() const { return names_without_ptx_; }

  // Its PTX for a card of this architecture, which must be the same in every call. Throws ptx::Error.
  const Units& units(int arch);
  // The architecture of its oldest PTX, or 0 if it has no kernel that could run.
  int lowest_arch() const;
  // How many registers a thread of the kernel takes on such a card, if that can be found out. The first looks
  // in the machine code, and the second runs ptxas.
  std::optional<uint32_t> recorded_registers(const std::string& kernel, int arch);
  std::optional<uint32_t> compiled_registers(const machine::Code& kernel, int arch);
  // The program or library that holds the fat binaries is being unloaded.
  void forget_fatbins() { fatbins_.clear(); }

  int owner = kNoContext;  // The only context in which it can run, if it has one.
  std::optional<machine::CallStack> unloaded_at;

 private:
  friend class Modules;

  std::vector<const void*> fatbins_;
  bool is_programs_own_ = false;
  std::optional<Units> units_;
  std::vector<std::string> names_without_ptx_;
  std::unordered_map<const ptx::Module*, std::string> compiler_options_;
  std::optional<std::unordered_map<std::string, uint32_t>> recorded_registers_;
  std::unordered_map<const ptx::Function*, std::optional<uint32_t>> compiled_registers_;
  PerDevice<machine::Program*> programs_{};
  std::deque<KernelSymbol> kernels_;
  std::deque<VariableSymbol> variables_;
  void* unread_pointer_ = nullptr;  // For the managed variables that host code knows only by name.
};

// Modules and their programs are kept for good, since findings point into them.
class Modules {
 public:
  // Takes what a Module is made from.
  template <class Code>
  Module& add(Code code) {
    Module& module = modules_.emplace_back(std::move(code));
    return *(module_handles_[&module] = &module);
  }
  std::deque<Module>& all() { return modules_; }

  // The module's one symbol for a kernel that it has.
  KernelSymbol& kernel_of(Module& module, const std::string& name);
  // By their own addresses. Null for any other, and for a kernel that `kernel_of` has not given.
  Module* find_module(const void* handle) const;
  KernelSymbol* find_kernel(const void* handle) const;

  // The lowest architecture for which all of the code has PTX.
  int needed_arch() const;

  // The module's code and variables on the device that the options name. Throws ptx::Error.
  machine::Program& program(Module& module, int arch, machine::Memory& memory,
                            machine::ProgramOptions options);
  const std::deque<machine::Program>& programs() const { return programs_; }
  // The device's variables and its kernels' settings start afresh.
  void reset(int device);

 private:
  std::deque<Module> modules_;
  std::deque<machine::Program> programs_;
  std::unordered_map<const void*, Module*> module_handles_;
  std::unordered_map<const void*, KernelSymbol*> kernel_handles_;
};

}  // namespace warpcheck::device
