// The runtime is one object file, so linking keeps its functions whole and in order. Those that nvcc's code
// calls are known by their spacing and their first instructions, which are the same from CUDA 12.8 to 13.5.
// Each public function fetches the runtime's state, and refers to a string of its own name for profilers.
#include "api/runtime/stripped.hpp"

#include <algorithm>
#include <array>

#include "loader/function_starts.hpp"

namespace warpcheck::runtime {
namespace {

using namespace std::string_view_literals;
using loader::FunctionStarts;
using loader::target_of;

struct HiddenFunction {
  const char* name;
  size_t spacing;  // To the next function; 0 where it differs between versions.
  std::string_view opening;
};

constexpr auto kSavesOneArgument = "\x55\x48\x89\xE5\x53\x48\x89\xFB\x48\x83\xEC"sv;
constexpr auto kSavesSixArguments = "\x55\x48\x89\xE5\x41\x57\x45\x89\xC7\x41\x56\x49\x89\xCE"sv;
constexpr auto kOnlyJumps = "\x55\x48\x89\xE5\x5D\xE9"sv;
constexpr auto kHiddenFunctions = std::to_array<HiddenFunction>({
    {"__cudaRegisterFatBinary", 48, kSavesOneArgument},
    {"__cudaRegisterFatBinaryEnd", 48, kSavesOneArgument},
    {"__cudaUnregisterFatBinary", 64, kSavesOneArgument},
    {"__cudaRegisterVar", 128, kSavesSixArguments},
    {"__cudaRegisterManagedVar", 128, kSavesSixArguments},
    {"__cudaRegisterHostVar", 64, "\x55\x48\x89\xE5\x41\x56\x49\x89\xCE\x41\x55\x49\x89\xD5"sv},
    {"__cudaRegisterFunction", 112, kSavesSixArguments},
    {"__cudaInitModule", 224, "\x55\x48\x89\xE5\x41\x54\x53\x48\x83\xEC"sv},
    {"__cudaPushCallConfiguration", 160, "\x55\x48\x89\xE5\x41\x55\x4D\x89\xCD\x41\x54\x4D\x89\xC4"sv},
    {"__cudaPopCallConfiguration", 176, "\x55\x48\x89\xE5\x41\x57\x49\x89\xD7\x41\x56\x49\x89\xCE"sv},
    {"__cudaGetKernel", 0, "\x55\x48\x89\xE5"sv},
    {"__cudaLaunchKernel", 16, kOnlyJumps},
    {"__cudaLaunchKernel_ptsz", 16, kOnlyJumps},
    {"__cudaRegisterUnifiedTable", 0, "\x55\x48\x89\xE5\x41\x57\x4D\x89\xC7\x41\x56\x49\x89\xCE"sv},
});

constexpr char kCallOpcode = '\xE8';
constexpr size_t kCallSize = 5;

// The spacing comes first, since it takes no page of a large library's code from the disk.
bool are_hidden_functions_at(const FunctionStarts& starts, size_t first) {
  for (size_t index = 0; index < kHiddenFunctions.size(); ++index) {
    const size_t spacing = kHiddenFunctions[index].spacing;
    if (spacing != 0 && starts[first + index + 1] - starts[first + index] != spacing) return false;
  }
  for (size_t index = 0; index < kHiddenFunctions.size(); ++index) {
    if (!starts.code_of(first + index).starts_with(kHiddenFunctions[index].opening)) return false;
  }
  return true;
}

bool soon_calls(std::string_view code, uintptr_t function) {
  constexpr size_t kLongestPrologue = 200;
  for (size_t at = 0; at < kLongestPrologue && at + kCallSize <= code.size(); ++at) {
    if (code[at] == kCallOpcode && target_of(code.substr(at, kCallSize)) == function) return true;
  }
  return false;
}

std::vector<loader::Function> functions_around(const FunctionStarts& starts, size_t first) {
  constexpr uintptr_t kLargestRuntime = 1 << 20;
  constexpr size_t kFewestPublicFunctions = 300;
  const uintptr_t state_function =
      target_of(starts.code_of(first).substr(kSavesOneArgument.size() + 1, kCallSize));
  std::vector<loader::Function> functions;
  for (size_t index = 0; index < starts.size(); ++index) {
    const bool is_near = starts[index] - (starts[first] - kLargestRuntime) < 2 * kLargestRuntime;
    if (!is_near || !soon_calls(starts.code_of(index), state_function)) continue;
    if (auto name = loader::name_mentioned_in(starts.code_of(index), "cuda", starts))
      functions.push_back({std::move(*name), starts[index], starts.code_of(index).size()});
  }
  if (functions.size() < kFewestPublicFunctions) return {};
  for (size_t index = 0; index < kHiddenFunctions.size(); ++index)
    functions.push_back({kHiddenFunctions[index].name, starts[first + index]});
  return functions;
}

}  // namespace

std::vector<loader::Function> functions_of_stripped_runtime(const loader::LoadedObject& object) {
  const FunctionStarts starts(object);
  for (size_t first = 0; first + kHiddenFunctions.size() < starts.size(); ++first) {
    if (are_hidden_functions_at(starts, first)) return functions_around(starts, first);
  }
  return {};
}

}  // namespace warpcheck::runtime
