#include "ptx/analysis/uneven_loops.hpp"

#include <algorithm>

#include "ptx/analysis/def_use.hpp"
#include "ptx/analysis/loops.hpp"

namespace warpcheck::ptx {
namespace {

// Whether the result can differ between threads whose input registers agree.
bool tells_threads_apart(const Function& function, const Instruction& instruction) {
  const std::string_view opcode = opcode_of(instruction);
  if (opcode == "atom" || opcode == "elect" || opcode == "activemask") return true;
  bool differs = false;
  for (const Operand& operand : instruction.operands) {
    for_each_part(operand, Operand::Kind::special, [&](const Operand& special) {
      differs =
          differs || special.name == "%tid" || special.name == "%warpid" || special.name.starts_with("%lane");
    });
  }
  if (differs || opcode != "ld") return differs;
  if (instruction.mnemonic.find(".param") == std::string::npos) {
    // A generic address may be that of a local variable.
    return std::ranges::none_of(std::array{".global", ".shared", ".const"}, [&](const char* space) {
      return instruction.mnemonic.find(space) != std::string::npos;
    });
  }
  for_each_part(instruction.operands.back(), Operand::Kind::variable, [&](const Operand& variable) {
    differs = !function.is_kernel || variable.index >= function.parameters.size();
  });
  return differs;
}

// For each register, whether its value may differ between the threads of a block.
std::vector<bool> varying_registers(const Function& function, const Body& body) {
  const DefUse def_use(body);
  std::vector<bool> varies(body.registers.size());
  std::vector<uint32_t> pending;
  const auto mark_results = [&](const Instruction& instruction) {
    if (is_block_barrier(instruction)) return;  // Every thread gets the same vote.
    for_each_definition(instruction, [&](const Operand& reg) {
      if (!varies[reg.index]) pending.push_back(reg.index);
      varies[reg.index] = true;
    });
  };
  for (const Instruction& instruction : body.instructions) {
    if (tells_threads_apart(function, instruction)) mark_results(instruction);
  }
  while (!pending.empty()) {
    const uint32_t reg = pending.back();
    pending.pop_back();
    for (const uint32_t user : def_use.uses(reg)) mark_results(body.instructions[user]);
  }
  return varies;
}

// Empty if the loop is left through a table of targets.
std::vector<LoopExit> exits_of(const Loop& loop, const Body& body, const ControlFlowGraph& graph,
                               const LoopNest& nest) {
  std::vector<LoopExit> exits;
  for (uint32_t position = loop.begin; position < loop.end; ++position) {
    const BasicBlock& block = graph.blocks()[nest.order()[position]];
    const Instruction& last = body.instructions[block.end - 1];
    const auto is_outside = [&](uint32_t successor) { return !nest.contains(loop, successor); };
    const bool returns = opcode_of(last) == "ret" || opcode_of(last) == "exit";
    if (!returns && std::ranges::none_of(block.successors, is_outside)) continue;
    if (!last.guard || opcode_of(last) == "brx") return {};
    exits.push_back({block.end - 1, returns || is_outside(block.successors.front())});
  }
  return exits;
}

}  // namespace

bool is_block_barrier(const Instruction& instruction) {
  const std::string_view opcode = opcode_of(instruction);
  return (opcode == "bar" || opcode == "barrier") && !instruction.mnemonic.starts_with("bar.warp");
}

std::vector<UnevenLoop> uneven_loops_of(const Function& function, const Body& body,
                                        const std::function<bool(const Instruction&)>& may_wait) {
  std::vector<uint32_t> waits;
  for (uint32_t index = 0; index < body.instructions.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    if (is_block_barrier(instruction) || (opcode_of(instruction) == "call" && may_wait(instruction)))
      waits.push_back(index);
  }
  if (waits.empty()) return {};
  const ControlFlowGraph graph(body);
  const LoopNest nest(graph);
  std::vector<bool> varies;
  std::vector<UnevenLoop> uneven;
  for (const Loop& loop : nest.loops()) {
    const auto is_inside = [&](uint32_t instruction) {
      return nest.contains(loop, graph.block_of(instruction));
    };
    if (std::ranges::none_of(waits, is_inside)) continue;
    if (varies.empty()) varies = varying_registers(function, body);
    std::vector<LoopExit> exits = exits_of(loop, body, graph, nest);
    const auto is_uneven = [&](const LoopExit& exit) {
      const std::optional<Operand>& guard = body.instructions[exit.instruction].guard;
      return guard && varies[guard->index];
    };
    if (std::ranges::none_of(exits, is_uneven)) continue;
    std::vector<bool> contains(body.instructions.size());
    for (uint32_t index = 0; index < contains.size(); ++index) contains[index] = is_inside(index);
    uneven.push_back({std::move(contains), std::move(exits)});
  }
  return uneven;
}

}  // namespace warpcheck::ptx
