#pragma once

#include <mutex>
#include <unordered_map>

#include "ptx/body.hpp"

namespace warpcheck::ptx {

struct SourceFrame {
  std::string file;
  int line = 0;
  std::string symbol;  // The function's mangled name.
};

// One translation unit's PTX, prepared for execution; tree::Module is the form for editing and printing.
// A function's body is parsed when it is first asked for, so that a large program pays only for what it
// launches, and an error in one function does no harm to the others.
class Module {
 public:
  explicit Module(std::string text);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  int arch() const { return arch_; }
  // "sm_90a"
  std::string_view target() const { return target_; }
  bool is_for_debugging() const { return is_for_debugging_; }
  std::string_view text() const { return text_; }

  // Null unless this module defines the name. Dynamic shared memory counts as defined.
  const Function* function(std::string_view name) const;
  const Variable* variable(std::string_view name) const;
  const std::unordered_map<std::string_view, Variable>& variables() const { return variables_; }

  const std::unordered_map<std::string_view, Function>& functions() const { return functions_; }

  // The flat body, with an arena for alloca, and with products fused as ptxas would fuse them.
  const Body& body_of(const Function& function);

  // The source line of an instruction, then those of the inlined calls that led to it.
  std::vector<SourceFrame> source_of(const Function& function, const Body& body, uint32_t location) const;

 private:
  class Reader;
  using Names = std::unordered_map<std::string_view, std::string>;

  const Names& inlined_names() const;

  std::string text_;
  int arch_ = 0;
  std::string_view target_;
  bool has_64_bit_addresses_ = false;
  bool is_for_debugging_ = false;
  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::string_view, Variable> variables_;
  std::unordered_map<std::string_view, std::string_view> aliases_;
  std::unordered_map<const Function*, Body> bodies_;
  std::unordered_map<uint32_t, std::string> files_;
  // The sections .debug_str can be most of a module, and only reports need them.
  std::vector<std::string_view> debug_strings_;
  mutable std::once_flag has_inlined_names_;
  mutable Names inlined_names_;
};

}  // namespace warpcheck::ptx
