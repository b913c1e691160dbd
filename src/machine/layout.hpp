// The order in which a function's instructions are laid out. A warp always runs its hindmost lanes, so
// lanes that part meet again at the first chance if every jump leads forward, but for one at each loop's end.
#pragma once

#include <optional>
#include <vector>

#include "ptx/syntax.hpp"

namespace warpcheck::machine {

// Instructions with no way in but the first and no way out but the last. The run that begins past the
// last instruction returns. Any other empty run is a loop's latch.
struct Run {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::optional<uint32_t> falls_to;  // An instruction.
};

class Layout {
 public:
  explicit Layout(const ptx::Body& body);

  // Without those that cannot be reached.
  const std::vector<Run>& runs() const { return runs_; }
  // The run to jump to, in order to get from one to an instruction.
  uint32_t target(uint32_t from_run, uint32_t instruction) const;

 private:
  struct Graph;
  void arrange(Graph& graph, const std::vector<uint32_t>& nodes, int depth);
  void arrange_loop(Graph& graph, std::vector<uint32_t> nodes, int depth);
  void append(const Run& run);

  std::vector<Run> runs_;
  std::vector<uint32_t> run_at_;    // By instruction.
  std::vector<uint32_t> latch_at_;  // By instruction; 0 for none.
};

std::string_view opcode_of(const ptx::Instruction& instruction);

}  // namespace warpcheck::machine
