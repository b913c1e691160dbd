// The families of instructions, and the ops that they lend to the decoder and to each other.
#pragma once

#include <algorithm>
#include <span>

#include "machine/forms.hpp"
#include "machine/lowering.hpp"

namespace warpcheck::machine::isa {

void add_atomic_forms(Forms& forms);
void add_barrier_forms(Forms& forms);
void add_bit_forms(Forms& forms);
void add_call_forms(Forms& forms);
void add_collective_forms(Forms& forms);
void add_comparison_forms(Forms& forms);
void add_control_forms(Forms& forms);
void add_conversion_forms(Forms& forms);
void add_float_forms(Forms& forms);
void add_half_forms(Forms& forms);
void add_integer_forms(Forms& forms);
void add_load_store_forms(Forms& forms);
void add_move_forms(Forms& forms);

inline constexpr std::array kFamilies{
    add_atomic_forms,     add_barrier_forms,    add_bit_forms,        add_call_forms,  add_collective_forms,
    add_comparison_forms, add_control_forms,    add_conversion_forms, add_float_forms, add_half_forms,
    add_integer_forms,    add_load_store_forms, add_move_forms,
};

// Those that take `to` return it. The others return a new temporary.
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
// From any float of up to 32 bits.
Value emit_as_f32(Lowering& l, Value from, bool flushes);
// To and from a call's parameter variables.
Value emit_load_argument(Lowering& l, const ptx::Operand& variable, Type type);
void emit_store_result(Lowering& l, const ptx::Operand& variable, Value value);

void emit_refusal(Lowering& l);
void emit_return(Lowering& l);
// Counts the lanes that pass the instruction's guard.
void emit_count(Lowering& l, std::atomic<uint64_t>& counter);
void emit_branch(Lowering& l, std::pair<Value, bool> guard, Lowering::Label label);
// False if the device itself provides no function of that name.
bool emit_system_call(Lowering& l, std::string_view name, std::span<const ptx::Operand> results,
                      std::span<const ptx::Operand> arguments);

}  // namespace warpcheck::machine::isa
