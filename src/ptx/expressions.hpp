// Literals and constant expressions.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace warpcheck::ptx {

inline constexpr int kDeepestNesting = 64;

bool at_constant(const Lexer& lexer);

// An operand of kind integer, f32 or f64.
Operand parse_constant(Lexer& lexer);

int64_t parse_integer(Lexer& lexer);

// One literal, from 0 to `largest`.
uint64_t parse_count(Lexer& lexer, uint64_t largest = UINT32_MAX);

// The "+8" or "-8" that may follow a name.
int64_t parse_displacement(Lexer& lexer);

// A constant's bits as a value of this type.
uint64_t bits_of(const Operand& constant, Type type);

}  // namespace warpcheck::ptx
