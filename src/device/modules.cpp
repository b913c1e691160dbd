#include "device/modules.hpp"

#include "device/ptxas.hpp"
#include "ptx/cubin.hpp"
#include "ptx/error.hpp"
#include "ptx/fatbin.hpp"

namespace warpcheck::device {

Module::Module(DeviceCode code)
    : is_programs_own_(true),
      names_without_ptx_(std::move(code.names_without_ptx)),
      recorded_registers_(std::move(code.registers)) {
  Units& parsed = units_.emplace();
  for (auto& [text, options] : code.units) {
    const auto& unit = parsed.emplace_back(std::make_shared<ptx::Module>(std::move(text)));
    compiler_options_[unit.get()] = std::move(options);
    for (const auto& [name, variable] : unit->variables()) {
      if (variable.managed) add_variable(std::string(name), &unread_pointer_);
    }
  }
}

KernelSymbol& Module::add_kernel(std::string name, const void* host_function) {
  return kernels_.emplace_back(this, std::move(name), host_function);
}

VariableSymbol& Module::add_variable(std::string name, void** managed_pointer) {
  return variables_.emplace_back(this, std::move(name), managed_pointer);
}

const Module::Units& Module::units(int arch) {
  if (units_) return *units_;
  Units parsed;
  for (const void* fatbin : fatbins_) {
    const std::vector<ptx::Image> images = ptx::images_in(ptx::fatbin_at(fatbin));
    if (const ptx::Image* image = ptx::best_ptx(images, arch)) {
      parsed.push_back(std::make_shared<ptx::Module>(ptx::text_of(*image)));
      compiler_options_[parsed.back().get()] = image->options;
    }
  }
  return units_.emplace(std::move(parsed));
}

std::optional<uint32_t> Module::recorded_registers(const std::string& kernel, int arch) try {
  if (!recorded_registers_) {
    recorded_registers_.emplace();
    for (const void* fatbin : fatbins_) {
      const std::vector<ptx::Image> images = ptx::images_in(ptx::fatbin_at(fatbin));
      if (const ptx::Image* image = ptx::best_machine_code(images, arch))
        recorded_registers_->merge(ptx::register_counts_in(ptx::bytes_of(*image)));
    }
  }
  const auto found = recorded_registers_->find(kernel);
  return found != recorded_registers_->end() ? std::optional(found->second) : std::nullopt;
} catch (const ptx::Error&) {
  return std::nullopt;  // The kernel runs from its PTX, so it does not need machine code that can be read.
}

std::optional<uint32_t> Module::compiled_registers(const machine::Code& kernel, int arch) {
  const auto [entry, is_new] = compiled_registers_.try_emplace(kernel.function);
  if (is_new)
    entry->second =
        count_registers_with_ptxas(*kernel.module, *kernel.function, arch, compiler_options_[kernel.module]);
  return entry->second;
}

int Module::lowest_arch() const try {
  if (kernels_.empty()) return 0;
  if (fatbins_.empty()) return units_ && !units_->empty() ? units_->front()->arch() : 0;
  const std::vector<ptx::Image> images = ptx::images_in(ptx::fatbin_at(fatbins_.front()));
  const ptx::Image* oldest = ptx::best_ptx(images, 0);
  return oldest != nullptr ? oldest->arch : 0;
} catch (const ptx::Error&) {
  return 0;  // It is refused if it is ever used.
}

KernelSymbol& Modules::kernel_of(Module& module, const std::string& name) {
  const auto found = std::ranges::find(module.kernels_, name, &KernelSymbol::name);
  KernelSymbol& kernel = found != module.kernels_.end() ? *found : module.add_kernel(name);
  return *(kernel_handles_[&kernel] = &kernel);
}

Module* Modules::find_module(const void* handle) const {
  const auto found = module_handles_.find(handle);
  return found != module_handles_.end() ? found->second : nullptr;
}

KernelSymbol* Modules::find_kernel(const void* handle) const {
  const auto found = kernel_handles_.find(handle);
  return found != kernel_handles_.end() ? found->second : nullptr;
}

int Modules::needed_arch() const {
  int needed = 0;
  for (const Module& module : modules_) needed = std::max(needed, module.lowest_arch());
  return needed;
}

machine::Program& Modules::program(Module& module, int arch, machine::Memory& memory,
                                   machine::ProgramOptions options) {
  machine::Program*& program = module.programs_.at(options.device);
  if (program != nullptr) return *program;
  program = &programs_.emplace_back(module.units(arch), memory, options);
  for (VariableSymbol& variable : module.variables_) {
    if (variable.managed_pointer == nullptr) continue;
    const machine::Definition definition = program->resolve(variable.name);
    if (definition.variable == nullptr)
      throw ptx::Error("the program has no PTX for its managed variable " + variable.name);
    if (variable.managed_storage == nullptr) variable.managed_storage = &program->storage_of(definition);
    program->share_storage(definition, *variable.managed_storage);
    *variable.managed_pointer = reinterpret_cast<void*>(variable.managed_storage->region.address);
  }
  return *program;
}

void Modules::reset(int device) {
  for (Module& module : modules_) {
    module.programs_.at(device) = nullptr;
    for (KernelSymbol& kernel : module.kernels_) kernel.settings.at(device) = {};
  }
}

}  // namespace warpcheck::device
