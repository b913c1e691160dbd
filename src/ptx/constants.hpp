// Literals and constant expressions. An expression is evaluated as it is read.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/types.hpp"

namespace warpcheck::ptx {

inline constexpr int kDeepestNesting = 64;

struct Constant {
  enum class Kind : uint8_t { s64, u64, f32, f64 };

  Kind kind = Kind::s64;
  uint64_t bits = 0;

  bool is_integer() const { return kind == Kind::s64 || kind == Kind::u64; }
};

bool at_constant(const Lexer& lexer);

Constant parse_constant(Lexer& lexer);

int64_t parse_integer(Lexer& lexer);

// Reads one literal, which must be an integer from 0 to `largest`.
uint64_t parse_count(Lexer& lexer, uint64_t largest = UINT32_MAX);

// Reads the "+8" or "-8" that may follow a name. Returns 0 if there is none.
int64_t parse_displacement(Lexer& lexer);

// The constant's bits as a value of this type. A float is converted to the type's precision.
uint64_t bits_of(Constant constant, Type type);

}  // namespace warpcheck::ptx
