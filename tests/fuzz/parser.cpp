#include "ptx/error.hpp"
#include "ptx/module.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  namespace ptx = warpcheck::ptx;
  try {
    ptx::Module module({data, size});
    for (const auto& [name, function] : module.functions()) {
      const ptx::Body& body = module.body_of(function);
      for (const ptx::Instruction& instruction : body.instructions)
        module.source_of(function, body, instruction.location);
    }
  } catch (const ptx::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is the right answer to damage.
  }
  return 0;
}
