// A run is a stretch of ops that all have recipes, and that no jump leads into. It may also hold a branch
// around a few of them. All lanes then run those, and the lanes that take the branch discard the results.
#pragma once

#include <functional>
#include <optional>

#include "machine/code.hpp"

namespace warpcheck::machine::native {

class Assembler;

// How to write one op. Most make one vector of the result in `to()`, and are called for each. That may also
// be an input, so they write it last. One whose result is a predicate is called once, and leaves it in eax.
struct Recipe {
  std::function<void(Assembler&)> write;
  // The device has one NaN for single precision, so any other that the op gives is replaced. The op must
  // treat all NaNs among its inputs alike.
  bool makes_nans = false;
};

// Null if the op has none.
const Recipe* recipe_for(const Code& code, size_t index);

struct Step {
  const Op* op;
  const Recipe* recipe;  // Null for a branch.
  const Op* branch_around = nullptr;
};

using Run = std::span<const Step>;
inline constexpr size_t kLongestRun = 64;

inline bool reads(const Op& op, Slot slot) {
  for (const Value& input : op.site->inputs()) {
    if (input.slot == slot) return true;
  }
  return false;
}

// The first step that reads what the slot holds now.
inline std::optional<size_t> next_use_of(Slot slot, Run run) {
  for (size_t index = 0; index < run.size(); ++index) {
    if (reads(*run[index].op, slot)) return index;
    if (run[index].op->slots[0] == slot) break;
  }
  return std::nullopt;
}

// Whether an op after the run may read the first step's result.
inline bool outlives(Run run) {
  for (const Step& later : run.subspan(1)) {
    // An op that some lanes skip takes their values from the frame.
    if (later.op->slots[0] == run[0].op->slots[0]) return later.branch_around != nullptr;
  }
  return run[0].op->site->life_of_result >= run.size();
}

}  // namespace warpcheck::machine::native
