#include "api/driver/refusals.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <vector>

#include "loader/host_stack.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

bool is_runtime_call(const std::string& symbol) {
  return symbol.starts_with("cuda") && symbol.size() > 4 && std::isupper(symbol[4]) != 0;
}

bool is_library_call(const std::string& symbol) {
  constexpr std::array kPrefixes{"cublas",   "cudnn",    "cudss", "cufft", "curand", "cusolver",
                                 "cusparse", "cutensor", "nccl",  "npp",   "nvjpeg"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return symbol.starts_with(prefix); });
}

}  // namespace

void refuse_call(std::string_view symbol) {
  using namespace loader;
  std::vector<CodeOwner> callers;
  for (const void* address : capture_stack()) {
    if (CodeOwner owner = loader::owner_of(address); !owner.is_ours) callers.push_back(std::move(owner));
  }
  const std::string object = callers.empty() ? "" : callers[0].object;
  for (const CodeOwner& caller : callers) {
    if (caller.object != object || !is_runtime_call(caller.symbol)) continue;
    refuse("the runtime call " + caller.symbol.substr(0, caller.symbol.find('_')) + " is not supported",
           "run this program on a GPU, or build it without that call; the manual lists what is supported");
  }
  // A runtime begins by asking for the driver's private functions.
  const bool is_from_runtime = symbol == "cuGetExportTable";
  std::error_code ignored;
  const std::string file = std::filesystem::path(object).filename();
  const bool is_from_program = std::filesystem::equivalent(object, "/proc/self/exe", ignored);
  // The library may have been linked statically, so it is known by the outermost of its functions.
  const auto entry =
      std::ranges::find_if(callers.rbegin(), callers.rend(), is_library_call, &CodeOwner::symbol);
  if (entry != callers.rend()) {
    refuse(entry->symbol + " is not supported: its library goes to the GPU's driver by itself",
           "check your own kernels in a program that does not call this library");
  }
  if (is_from_runtime && is_from_program) {
    refuse(file +
               " is stripped, so the calls of its static CUDA runtime, or of a static library such as cuFFT, "
               "cannot be found",
           "do not strip it, or build it with `nvcc -cudart shared` and the shared libraries");
  }
  if (is_from_runtime) {
    refuse(file + " goes to the GPU's driver by itself, and so cannot run on the CPU device",
           "check your own kernels in a program that does not call this library; if it is yours, leave it "
           "unstripped or build it with `nvcc -cudart shared`");
  }
  refuse("the driver call " + std::string(symbol) + " is not supported",
         "run this program on a GPU, or build it without that call; the manual lists what is supported");
}

}  // namespace warpcheck::driver
