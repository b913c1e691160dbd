// Calls of device functions. Results and arguments stay in the caller's local memory, and the callee is
// given their addresses.
#include "machine/block.hpp"
#include "machine/isa/adapters.hpp"
#include "machine/isa/device_runtime.hpp"

namespace warpcheck::machine::isa {
namespace {

using Kind = ptx::Operand::Kind;

void enter(const Op* op, Warp& warp, const Code* callee, Lanes callers, std::span<const Value> addresses) {
  const bool is_callable = callee != nullptr && callee->entry_slots.size() == addresses.size() + 1;
  const Frame* frame = is_callable ? warp.call(op, *callee, callers) : nullptr;
  if (frame == nullptr) return warp.fail(op, is_callable ? Failure::stack_overflow : Failure::bad_call);
  for (size_t index = 0; index < addresses.size(); ++index) {
    std::memcpy(frame->registers.data() + callee->entry_slots[index + 1],
                warp.lanes<void>(addresses[index].slot), sizeof(PerLane<uint64_t>));
  }
}

const Op* call_directly(const Op* op, Warp& warp) {
  enter(op, warp, reinterpret_cast<const Code*>(op->immediate), warp.active(), op->site->operands);
  return op;
}

// Takes the lanes with the first lane's target. The others come back to this op.
const Op* call_indirectly(const Op* op, Warp& warp) {
  const auto* targets = warp.lanes<uint64_t>(op->slots[0]);
  const uint64_t target = targets[first_lane(warp.active())];
  const Lanes callers = lanes_where(warp.active(), [&](int lane) { return targets[lane] == target; });
  enter(op, warp, warp.block().launch().kernel().code_at(target), callers,
        std::span(op->site->operands).subspan(1));
  return op;
}

void lower_call(Lowering& l) {
  const bool has_results = l.operand(0).kind == Kind::list;
  const size_t at = has_results ? 1 : 0;
  const ptx::Operand& target = l.operand(at);
  const std::span<const ptx::Operand> results =
      has_results ? l.operand(0).parts : std::span<const ptx::Operand>();
  const std::span<const ptx::Operand> arguments =
      at + 1 < l.operand_count() ? l.operand(at + 1).parts : std::span<const ptx::Operand>();

  Definition callee;
  std::vector<Value> inputs;
  if (target.kind == Kind::symbol) {
    if (emit_device_runtime_call(l, target.name, results, arguments)) return;
    callee = l.kernel().program().resolve(target.name, l.code().module);
    if (callee.function == nullptr && emit_system_call(l, target.name, results, arguments)) return;
    if (callee.function == nullptr || callee.function->is_kernel) {
      Lowering::refuse("no PTX in the program defines the device function " + std::string(target.name));
    }
  } else {
    inputs.push_back(l.input(target, Type::u64));
    l.kernel().abilities().calls_indirectly = true;
  }
  for (const auto& variables : {results, arguments}) {
    for (const ptx::Operand& variable : variables) {
      if (variable.kind != Kind::variable)
        Lowering::refuse("passing registers to a function is not supported");
      inputs.push_back(l.input(variable, Type::u64));
    }
  }
  Op& op = l.emit(callee.function != nullptr ? call_directly : call_indirectly, {}, inputs, {Flow::decide});
  if (callee.function != nullptr) op.immediate = reinterpret_cast<int64_t>(&l.kernel().code_of(callee));
}

}  // namespace

void add_call_forms(Forms& forms) { forms.add("call [.uni]", lower_call); }

}  // namespace warpcheck::machine::isa
