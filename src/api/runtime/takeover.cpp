#include "api/runtime/takeover.hpp"

#include <filesystem>

#include "api/runtime/calls.hpp"
#include "api/runtime/stripped.hpp"
#include "loader/host_stack.hpp"

namespace warpcheck::runtime {
namespace {

// Their kernels have no PTX, or use what only a GPU's driver has. A call that reaches such a library's own
// runtime goes on to the driver, which refuses it by name.
bool needs_a_gpu(const loader::LoadedObject& object) {
  constexpr std::array kPrefixes{"libcublas", "libcudnn",    "libcudss",    "libcufft",    "libcufile",
                                 "libcupti",  "libcusolver", "libcusparse", "libcutensor", "libnccl",
                                 "libnpp",    "libnvjpeg",   "libnvshmem"};
  const std::string file = std::filesystem::path(object.path).filename();
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return file.starts_with(prefix); });
}

std::vector<loader::Function> runtime_functions_in(const loader::LoadedObject& object) {
  std::vector<loader::Function> functions = loader::functions_in(
      object, "__cudaRegisterFatBinary",
      [](std::string_view name) { return name.starts_with("cuda") || name.starts_with("__cuda"); });
  if (!functions.empty() || needs_a_gpu(object)) return functions;
  functions = functions_of_stripped_runtime(object);
  loader::name_functions(functions);
  return functions;
}

}  // namespace

void take_over(const loader::LoadedObject& object) {
  const std::vector<loader::Function> functions = runtime_functions_in(object);
  if (functions.empty()) return;
  major_version =
      std::ranges::count(functions, "cudaGetDeviceProperties_v2", &loader::Function::name) != 0 ? 12 : 13;
  std::vector<loader::Redirection> redirections;
  for (const loader::Function& function : functions) {
    if (const void* replacement = Calls::all().find(function.name))
      redirections.push_back({function.address, replacement});
  }
  loader::redirect(object, redirections);
}

}  // namespace warpcheck::runtime
