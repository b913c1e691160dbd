#include "machine/native/native.hpp"

#include "machine/native/assembler.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::machine::native {
namespace {

// The stores of this many ops may still be on their way to the cache.
constexpr ptrdiff_t kRecentOps = 2;

// Lanes wait for each other only where a jump lands, or after an op that has no recipe. So none ever waits in
// the middle of a run.
std::vector<std::vector<Step>> runs_in(const Code& code) {
  std::vector<bool> is_target(code.ops.size());
  for (size_t index = 0; index < code.ops.size(); ++index) {
    if (code.ops[index].site->jumps) is_target[index + code.ops[index].immediate] = true;
  }
  std::vector<std::vector<Step>> runs;
  for (size_t index = 0; index < code.ops.size(); ++index) {
    const Recipe* recipe = recipe_for(code, index);
    if (recipe == nullptr) continue;
    const Op* op = &code.ops[index];
    if (runs.empty() || runs.back().back().op + 1 != op || is_target[index] ||
        runs.back().size() == kLongestRun)
      runs.emplace_back();
    runs.back().push_back({op, recipe});
  }
  return runs;
}

}  // namespace

void translate(Code& code) {
  if (!has_wide_vectors()) return;
  const std::vector<std::vector<Step>> runs = runs_in(code);
  const auto assembler = std::make_shared<Assembler>(code.ops.size());
  std::vector<Handler> handlers(runs.size());
  const Op* after_last_run = code.ops.data();
  for (size_t index = 0; index < runs.size(); ++index) {
    const Op* first = runs[index][0].op;
    handlers[index] =
        assembler->write_run(runs[index], {first - std::min(first - after_last_run, kRecentOps), first});
    after_last_run = runs[index].back().op + 1;
  }
  if (!assembler->setProtectModeRE(false)) return;
  for (size_t index = 0; index < runs.size(); ++index)
    code.ops[runs[index][0].op - code.ops.data()].run = handlers[index];
  code.native_code = assembler;
}

}  // namespace warpcheck::machine::native
