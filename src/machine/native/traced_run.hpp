// How a native run goes while the warp looks at each op, because a register is undefined or floats are
// watched.
#pragma once

#include "machine/native/run.hpp"
#include "machine/warp.hpp"

namespace warpcheck::machine::native {

class TracedRun {
 public:
  // The first op must still have its own handler.
  explicit TracedRun(Run run);

  // The warp has already worked out the definedness of the first op's result.
  static const Op* enter(const Op* op, Warp& warp, const TracedRun& run);

  Handler body = nullptr;  // The native code.

 private:
  // A result that outlives the run. It is wholly undefined if any of its sources is undefined at all.
  struct Spoilable {
    Slot slot;
    std::vector<Value> sources;
  };

  void summarise(Run run);
  bool follow_summary(const Warp& warp) const;

  std::span<const Op> ops_;
  Handler first_handler_;
  bool has_branches_;  // Then none of the rest is used.
  // The later ops whose definedness depends on values, and those that may feed them.
  std::vector<const Site*> sensitive_;
  // The summary of the later ops, in terms of the registers as they are before those. It holds only if the
  // `prerequisites_` are defined, which are the sources of the ops with any other rule.
  std::vector<Value> prerequisites_;
  std::vector<Spoilable> spoilables_;
  std::vector<Slot> other_results_;
};

}  // namespace warpcheck::machine::native
