#include "debuginfo/entries.hpp"

#include <dwarf.h>

#include <optional>

namespace warpcheck::debuginfo {
namespace {

// Damaged information may nest without end.
constexpr int kDeepestNesting = 32;

std::optional<Dwarf_Word> number_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, attribute, &found), &number) != 0) return std::nullopt;
  return number;
}

// Without its aliases and qualifiers.
std::optional<Dwarf_Die> type_of(Dwarf_Die& entry) {
  Dwarf_Attribute found;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(&entry, DW_AT_type, &found), &type) == nullptr ||
      dwarf_peel_type(&type, &type) != 0)
    return std::nullopt;
  return type;
}

uint32_t size_of(std::optional<Dwarf_Die> type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(&*type, &size) == 0 ? size : 0;
}

// nvcc gives it as an expression, and host compilers as a number.
std::optional<uint32_t> offset_of(Dwarf_Die& member) {
  Dwarf_Attribute found;
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_attr(&member, DW_AT_data_member_location, &found) == nullptr ||
      dwarf_getlocation(&found, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_plus_uconst)
    return std::nullopt;
  return steps->number;
}

Encoding encoding_of(Dwarf_Die& type) {
  switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return Encoding::pointer;
    case DW_TAG_enumeration_type:
      return Encoding::signed_integer;
    case DW_TAG_base_type:
      break;
    default:
      return Encoding::opaque;
  }
  switch (number_of(type, DW_AT_encoding).value_or(0)) {
    case DW_ATE_boolean:
      return Encoding::boolean;
    case DW_ATE_float:
      return Encoding::floating;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
      return Encoding::signed_integer;
    default:
      return Encoding::unsigned_integer;
  }
}

Variable without_members(Dwarf_Die& entry, std::optional<Dwarf_Die> type) {
  Variable variable{.name = std::string(text_of(entry, DW_AT_name))};
  if (!type) return variable;
  variable.encoding = encoding_of(*type);
  variable.size = variable.encoding == Encoding::pointer ? sizeof(uint64_t) : size_of(type);
  if (variable.encoding == Encoding::pointer) variable.element_size = size_of(type_of(*type));
  for (int depth = 0; type && dwarf_tag(&*type) == DW_TAG_array_type && depth < kDeepestNesting; ++depth)
    variable.element_size = size_of(type = type_of(*type));
  return variable;
}

void add_members(std::vector<Variable>& members, Dwarf_Die& type, uint32_t start, int depth) {
  for_each_below(type, [&](Dwarf_Die& member) {
    const std::optional<uint32_t> offset = offset_of(member);
    std::optional<Dwarf_Die> own_type = type_of(member);
    if (!offset || !own_type || dwarf_hasattr(&member, DW_AT_bit_size) != 0) return false;
    // nvcc turns a base into a member with a name of this form.
    if (dwarf_tag(&member) == DW_TAG_inheritance || text_of(member, DW_AT_name).starts_with("__b_")) {
      if (depth < kDeepestNesting) add_members(members, *own_type, start + *offset, depth + 1);
    } else {
      members.emplace_back(without_members(member, own_type)).offset = start + *offset;
    }
    return false;
  });
}

}  // namespace

std::string_view text_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, attribute, &found));
  return text != nullptr ? text : "";
}

std::string_view symbol_of(Dwarf_Die& function) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    if (const std::string_view symbol = text_of(function, attribute); !symbol.empty()) return symbol;
  }
  return text_of(function, DW_AT_name);
}

void for_each_below(Dwarf_Die& parent, const std::function<bool(Dwarf_Die&)>& visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    if (visit(child)) for_each_below(child, visit);
  }
}

Variable variable_of(Dwarf_Die& entry, bool follows_references) {
  std::optional<Dwarf_Die> type = type_of(entry);
  if (follows_references && type && dwarf_tag(&*type) == DW_TAG_reference_type) type = type_of(*type);
  Variable variable = without_members(entry, type);
  if (type && variable.encoding == Encoding::opaque) add_members(variable.members, *type, 0, 0);
  return variable;
}

std::vector<Variable> parameters_of(Dwarf_Die& function, bool follows_references) {
  std::vector<Variable> parameters;
  for_each_below(function, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter)
      parameters.push_back(variable_of(child, follows_references));
    return dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack;
  });
  return parameters;
}

}  // namespace warpcheck::debuginfo
