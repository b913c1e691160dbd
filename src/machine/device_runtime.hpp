// What the threads of one grid have asked of the device runtime, for dynamic parallelism. The work that they
// give to streams is only listed here. Whoever runs the grid runs that work once the grid has ended.
#pragma once

#include <mutex>
#include <unordered_map>
#include <variant>

#include "machine/launch.hpp"

namespace warpcheck::machine {

struct ChildKernel {
  Definition entry;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_size = 0;
  std::vector<std::byte> arguments;
};

struct ChildCopy {
  uint64_t target = 0;
  std::optional<uint64_t> source;  // Without one, the bytes are set to the value.
  uint8_t value = 0;
  uint64_t size = 0;
};

struct ChildWork {
  // Nothing, for recording an event or waiting for one.
  std::variant<std::monostate, ChildKernel, ChildCopy> what;
  std::vector<const Site*> stack;
  std::string stream;         // Its name.
  bool is_in_tail = false;    // It starts after the grid, and all its other work, have ended.
  std::vector<size_t> after;  // The numbers of the earlier work that it waits for.
};

class DeviceRuntime {
 public:
  // The values of cudaError_t.
  static constexpr uint32_t kInvalidValue = 1;
  static constexpr uint32_t kNoMemory = 2;
  static constexpr uint32_t kInvalidConfiguration = 9;

  explicit DeviceRuntime(std::vector<Definition> addressed) : functions(std::move(addressed)) {}

  const std::vector<Definition> functions;  // Those whose address had been taken when the grid started.
  // Hold this to use the rest while the grid runs.
  std::mutex mutex;
  std::vector<ChildWork> work;
  // The launches whose arguments are being written, by the address of their buffer.
  std::unordered_map<uint64_t, ChildKernel> prepared;
  // For each stream and event in use, the number of the latest work on it.
  std::unordered_map<uint64_t, std::optional<size_t>> streams;
  std::unordered_map<uint64_t, std::optional<size_t>> events;
  std::unordered_map<uint64_t, uint32_t> last_errors;    // By thread.
  std::unordered_map<std::string_view, uint64_t> texts;  // The addresses of the descriptions of errors.
};

}  // namespace warpcheck::machine
