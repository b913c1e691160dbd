#include "api/math/library.hpp"

#include "loader/refusal.hpp"

namespace warpcheck::math {

std::string Calls::public_name(std::string symbol) {
  if (const size_t version = symbol.find("_v2"); version != std::string::npos) symbol.erase(version, 3);
  return symbol;
}

void* Calls::original_within_library(const Form& form) {
  if (originals_in_use == nullptr) return nullptr;
  void* original = originals_in_use->at(form.name);
  if (original == nullptr) loader::refuse(form.name + " is not supported in this build of its library");
  return original;
}

std::string Calls::symbol_of(std::string_view pattern, const Variant& variant) {
  return std::string(pattern).replace(pattern.find('?'), 1, variant.letters);
}

const Form* Calls::keep(const std::string& symbol, const Variant& variant, bool is_wide, const void* entry) {
  entries_[symbol] = entry;
  return &forms_.emplace_back(Form{public_name(symbol), &statuses_, variant, is_wide});
}

const Calls& calls_of(const Library& library) {
  static auto* const tables = new std::map<const Library*, Calls>;
  const auto [entry, is_new] = tables->try_emplace(&library, library.statuses);
  if (is_new) library.add_calls(entry->second);
  return entry->second;
}

}  // namespace warpcheck::math
