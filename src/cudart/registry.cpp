#include "cudart/registry.hpp"

#include <algorithm>

#include "ptx/error.hpp"
#include "ptx/fatbin.hpp"

namespace warpcheck::cudart {
namespace {

// As nvcc's fatbinary_section.h declares it.
struct Wrapper {
  static constexpr uint32_t kMagic = 0x466243B1;
  static constexpr uint32_t kLinked = 2;

  uint32_t magic;
  uint32_t version;
  const void* fatbin;
  const void* const* linked;  // Ends with null. The fat binary of a device link has no PTX, but these do.
};

std::vector<std::shared_ptr<ptx::Module>> parse(const Binary& binary, int arch) {
  std::vector<std::shared_ptr<ptx::Module>> modules;
  for (const void* fatbin : binary.fatbins) {
    const std::vector<ptx::Image> images = ptx::images_in(ptx::fatbin_at(fatbin));
    if (const ptx::Image* image = ptx::best_ptx(images, arch))
      modules.push_back(std::make_shared<ptx::Module>(ptx::text_of(*image)));
  }
  return modules;
}

}  // namespace

const std::vector<std::shared_ptr<ptx::Module>>& modules_of(Binary& binary, int arch) {
  if (!binary.modules) binary.modules = parse(binary, arch);
  return *binary.modules;
}

Binary& Registry::add_binary(const void* wrapper) {
  const auto& [magic, version, fatbin, linked] = *static_cast<const Wrapper*>(wrapper);
  Binary& binary = binaries_.emplace_back();
  if (magic != Wrapper::kMagic) {
    binary.fatbins.push_back(wrapper);
  } else if (version == Wrapper::kLinked && linked != nullptr) {
    for (const void* const* part = linked; *part != nullptr; ++part) binary.fatbins.push_back(*part);
  } else {
    binary.fatbins.push_back(fatbin);
  }
  return binary;
}

// A template's kernel is registered by each file that uses it, and the first stands.
void Registry::add_kernel(Binary& binary, const void* host_function, std::string name) {
  HostKernel& kernel = binary.kernels.emplace_back(&binary, std::move(name));
  kernels_.try_emplace(host_function, &kernel);
  kernels_.try_emplace(&kernel, &kernel);
}

void Registry::add_variable(Binary& binary, const void* host_address, HostVariable variable) {
  variables_.try_emplace(host_address, &binary.variables.emplace_back(std::move(variable)));
}

void Registry::remove_binary(Binary& binary) {
  const auto is_its_own = [&](const auto& entry) { return entry.second->binary == &binary; };
  if (!binary.kernels.empty()) std::erase_if(kernels_, is_its_own);
  if (!binary.variables.empty()) std::erase_if(variables_, is_its_own);
  binary.fatbins.clear();
}

HostKernel* Registry::kernel(const void* host_function) const {
  const auto found = kernels_.find(host_function);
  return found != kernels_.end() ? found->second : nullptr;
}

HostVariable* Registry::variable(const void* host_address) const {
  if (const auto found = variables_.find(host_address); found != variables_.end()) return found->second;
  // Host code names a managed variable by its storage.
  for (const auto& [address, variable] : variables_) {
    if (variable->managed_storage != nullptr && variable->managed_storage->region.data == host_address)
      return variable;
  }
  return nullptr;
}

int Registry::needed_arch() const {
  int needed = 0;
  for (const Binary& binary : binaries_) {
    if (binary.kernels.empty() || binary.fatbins.empty()) continue;
    try {
      const std::vector<ptx::Image> images = ptx::images_in(ptx::fatbin_at(binary.fatbins.front()));
      if (const ptx::Image* oldest = ptx::best_ptx(images, 0)) needed = std::max(needed, oldest->arch);
    } catch (const ptx::Error&) {
      continue;  // It is refused if it is ever used.
    }
  }
  return needed;
}

machine::Program& Registry::program(Binary& binary, int arch, machine::Memory& memory,
                                    machine::ProgramOptions options) {
  machine::Program*& program = binary.programs.at(options.device);
  if (program != nullptr) return *program;
  program = &programs_.emplace_back(modules_of(binary, arch), memory, options);
  for (HostVariable& variable : binary.variables) {
    if (variable.managed_pointer == nullptr) continue;
    const machine::Definition definition = program->resolve(variable.name);
    if (definition.variable == nullptr)
      throw ptx::Error("the program has no PTX for its managed variable " + variable.name);
    if (variable.managed_storage == nullptr) variable.managed_storage = &program->storage_of(definition);
    program->share_storage(definition, *variable.managed_storage);
    *variable.managed_pointer = variable.managed_storage->region.data;
  }
  return *program;
}

void Registry::reset(int device) {
  for (Binary& binary : binaries_) {
    binary.programs.at(device) = nullptr;
    for (HostKernel& kernel : binary.kernels) kernel.dynamic_shared_limits.at(device).reset();
  }
}

}  // namespace warpcheck::cudart
