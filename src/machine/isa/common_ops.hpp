// Ops that the decoder and several families of instructions emit.
#pragma once

#include <algorithm>
#include <span>

#include "machine/forms.hpp"
#include "machine/lowering.hpp"

namespace warpcheck::machine::isa {

// A function that takes `to` returns it. The others return a new temporary.
Value emit_move(Lowering& l, Value to, Value from);
Value emit_not(Lowering& l, Value predicate);
// Combines predicates as the instruction's .and, .or or .xor says.
Value emit_logic(Lowering& l, Value to, Value first, Value second);
// Narrows, or widens by the sign of the source's type.
Value emit_resize(Lowering& l, Value to, Value from);
Value emit_extract(Lowering& l, Value to, Value from, uint32_t first_bit);
Value emit_pack(Lowering& l, Value to, Value low, Value high);
Value emit_select(Lowering& l, Value to, Value if_true, Value if_false, Value predicate);
Value emit_special(Lowering& l, Value to, const ptx::Operand& special);
Value emit_add(Lowering& l, Value base, int64_t displacement);
// Converts any float of up to 32 bits.
Value emit_as_f32(Lowering& l, Value from, bool flushes);
// These read and write the parameter variables of a call.
Value emit_load_argument(Lowering& l, const ptx::Operand& variable, Type type);
void emit_store_result(Lowering& l, const ptx::Operand& variable, Value value);

void emit_refusal(Lowering& l);
void emit_return(Lowering& l);
// Counts the lanes that pass the instruction's guard.
void emit_count(Lowering& l, std::atomic<uint64_t>& counter);
// Tells the observers that the lanes which pass the guard are leaving this one of the code's uneven loops.
void emit_loop_exit(Lowering& l, std::pair<Value, bool> guard, uint32_t loop);
void emit_branch(Lowering& l, std::pair<Value, bool> guard, Lowering::Label label);
// False if the device itself provides no function of that name.
bool emit_system_call(Lowering& l, std::string_view name, std::span<const ptx::Operand> results,
                      std::span<const ptx::Operand> arguments);

}  // namespace warpcheck::machine::isa
