// A kernel's twin is a copy with checks, in a module of its own. It takes one more parameter, and it uses the
// variables of the module that the program loaded.
#pragma once

#include <set>

#include "rewrite/layout.hpp"
#include "rewrite/plan.hpp"

namespace warpcheck::rewrite {

// The bounds of an argument, for accesses that need so many bytes.
struct WindowRequest {
  bool operator==(const WindowRequest&) const = default;

  uint32_t argument = 0;  // Its offset.
  uint32_t needed = 0;
};

// Where a report comes from.
struct Place {
  uint32_t site = 0;
  uint32_t slot = 0;
  Root root;
  bool gives_offset =
      false;  // It reports the distance from the start of the root's memory, and not the address.
};

struct Twin {
  // Where the parts of the last parameter begin, and its size.
  uint32_t targets_offset() const { return sizeof(ExtraHeader) + 8 * variables.size(); }
  uint32_t windows_offset() const { return targets_offset() + 8 * targets; }
  uint32_t extra_size() const { return windows_offset() + sizeof(Window) * windows.size(); }

  std::string text;
  std::vector<uint32_t> variables;  // Objects in global memory.
  uint32_t targets = 0;
  std::vector<WindowRequest> windows;
  std::vector<Place> places;
  uint32_t slots = 0;
  bool looks_up = false;
};

struct TwinOptions {
  uint32_t most_registers = 0;  // 0 for no limit.
  int newest_version = 0;       // Of PTX, that the compiler accepts. 0 if it is not known.
  std::set<uint32_t>
      own_objects;  // The twin defines these itself, since the loaded module does not show them.
};

// Throws ptx::Error.
Twin write_twin(const KernelCode& code, const Plan& plan, const TwinOptions& options);

// What the twin calls one of its own objects.
std::string name_in_twin(const KernelCode& code, uint32_t object);

}  // namespace warpcheck::rewrite
