#include "machine/program.hpp"

#include <algorithm>

#include "machine/kernel.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint64_t kFunctionSpacing = 16;

Definition definition_in(ptx::Module& module, std::string_view name) {
  const Definition found{&module, module.function(name), module.variable(name)};
  return found.function != nullptr || found.variable != nullptr ? found : Definition{};
}

ptx::Linkage linkage_of(const Definition& definition) {
  return definition.function != nullptr ? definition.function->linkage : definition.variable->linkage;
}

}  // namespace

Program::Program(std::vector<std::shared_ptr<ptx::Module>> modules, Memory& memory, ProgramOptions options)
    : modules_(std::move(modules)), memory_(memory), options_(options) {}

Program::~Program() = default;

Definition Program::resolve(std::string_view name, ptx::Module* user) const {
  Definition best = user != nullptr ? definition_in(*user, name) : Definition{};
  if (best.module != nullptr && linkage_of(best) != ptx::Linkage::weak) return best;
  // If there are several weak definitions, every module must pick the same one.
  best = {};
  for (const auto& module : modules_) {
    const Definition found = definition_in(*module, name);
    if (found.module == nullptr) continue;
    if (linkage_of(found) == ptx::Linkage::visible) return found;
    if (best.module == nullptr && (user == nullptr || linkage_of(found) == ptx::Linkage::weak)) best = found;
  }
  return best;
}

Kernel& Program::kernel(const Definition& entry) {
  auto found = kernels_.find(entry.function);
  if (found == kernels_.end())
    found = kernels_.emplace(entry.function, std::make_unique<Kernel>(*this, entry)).first;
  return *found->second;
}

Allocation& Program::storage_of(const Definition& definition) {
  const ptx::Variable& variable = *definition.variable;
  if (const auto found = storage_.find(&variable); found != storage_.end()) return *found->second;
  const MemoryKind kind = variable.managed                    ? MemoryKind::managed
                          : variable.space == Space::constant ? MemoryKind::constant
                                                              : MemoryKind::variable;
  Allocation* storage = memory_.allocate(
      {.kind = kind, .size = variable.size, .device = options_.device, .variable = &variable});
  if (storage == nullptr) throw ptx::Error("there is no room for the variable " + std::string(variable.name));
  storage_[&variable] = storage;

  // An initial value can name another variable, and so on without limit. A work list avoids deep recursion.
  uninitialized_.push_back(definition);
  if (uninitialized_.size() > 1) return *storage;
  try {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (size_t next = 0; next < uninitialized_.size(); ++next) {
      const Definition waiting = uninitialized_[next];
      initialize(waiting, *storage_[waiting.variable]);
    }
  } catch (const ptx::Error&) {
    for (const Definition& waiting : std::exchange(uninitialized_, {})) storage_.erase(waiting.variable);
    throw;
  }
  uninitialized_.clear();
  return *storage;
}

void Program::share_storage(const Definition& variable, Allocation& storage) {
  storage_[variable.variable] = &storage;
}

void Program::initialize(const Definition& definition, Allocation& storage) {
  const ptx::Variable& variable = *definition.variable;
  std::ranges::copy(variable.initial, storage.region.data);
  for (const ptx::Relocation& relocation : variable.relocations) {
    const Definition target = resolve(relocation.symbol, definition.module);
    // A table of virtual functions may name some that nothing defines. They get address 0, and a call to one
    // is reported.
    uint64_t address = 0;
    if (target.function != nullptr) {
      address = address_of_function(target);
    } else if (target.variable != nullptr && target.variable->space == Space::shared) {
      throw ptx::Error("an initial value that is the address of shared memory is not supported");
    } else if (target.variable != nullptr) {
      address = storage_of(target).region.address + relocation.addend;
    }
    address >>= relocation.shift;
    std::memcpy(storage.region.data + relocation.offset, &address, relocation.size);
  }
}

uint64_t Program::address_of_function(const Definition& function) {
  const auto [entry, is_new] = function_indices_.try_emplace(function.function, addressed_.size());
  if (is_new) addressed_.push_back(function);
  return kFunctionWindow + entry->second * kFunctionSpacing;
}

size_t Program::function_index(uint64_t address) {
  return address % kFunctionSpacing == 0 ? (address - kFunctionWindow) / kFunctionSpacing : SIZE_MAX;
}

}  // namespace warpcheck::machine
