#include "machine/native/native.hpp"

#include "machine/native/assembler.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::machine::native {
namespace {

// The stores of this many ops may still be on their way to the cache.
constexpr ptrdiff_t kRecentOps = 2;

std::vector<uint32_t> jumps_to_each_op(const Code& code) {
  std::vector<uint32_t> counts(code.ops.size());
  for (size_t index = 0; index < code.ops.size(); ++index) {
    if (code.ops[index].site->jumps) ++counts[index + code.ops[index].immediate];
  }
  return counts;
}

// The op alone, or a branch with the few ops that it skips. Empty if it can be no part of a run.
std::vector<Step> steps_from(const Code& code, size_t index, const std::vector<uint32_t>& jumps_to) {
  constexpr int64_t kMostSkipped = 3;
  const Op& first = code.ops[index];
  if (const Recipe* recipe = recipe_for(code, index)) return {{&first, recipe}};
  if (!first.site->jumps || first.immediate < 2 || first.immediate > kMostSkipped + 1 ||
      is_constant(first.slots[0]))
    return {};
  std::vector<Step> steps{{&first, nullptr}};
  for (size_t skipped = index + 1; skipped < index + first.immediate; ++skipped) {
    const Recipe* recipe = recipe_for(code, skipped);
    if (recipe == nullptr || jumps_to[skipped] != 0 || code.ops[skipped].slots[0] == first.slots[0])
      return {};
    steps.push_back({&code.ops[skipped], recipe, &first});
  }
  return steps;
}

// Lanes wait for each other only where a jump lands, or after an op that has no recipe. Those that take a
// run's own branch in its handler are rejoined before any other lanes run. So none ever waits in the middle
// of a run that starts.
std::vector<std::vector<Step>> runs_in(const Code& code) {
  std::vector<uint32_t> jumps_to = jumps_to_each_op(code);
  std::vector<std::vector<Step>> runs;
  for (size_t index = 0; index < code.ops.size();) {
    const std::vector<Step> steps = steps_from(code, index, jumps_to);
    if (!steps.empty()) {
      if (runs.empty() || runs.back().back().op + 1 != steps[0].op || jumps_to[index] != 0 ||
          runs.back().size() + steps.size() > kLongestRun)
        runs.emplace_back();
      std::ranges::copy(steps, std::back_inserter(runs.back()));
    }
    index += std::max<size_t>(steps.size(), 1);
    if (steps.size() > 1) --jumps_to[index];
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
