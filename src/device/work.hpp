// What can be put on a stream or in a graph. It has been validated, and can be run any number of times.
#pragma once

#include <variant>

#include "device/error.hpp"
#include "machine/launch.hpp"

namespace warpcheck::device {

class CheckedMemory;
struct KernelSymbol;

struct KernelWork {
  machine::Kernel* kernel = nullptr;
  machine::LaunchConfig config;
  bool is_cooperative = false;
  KernelSymbol* symbol = nullptr;
};

struct Extent {
  uint64_t width = 0;  // In bytes.
  uint64_t height = 1;
  uint64_t depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
  uint64_t bytes() const { return width * height * depth; }
};

// Where rows of bytes lie.
struct Strided {
  uint64_t address = 0;
  uint64_t pitch = 0;
  uint64_t slice_pitch = 0;

  // From the first byte to just past the last. The largest value stands for any that overflows.
  uint64_t span_of(const Extent& extent) const {
    __extension__ using Wide = unsigned __int128;
    const Wide rows = Wide{pitch} * (extent.height - 1);
    const Wide slices = Wide{slice_pitch} * (extent.depth - 1);
    return (rows | slices) >> 62 != 0 || extent.width >> 62 != 0
               ? UINT64_MAX
               : static_cast<uint64_t>(rows + slices) + extent.width;
  }
};

struct CopyWork {
  Strided to;
  Strided from;
  Extent extent;
  std::shared_ptr<std::vector<std::byte>> staged;  // Holds `from`, where the program may reuse its own.
  bool returns_early = false;                      // Its call looks synchronous, but does not wait for it.
  bool is_signal = false;  // It writes one staged word, for which other streams may wait.
};

struct FillWork {
  Strided to;
  Extent extent;
  uint32_t value = 0;
  uint32_t element_size = 1;
};

struct HostWork {
  void (*function)(void*) = nullptr;
  void* data = nullptr;
  // If set, it calls the function in some other way. It also runs after a kernel has failed, and is told how.
  std::function<void(Error)> call_with_status;
};

// The start or the end of a stream-ordered allocation's life.
struct LifetimeWork {
  uint64_t address = 0;
  bool frees = false;
  uint64_t unmapped_size = 0;  // If it is not 0, this only stands for the unmapping of so many bytes.
};

// Holds its stream up until a word of memory passes a test.
struct WaitWork {
  enum class Test : uint8_t { at_least, equal, has_bits, lacks_bits };

  uint64_t address = 0;
  uint32_t size = 4;
  uint64_t value = 0;
  Test test = Test::at_least;
};

// A host function that stands in for kernels. See checked_work.hpp.
struct CheckedWork {
  using Function = std::function<void(CheckedMemory&)>;

  Function function;
  int device = 0;
  uint64_t reachable_devices = 1;
};

struct Work {
  // With none, it only marks a point on its stream.
  std::variant<std::monostate, KernelWork, CopyWork, FillWork, HostWork, CheckedWork, WaitWork, LifetimeWork>
      what;
  std::string_view call;
  machine::CallStack issued_at;
};

}  // namespace warpcheck::device
