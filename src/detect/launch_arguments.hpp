#pragma once

#include "machine/launch.hpp"
#include "report/finding.hpp"

namespace warpcheck::detect {

// What a report says of a launch, wherever that ran.
struct KernelCall {
  const ptx::Module& module;
  const ptx::Function& function;
  const ptx::Body& body;
  std::vector<std::span<const std::byte>> arguments;
  std::span<void* const> host_stack;
  const machine::Memory& memory;
  const report::LaunchLabels* labels = nullptr;
};
KernelCall call_of(const machine::Launch& launch);

// Adds the launch's arguments, with as much of their names and types as the program reveals.
void add_arguments(report::Finding& finding, const machine::Launch& launch);
void add_arguments(report::Finding& finding, const KernelCall& call);

// Empty if the source does not show it.
std::string parameter_name_in_source(const KernelCall& call, size_t index);

}  // namespace warpcheck::detect
