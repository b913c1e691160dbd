#pragma once

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace warpcheck::ptx {

inline constexpr uint64_t kLargestVariable = uint64_t{1} << 40;

Linkage parse_linkage(Lexer& lexer);

// From a state space to the semicolon: `.global .u32 a, b[2] = {1, 2};`
std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage);

// From `.entry` or `.func` to the end of the body, which is left unparsed, or of the prototype.
Function parse_function(Lexer& lexer, Linkage linkage);

// Returns the pragma's last string, with its quotes.
std::string_view parse_pragma(Lexer& lexer);

}  // namespace warpcheck::ptx
