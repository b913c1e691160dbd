#include "ptx/symbols.hpp"

#include "ptx/tree/declaration_parser.hpp"

namespace warpcheck::ptx {
namespace {

Linkage effective_linkage(Linkage linkage) { return linkage == Linkage::common ? Linkage::weak : linkage; }

std::vector<Variable> variables_of(std::string_view module_text,
                                   const std::vector<tree::Parameter>& parameters) {
  std::vector<Variable> variables;
  variables.reserve(parameters.size());
  for (const auto& [storage, declarator] : parameters)
    variables.push_back(variable_of(module_text, Linkage::internal, storage, declarator));
  return variables;
}

// The attributes that are not named here only guide register allocation.
void apply_attribute(const tree::Attribute& attribute, Function& function) {
  if (attribute.name == ".maxntid" || attribute.name == ".reqntid") {
    std::vector<uint32_t> shape = attribute.numbers;
    shape.resize(3, 1);
    function.most_threads = uint64_t{shape[0]} * shape[1] * shape[2];
    if (attribute.name == ".reqntid") function.required_shape = std::move(shape);
  }
  if (attribute.name == ".reqnctapercluster") {
    function.cluster_shape = attribute.numbers;
    function.cluster_shape.resize(3, 1);
  }
  if (attribute.name == ".maxclusterrank" && !attribute.numbers.empty())
    function.most_cluster_blocks = attribute.numbers[0];
  function.needs_cluster |= attribute.name == ".explicitcluster" || attribute.name == ".reqnctapercluster";
}

}  // namespace

Variable variable_of(std::string_view module_text, Linkage linkage, const tree::Storage& storage,
                     const tree::Declarator& declarator) {
  const std::string_view name = declarator.name;
  if (!storage.space) fail_at(module_text, name, "a register is supported only inside a function's body");
  if (declarator.count) fail_at(module_text, name, "a numbered range of variables is not supported");
  const uint32_t element_size = size_of(storage.type) * storage.vector_length;
  Variable variable{.name = name,
                    .space = *storage.space,
                    .linkage = effective_linkage(linkage),
                    .managed = storage.is_managed,
                    .alignment = storage.alignment != 0 ? storage.alignment : element_size,
                    .size = element_size};
  if (storage.type != Type::b8) variable.element = storage.type;
  if (declarator.initializer) {
    variable.initial = declarator.initializer->bytes;
    variable.relocations = declarator.initializer->relocations;
  }
  bool is_open = false;
  for (const std::optional<uint64_t>& dimension : declarator.dimensions) {
    if (dimension.value_or(1) > tree::kLargestVariable / std::max<uint64_t>(variable.size, 1))
      fail_at(module_text, name, "the variable is past the limit of 1 TB");
    variable.size *= dimension.value_or(1);
    is_open |= !dimension;
  }
  if (is_open) variable.size = variable.initial.size();
  if (variable.initial.size() > variable.size)
    fail_at(module_text, name, "the initializer is larger than its variable");
  return variable;
}

Function function_of(std::string_view module_text, const tree::Function& node) {
  Function function{.name = node.signature.name,
                    .linkage = effective_linkage(node.linkage),
                    .is_kernel = node.is_kernel,
                    .results = variables_of(module_text, node.signature.results),
                    .parameters = variables_of(module_text, node.signature.parameters),
                    .body_text = node.body_text};
  for (const auto& directive : node.signature.directives) {
    if (const auto* attribute = std::get_if<tree::Attribute>(&directive))
      apply_attribute(*attribute, function);
  }
  return function;
}

}  // namespace warpcheck::ptx
