#include "machine/reading_stretches.hpp"

#include <algorithm>

#include "machine/forms.hpp"

namespace warpcheck::machine {
namespace {

bool mentions(const ptx::Instruction& instruction, std::string_view text) {
  return instruction.mnemonic.find(text) != std::string::npos;
}

bool is_whole_barrier(const Site& site) {
  if (site.instruction == nullptr || site.jumps || site.flow.rule != Flow::decide) return false;
  const std::string_view opcode = opcode_of(*site.instruction);
  return (opcode == "bar" || opcode == "barrier") && mentions(*site.instruction, ".sync") &&
         !mentions(*site.instruction, ".warp") && site.instruction->operands.size() == 1;
}

// Such writes can land anywhere in a kernel, or in another function.
bool writes_unseen(const ptx::Instruction& instruction) {
  constexpr std::array<std::string_view, 4> kOpcodes{"call", "cp", "mbarrier", "tensormap"};
  return std::ranges::count(kOpcodes, opcode_of(instruction)) != 0 || mentions(instruction, ".async");
}

bool may_write_shared(const ptx::Instruction& instruction) {
  constexpr std::array<std::string_view, 4> kOpcodes{"st", "stmatrix", "atom", "red"};
  return (std::ranges::count(kOpcodes, opcode_of(instruction)) != 0 || mentions(instruction, ".store")) &&
         !mentions(instruction, ".global") && !mentions(instruction, ".local");
}

}  // namespace

void mark_reading_stretches(Code& code) {
  if (!code.function->is_kernel || std::ranges::none_of(code.sites, is_whole_barrier) ||
      std::ranges::any_of(code.body->instructions, writes_unseen))
    return;
  std::vector<Op>& ops = code.ops;
  // Every op is taken to be able to go on to the next. The search goes backwards from each write.
  std::vector<std::vector<size_t>> jumps_to(ops.size());
  std::vector<size_t> pending;
  for (size_t index = 0; index < ops.size(); ++index) {
    const Site& site = *ops[index].site;
    if (site.jumps) jumps_to[index + ops[index].immediate].push_back(index);
    if (site.instruction != nullptr && may_write_shared(*site.instruction)) pending.push_back(index);
    if (is_whole_barrier(site)) ops[index].immediate = 1;
  }
  std::vector<bool> leads_to_write(ops.size());
  while (!pending.empty()) {
    const size_t index = pending.back();
    pending.pop_back();
    if (leads_to_write[index]) continue;
    leads_to_write[index] = true;
    if (is_whole_barrier(*ops[index].site)) {
      ops[index].immediate = 0;
      continue;
    }
    if (index != 0) pending.push_back(index - 1);
    pending.insert(pending.end(), jumps_to[index].begin(), jumps_to[index].end());
  }
}

}  // namespace warpcheck::machine
