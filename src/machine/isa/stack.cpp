// alloca, stacksave and stackrestore. ptx::add_stack_arena() gives each of them two more operands: an arena
// in local memory, and a register that counts the bytes in use. The arena fills from its end.
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

constexpr uint64_t kDefaultAlignment = 8;

// Operands: the pointer, the count, then the count again, the size, and the arena's end. The mode is the
// alignment, and the immediate the arena's size.
const Op* allocate(const Op* op, Warp& warp) {
  const auto room = static_cast<uint64_t>(op->immediate);
  auto* counts = warp.lanes<uint64_t>(op->slots[1]);
  for (const int lane : EachLane(warp.active())) {
    const uint64_t size = warp.lanes<uint64_t>(op->slots[3])[lane];
    const uint64_t count = round_up(counts[lane] + size, op->mode<uint64_t>());
    if (size > room || count > room) {
      warp.fail(op, Failure::stack_overflow);
      return op;
    }
    warp.lanes<uint64_t>(op->slots[0])[lane] = warp.lanes<uint64_t>(op->slots[4])[lane] - count;
    counts[lane] = count;
  }
  return op + 1;
}

void lower_allocation(Lowering& l) {
  if (l.operand_count() != 4) l.expect_operands(5);
  const size_t arena = l.operand_count() - 2;
  const uint64_t alignment = arena == 3 ? l.operand(2).value : kDefaultAlignment;
  const ptx::Variable& variable = l.code().body->variables[l.operand(arena).index];
  if (!std::has_single_bit(alignment) || alignment > variable.alignment)
    Lowering::refuse("its alignment must be a power of two up to " + std::to_string(variable.alignment));
  const auto room = static_cast<int64_t>(variable.size);
  const Value count = l.input(arena + 1, Type::u64);
  const std::vector inputs{count, l.input(1, Type::u64), emit_add(l, l.input(arena, Type::u64), room)};
  l.emit(allocate, {l.output(0, Type::u64), count}, inputs, {Flow::decide}).with_mode(alignment).immediate =
      room;
}

}  // namespace

void add_stack_forms(Forms& forms) {
  forms.add("alloca .u64", lower_allocation);
  forms.add("stacksave .u64",
            [](Lowering& l) { emit_move(l, l.output(0, Type::u64), l.input(2, Type::u64)); });
  forms.add("stackrestore .u64",
            [](Lowering& l) { emit_move(l, l.output(2, Type::u64), l.input(0, Type::u64)); });
}

}  // namespace warpcheck::machine::isa
