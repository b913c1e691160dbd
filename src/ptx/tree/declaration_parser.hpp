// Parses what may stand both in a module and in a function's body.
#pragma once

#include "ptx/tree/nodes.hpp"

namespace warpcheck::ptx::tree {

inline constexpr uint64_t kLargestVariable = uint64_t{1} << 40;

Linkage parse_linkage(Lexer& lexer);

// Reads from the state space to the semicolon: `.global .u32 a, b[2] = {1, 2};`
Declaration parse_declaration(Lexer& lexer, Linkage linkage);

// Reads what follows `.entry`, `.func` or `.callprototype`, up to the body or the semicolon.
Signature parse_signature(Lexer& lexer);

// Reads from `.pragma` to the semicolon.
Pragma parse_pragma(Lexer& lexer);

// Reads one or more tokens of a kind, separated by commas. `what` names one of them in a message.
std::vector<std::string_view> parse_list(Lexer& lexer, Token::Kind kind, const char* what);

}  // namespace warpcheck::ptx::tree
