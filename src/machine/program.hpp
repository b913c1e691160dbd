// Device code that was linked together, and the variables that it has on one device.
#pragma once

#include <memory>
#include <unordered_map>

#include "machine/memory.hpp"
#include "ptx/module.hpp"

namespace warpcheck::machine {

class Kernel;

struct Definition {
  ptx::Module* module = nullptr;
  const ptx::Function* function = nullptr;
  const ptx::Variable* variable = nullptr;
};

struct ProgramOptions {
  int device = 0;
  bool counts_executions = false;
};

// Variables are placed, and kernels are decoded, when they are first asked for. Failures throw ptx::Error.
class Program {
 public:
  Program(std::vector<std::shared_ptr<ptx::Module>> modules, Memory& memory, ProgramOptions options);
  ~Program();

  const ProgramOptions& options() const { return options_; }
  const std::vector<std::shared_ptr<ptx::Module>>& modules() const { return modules_; }

  // The definition that a name refers to in the module `user`, or for the host if that is null. It is empty
  // if there is none.
  Definition resolve(std::string_view name, ptx::Module* user = nullptr) const;

  Kernel& kernel(const Definition& entry);
  const std::unordered_map<const ptx::Function*, std::unique_ptr<Kernel>>& kernels() const {
    return kernels_;
  }

  // The storage of a global or constant variable.
  Allocation& storage_of(const Definition& variable);
  // Makes a variable use the storage that another device's copy of the program has placed.
  void share_storage(const Definition& variable, Allocation& storage);

  uint64_t address_of_function(const Definition& function);
  // The functions whose address has been taken, in the order of their addresses.
  const std::vector<Definition>& addressed_functions() const { return addressed_; }
  static size_t function_index(uint64_t address);

 private:
  void initialize(const Definition& variable, Allocation& storage);

  std::vector<std::shared_ptr<ptx::Module>> modules_;
  Memory& memory_;
  ProgramOptions options_;
  std::unordered_map<const ptx::Function*, std::unique_ptr<Kernel>> kernels_;
  std::unordered_map<const ptx::Variable*, Allocation*> storage_;
  std::vector<Definition> uninitialized_;
  std::unordered_map<const ptx::Function*, size_t> function_indices_;
  std::vector<Definition> addressed_;
};

}  // namespace warpcheck::machine
