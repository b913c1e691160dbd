#pragma once

#include <deque>

#include "ptx/tree/nodes.hpp"

namespace warpcheck::ptx::tree {

// A module that can be edited and printed. It owns all the text that its nodes refer to. Whatever cannot be
// parsed throws ptx::Error.
class Module {
 public:
  explicit Module(std::string text);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // The text as it was given, without any edits.
  std::string_view text() const { return texts_.front(); }

  std::list<Directive>& directives() { return directives_; }
  const std::list<Directive>& directives() const { return directives_; }

  // The definition of this name, or null.
  Function* function(std::string_view name);

  // These parse on first use, so that nothing is paid for the parts that nobody looks at.
  Block& body_of(Function& definition) const;
  std::vector<SectionEntry>& entries_of(Section& section) const;

  // Keeps a new name alive for as long as the module, so that a node may refer to it.
  std::string_view keep(std::string text);
  // Parses statements to splice into a block: `parse_statements(".reg .pred %ok; @!%ok trap;")`.
  std::list<Statement> parse_statements(std::string_view text);

 private:
  std::deque<std::string> texts_;
  std::list<Directive> directives_;
};

}  // namespace warpcheck::ptx::tree
