// Reads OpenCL C as tokens, with no preprocessing, and replaces some of them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::library::opencl {

using Token = std::string_view;  // A part of the source.
using Tokens = std::span<const Token>;
using Replacements = std::map<const char*, std::pair<size_t, std::string>>;  // Where, how much, with what.

std::vector<Token> tokens_of(std::string_view text);
bool is_any_of(Token token, std::initializer_list<Token> choices);

// From a token to the end of its line, and of the lines that continue it.
std::string_view rest_of_line(std::string_view source, Token token);

void replace(Replacements& replacements, Token token, std::string text);
std::string replaced(std::string_view source, const Replacements& replacements);

}  // namespace warpcheck::library::opencl
