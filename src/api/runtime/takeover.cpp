#include "api/runtime/takeover.hpp"

#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {

void take_over(const loader::LoadedObject& object) {
  const std::vector<loader::Function> functions = loader::functions_in(
      object, "__cudaRegisterFatBinary",
      [](std::string_view name) { return name.starts_with("cuda") || name.starts_with("__cuda"); });
  if (functions.empty()) return;
  major_version =
      std::ranges::count(functions, "cudaGetDeviceProperties_v2", &loader::Function::name) != 0 ? 12 : 13;
  std::vector<loader::Redirection> redirections;
  for (const auto& [name, address] : functions) {
    if (const void* replacement = Calls::all().find(name)) redirections.push_back({address, replacement});
  }
  loader::redirect(object, redirections);
}

}  // namespace warpcheck::runtime
