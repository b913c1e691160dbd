#include "ptx/tree/module.hpp"

#include "ptx/tree/body_parser.hpp"
#include "ptx/tree/directive_parser.hpp"

namespace warpcheck::ptx::tree {

Module::Module(std::string text) {
  for_each_directive(keep(std::move(text)),
                     [&](Directive&& directive) { directives_.push_back(std::move(directive)); });
}

Function* Module::function(std::string_view name) {
  for (Directive& directive : directives_) {
    auto* found = std::get_if<Function>(&directive);
    if (found != nullptr && found->is_definition() && found->signature.name == name) return found;
  }
  return nullptr;
}

Block& Module::body_of(Function& definition) const {
  if (!definition.is_definition()) fail_at(text(), definition.signature.name, "a prototype has no body");
  if (!definition.body) definition.body = parse_body(text(), definition.body_text);
  return *definition.body;
}

std::vector<SectionEntry>& Module::entries_of(Section& section) const {
  if (section.entries) return *section.entries;
  std::vector<SectionEntry> entries;
  for_each_entry(text(), section, [&](SectionEntry&& entry) { entries.push_back(std::move(entry)); });
  return section.entries.emplace(std::move(entries));
}

std::string_view Module::keep(std::string text) { return texts_.emplace_back(std::move(text)); }

std::list<Statement> Module::parse_statements(std::string_view text) {
  const std::string_view block = keep(std::string("{").append(text).append("\n}"));
  return parse_body(block, block).statements;
}

}  // namespace warpcheck::ptx::tree
