#include "detect/contributing_variables.hpp"

#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "detect/device_info.hpp"
#include "detect/value_text.hpp"
#include "machine/block.hpp"
#include "ptx/analysis/control_flow.hpp"
#include "ptx/analysis/def_use.hpp"

namespace warpcheck::detect {
namespace {

using Registers = std::vector<const ptx::Operand*>;

constexpr size_t kMostVariablesShown = 8;

void add_registers(Registers& registers, const ptx::Operand& operand) {
  ptx::for_each_part(operand, ptx::Operand::Kind::reg,
                     [&](const ptx::Operand& reg) { registers.push_back(&reg); });
}

// The registers of its address. Failing that, the condition of the latest branch that leads to it, or else of
// the one that it is under.
Registers deciding_registers(const ptx::Instruction& instruction, const ptx::Body& body) {
  Registers registers;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind == ptx::Operand::Kind::address) add_registers(registers, operand);
  }
  if (instruction.guard) add_registers(registers, *instruction.guard);
  if (!registers.empty()) return registers;
  const ptx::ControlFlowGraph graph(body);
  uint32_t block = graph.block_of(&instruction - body.instructions.data());
  for (size_t steps = 0; graph.blocks()[block].predecessors.size() == 1 && steps < graph.blocks().size();
       ++steps) {
    block = graph.blocks()[block].predecessors[0];
    const ptx::Instruction& last = body.instructions[graph.blocks()[block].end - 1];
    if (last.guard && ptx::is_branch(last)) return {&*last.guard};
  }
  return {};
}

// What the caller stored in the call's parameter with this number.
void add_passed_registers(Registers& registers, const ptx::Instruction& call, size_t number,
                          const ptx::Body& body) {
  const auto is_list = [](const ptx::Operand& operand) { return operand.kind == ptx::Operand::Kind::list; };
  const auto list = std::find_if(call.operands.begin() + 1, call.operands.end(), is_list);
  if (list == call.operands.end() || number >= list->parts.size()) return;
  for (const ptx::Instruction& store : std::span(body.instructions.data(), &call) | std::views::reverse) {
    if (!store.mnemonic.starts_with("st.param")) return;
    if (store.operands[0].parts.at(0).index == list->parts[number].index)
      add_registers(registers, store.operands[1]);
  }
}

std::optional<size_t> parameter_loaded_by(const ptx::Instruction& load, const machine::Code& code) {
  if (!load.mnemonic.starts_with("ld.param") || load.operands.size() != 2 || load.operands[1].parts.empty())
    return std::nullopt;
  const ptx::Operand& name = load.operands[1].parts[0];
  const size_t number = name.index - code.function->results.size();
  if (name.kind != ptx::Operand::Kind::variable || number >= code.function->parameters.size())
    return std::nullopt;
  return number;
}

// A parameter is said to lie in its own space, so a register holds the one whose `number` it has loaded.
std::optional<debuginfo::Variable> variable_in(const ptx::Operand& reg, std::optional<size_t> number,
                                               const machine::Code& code) {
  const auto& functions = device_info_of(*code.module).functions;
  const auto function = functions.find(code.function->name);
  if (function == functions.end()) return std::nullopt;
  const auto& [parameters, by_register] = function->second;
  if (const auto found = by_register.find(reg.name); found != by_register.end()) return found->second;
  if (!number || parameters.size() != code.function->parameters.size()) return std::nullopt;
  return parameters[*number];
}

class VariableSearch {
 public:
  explicit VariableSearch(int lane, const machine::Memory& memory) : lane_(lane), memory_(memory) {}

  // Follows the registers back to what they were computed from, and then into the caller. A register with
  // several definitions ends the trail, since which of them ran is not known.
  void follow(Registers registers, const machine::Frame& frame) {
    const machine::Code& code = *frame.code;
    const ptx::DefUse def_use(*code.body);
    std::set<uint32_t> seen;
    Registers passed;
    for (size_t next = 0; next < registers.size() && parts_.size() < kMostVariablesShown; ++next) {
      const ptx::Operand& reg = *registers[next];
      if (!seen.insert(reg.index).second) continue;
      const std::span<const uint32_t> definitions = def_use.definitions(reg.index);
      const ptx::Instruction* source =
          definitions.size() == 1 ? &code.body->instructions[definitions[0]] : nullptr;
      const std::optional<size_t> parameter =
          source != nullptr ? parameter_loaded_by(*source, code) : std::nullopt;
      if (const auto variable = variable_in(reg, parameter, code)) show(*variable, reg, frame);
      if (source != nullptr)
        ptx::for_each_use(*source, [&](const ptx::Operand& input) { registers.push_back(&input); });
      if (parameter && frame.caller != nullptr)
        add_passed_registers(passed, *frame.call->site->instruction, *parameter, *frame.caller->code->body);
    }
    if (!passed.empty()) follow(std::move(passed), *frame.caller);
  }

  const std::vector<std::string>& parts() const { return parts_; }

 private:
  void show(const debuginfo::Variable& variable, const ptx::Operand& reg, const machine::Frame& frame) {
    const machine::Code& code = *frame.code;
    const auto kept = code.kept_registers.find(reg.index);
    if (kept == code.kept_registers.end() || variable.encoding == debuginfo::Encoding::pointer ||
        variable.encoding == debuginfo::Encoding::opaque || variable.name.empty() ||
        !names_.insert(variable.name).second)
      return;
    const machine::Value value = kept->second;
    const std::byte* lanes = machine::is_constant(value.slot) ? code.constants.data() + value.slot - 1
                                                              : frame.registers.data() + value.slot;
    const size_t size = machine::width_of(value.type) == machine::Width::wide ? 8 : 4;
    const bool is_defined = frame.shadow.find(value.slot, machine::lane_bit(lane_)) == nullptr;
    parts_.push_back(
        variable.name + " = " +
        (is_defined ? text_of_value(variable, {lanes + lane_ * size, size}, memory_) : "<undefined>"));
  }

  int lane_;
  const machine::Memory& memory_;
  std::set<std::string> names_;
  std::vector<std::string> parts_;
};

}  // namespace

void add_contributing_variables(report::Finding& finding, const machine::Place& place) {
  using report::Kind;
  const machine::Code& code = *place.frame.code;
  if (!code.module->is_for_debugging()) {
    const bool has_lines = code.body->locations.size() > 1;
    if (has_lines && (finding.kind == Kind::out_of_bounds || finding.kind == Kind::misaligned))
      finding.notes.emplace_back("a build with -G would show the variables that went into this address");
    if (has_lines && finding.kind == Kind::assertion)
      finding.notes.emplace_back("a build with -G would show the variables that went into this condition");
    return;
  }
  // An assertion fails inside a function of its own, so its condition is in a caller.
  const machine::Frame* frame = &place.frame;
  const ptx::Instruction* instruction = place.op.site->instruction;
  Registers registers;
  for (; instruction != nullptr; instruction = frame->call->site->instruction, frame = frame->caller) {
    registers = deciding_registers(*instruction, *frame->code->body);
    if (!registers.empty() || frame->caller == nullptr) break;
  }
  VariableSearch search(machine::first_lane(place.lanes), place.warp.block().launch().machine().memory);
  search.follow(std::move(registers), *frame);
  if (search.parts().empty()) return;
  const std::string text = fmt::to_string(fmt::join(search.parts(), ", "));
  finding.notes.push_back("in that thread: " + text);
  finding.details["variables"] = text;
}

}  // namespace warpcheck::detect
