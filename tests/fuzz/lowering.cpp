// From text to a linked kernel: the validation of every instruction, and the placing of variables.
#include "machine/kernel.hpp"
#include "ptx/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace warpcheck;
  try {
    const auto module = std::make_shared<ptx::Module>(std::string(data, size));
    machine::Memory memory(1 << 24);
    machine::Program program({module}, memory, {});
    for (const auto& [name, function] : module->functions()) {
      if (function.is_kernel) program.kernel({module.get(), &function});
    }
  } catch (const ptx::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is the right answer to damage.
  }
  return 0;
}
