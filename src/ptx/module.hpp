#pragma once

#include <unordered_map>

#include "ptx/syntax.hpp"

namespace warpcheck::ptx {

class Lexer;

struct SourceFrame {
  std::string file;
  int line = 0;
  std::string symbol;  // The function's, mangled.
};

// One translation unit's PTX. A function's body is parsed when it is first asked for, so that a large
// program pays only for what it launches, and a fault in one function does no harm to the others.
class Module {
 public:
  explicit Module(std::string text);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  int arch() const { return arch_; }

  // Null unless this module defines the name. Dynamic shared memory counts as defined.
  const Function* function(std::string_view name) const;
  const Variable* variable(std::string_view name) const;
  const std::unordered_map<std::string_view, Variable>& variables() const { return variables_; }

  const std::unordered_map<std::string_view, Function>& functions() const { return functions_; }

  const Body& body_of(const Function& function);

  // The source of an instruction, through the functions inlined there; innermost first.
  std::vector<SourceFrame> source_of(const Function& function, const Body& body, uint32_t location) const;

 private:
  void parse_directive(Lexer& lexer);
  void parse_definition(Lexer& lexer);
  void parse_target(Lexer& lexer);
  void parse_file(Lexer& lexer);
  void parse_debug_strings(Lexer& lexer);

  std::string text_;
  int arch_ = 0;
  bool has_wide_addresses_ = false;
  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::string_view, Variable> variables_;
  std::unordered_map<std::string_view, std::string_view> aliases_;
  std::unordered_map<const Function*, Body> bodies_;
  std::unordered_map<uint32_t, std::string> files_;
  std::unordered_map<std::string_view, std::string> debug_strings_;
};

}  // namespace warpcheck::ptx
