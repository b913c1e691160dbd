// Where host code is: cheap to take, and turned into source lines only for a report.
#pragma once

#include <span>

#include "loader/redirection.hpp"
#include "report/finding.hpp"

namespace warpcheck::loader {

// Return addresses, innermost first. Under an interpreter, the last are script frames.
std::vector<void*> capture_stack();

// Leaves out this library's frames, nvcc's launch stubs, and whatever called `main` or started the thread.
report::Stack symbolize(std::span<void* const> addresses);

struct CodeOwner {
  std::string object;  // A path.
  std::string symbol;  // Empty where the object has none for the address.
  bool is_ours = false;
};

CodeOwner owner_of(const void* address);
// Tells `owner_of` about functions that have no symbols.
void name_functions(std::span<const Function> functions);

}  // namespace warpcheck::loader
