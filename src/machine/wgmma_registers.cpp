#include "machine/wgmma_registers.hpp"

#include <algorithm>

#include "machine/warpgroups.hpp"

namespace warpcheck::machine {
namespace {

using WatchedRegister = Warpgroups::Register;

bool is_product(const ptx::Instruction& instruction) {
  return instruction.mnemonic.starts_with("wgmma.mma_async") && instruction.operands.size() > 1;
}

// The op's immediate points to a list of registers, and its mode says how many of them are results.
struct RegisterUse {
  RegisterUse(const Op& at, Warp& user)
      : op(at), warp(user), member(user.block().extension<Warpgroups>().warps[user.index()]) {
    const std::span<const uint32_t> all = *reinterpret_cast<const std::vector<uint32_t>*>(op.immediate);
    results = all.first(op.mode<uint32_t>());
    inputs = all.subspan(results.size());
    member.registers.resize(warp.block().launch().kernel().watched_register_count());
  }

  bool is_in_flight(const WatchedRegister& some) const { return some.product > member.awaited; }

  // Reports the first of these registers that fails the test.
  template <class Test>
  bool report_any(std::span<const uint32_t> numbers, RegisterHazard hazard, Test is_at_fault) const {
    const auto found =
        std::ranges::find_if(numbers, [&](uint32_t number) { return is_at_fault(member.registers[number]); });
    if (found == numbers.end()) return false;
    warp.block().launch().notify(&Observer::on_register_hazard, warp.place(op), hazard,
                                 member.registers[*found].site);
    return true;
  }
  bool report_read_of_sum() const {
    return report_any(inputs, RegisterHazard::reads_sum,
                      [&](const WatchedRegister& some) { return is_in_flight(some) && some.sum_count != 0; });
  }

  const Op& op;
  Warp& warp;
  Warpgroups::Member& member;
  std::span<const uint32_t> results;
  std::span<const uint32_t> inputs;
};

const Op* check_computation(const Op* op, Warp& warp) {
  const RegisterUse use(*op, warp);
  if (!use.report_read_of_sum()) {
    use.report_any(use.results, RegisterHazard::writes_operand,
                   [&](const WatchedRegister& some) { return use.is_in_flight(some) && !some.is_copy; });
  }
  for (const uint32_t number : use.results)
    use.member.registers[number] = {.changed_after = use.member.fences + 1};
  return op + 1;
}

// With `IsOfValue`, the source is the result of some computation that was not watched.
template <bool IsOfValue>
const Op* follow_copy(const Op* op, Warp& warp) {
  const RegisterUse use(*op, warp);
  WatchedRegister copy{.changed_after = IsOfValue ? use.member.fences + 1 : 0};
  for (const uint32_t number : use.inputs) {
    if (use.member.registers[number].product >= copy.product) copy = use.member.registers[number];
  }
  copy.is_copy = true;
  for (const uint32_t number : use.results) use.member.registers[number] = copy;
  return op + 1;
}

// A compiler may move the computation of an operand past the fence that the source has after it, and ptxas
// copes with that. So a fence is missed only if there has been none since the warp's last wait.
const Op* check_product(const Op* op, Warp& warp) {
  const RegisterUse use(*op, warp);
  Warpgroups::Member& member = use.member;
  const auto is_unfenced = [&](const WatchedRegister& some) {
    return member.fences == 0 || (some.changed_after > member.fences && !member.has_fenced_since_wait);
  };
  const auto has_other_shape = [&](const WatchedRegister& some) {
    return use.is_in_flight(some) && some.sum_count != use.results.size() && !member.has_fenced_since_wait;
  };
  std::ignore = use.report_read_of_sum() ||
                use.report_any(use.results, RegisterHazard::lacks_fence, is_unfenced) ||
                use.report_any(use.inputs, RegisterHazard::lacks_fence, is_unfenced) ||
                use.report_any(use.results, RegisterHazard::lacks_fence, has_other_shape);
  for (const uint32_t number : use.inputs) member.registers[number] = {op->site, member.issued + 1};
  for (const uint32_t number : use.results)
    member.registers[number] = {op->site, member.issued + 1, static_cast<uint32_t>(use.results.size())};
  return op + 1;
}

}  // namespace

WgmmaRegisters::WgmmaRegisters(Lowering& lowering, Code& code) : lowering_(lowering), code_(code) {
  // With -G, operands are kept in memory between instructions, and ptxas waits after each product.
  if (code.module->is_for_debugging()) return;
  for (const ptx::Instruction& instruction : code.body->instructions) {
    if (!is_product(instruction)) continue;
    numbers_.resize(code.body->registers.size());
    watch(instruction.operands[0]);
    if (instruction.operands[1].kind == ptx::Operand::Kind::vector) watch(instruction.operands[1]);
  }
  while (!unfollowed_.empty()) {
    const uint32_t reg = unfollowed_.back();
    unfollowed_.pop_back();
    for (const uint32_t index : lowering.def_use().uses(reg)) {
      const ptx::Instruction& user = code.body->instructions[index];
      if (opcode_of(user) == "mov") watch(user.operands[0]);
    }
  }
}

void WgmmaRegisters::watch(const ptx::Operand& operand) {
  ptx::for_each_part(operand, ptx::Operand::Kind::reg, [&](const ptx::Operand& reg) {
    if (numbers_[reg.index]) return;
    numbers_[reg.index] = lowering_.kernel().next_watched_register();
    unfollowed_.push_back(reg.index);
  });
}

void WgmmaRegisters::append_numbers(const ptx::Operand& operand, std::vector<uint32_t>& numbers) const {
  ptx::for_each_part(operand, ptx::Operand::Kind::reg, [&](const ptx::Operand& reg) {
    if (const std::optional<uint32_t> number = numbers_[reg.index]) numbers.push_back(*number);
  });
}

void WgmmaRegisters::emit_check() {
  const ptx::Instruction& instruction = lowering_.instruction();
  if (numbers_.empty() || instruction.operands.empty()) return;
  std::vector<uint32_t> numbers;
  const bool has_result = ptx::role_of(instruction, 0).is_written;
  if (has_result) append_numbers(instruction.operands[0], numbers);
  const auto result_count = static_cast<uint32_t>(numbers.size());
  for (const ptx::Operand& input : std::span(instruction.operands).subspan(has_result ? 1 : 0))
    append_numbers(input, numbers);
  if (numbers.empty()) return;

  Handler check = is_product(instruction) ? check_product : check_computation;
  if (opcode_of(instruction) == "mov") {
    const bool is_of_value =
        numbers.size() == result_count && instruction.operands.back().kind == ptx::Operand::Kind::reg;
    check = is_of_value ? follow_copy<true> : follow_copy<false>;
  }
  lowering_.emit(check, {}, {}, {Flow::own}).with_mode(result_count).immediate =
      reinterpret_cast<int64_t>(&code_.register_lists.emplace_back(std::move(numbers)));
}

}  // namespace warpcheck::machine
