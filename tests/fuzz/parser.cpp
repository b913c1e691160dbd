// Text to the executable form, and text to the tree and back.
#include <cstdlib>

#include "ptx/error.hpp"
#include "ptx/module.hpp"
#include "ptx/tree/printer.hpp"

namespace {

namespace ptx = warpcheck::ptx;

void prepare_for_execution(const std::string& text) {
  try {
    ptx::Module module(text);
    for (const auto& [name, function] : module.functions()) {
      const ptx::Body& body = module.body_of(function);
      for (const ptx::Instruction& instruction : body.instructions)
        module.source_of(function, body, instruction.location);
    }
  } catch (const ptx::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is the right answer to damage.
  }
}

// Whatever was printed must parse, and print the same again.
void print_twice(const std::string& text) {
  std::string printed;
  try {
    printed = print(ptx::tree::Module(text));
  } catch (const ptx::Error&) {
    return;
  }
  if (print(ptx::tree::Module(printed)) != printed) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string text(data, size);
  prepare_for_execution(text);
  print_twice(text);
  return 0;
}
