// Frames of an interpreted language. A stack holds them as made-up addresses, after those of machine code.
#pragma once

#include <cstdint>
#include <vector>

#include "report/finding.hpp"

namespace warpcheck::loader {

struct Interpreter {
  uintptr_t begin = 0;  // Of its machine code, where unwinding stops.
  uintptr_t end = 0;
  // The calling thread's frames, innermost first.
  std::vector<void*> (*frames)() = nullptr;
};

// It is set as the process starts, if at all.
inline Interpreter interpreter;

// These may be called from any thread. Equal frames get one address.
void* address_for(const report::Frame& frame);
report::Frame script_frame_at(const void* address);

inline bool is_script_frame(const void* address) { return reinterpret_cast<intptr_t>(address) < 0; }

}  // namespace warpcheck::loader
