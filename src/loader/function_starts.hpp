// Where a loaded object's functions begin, by its unwinding table. Stripping does not remove that.
#pragma once

#include <optional>

#include "loader/redirection.hpp"

namespace warpcheck::loader {

class FunctionStarts {
 public:
  // There are none if the object has no table.
  explicit FunctionStarts(const LoadedObject& object);

  size_t size() const { return table_.size(); }
  // In ascending order.
  uintptr_t operator[](size_t index) const { return origin_ + table_[index].start; }
  // From an address to the end of its segment. Empty unless the object has readable memory there.
  std::string_view bytes_from(uintptr_t address) const;
  // From a function's start to the next one's.
  std::string_view code_of(size_t index) const;

 private:
  struct Entry {
    int32_t start;
    int32_t description;
  };

  uintptr_t origin_ = 0;
  std::span<const Entry> table_;
  std::vector<std::string_view> segments_;
};

// For an x86-64 instruction that ends with a displacement from its own end.
uintptr_t target_of(std::string_view instruction);
// The first string that x86-64 code takes the address of, of those that begin with the prefix.
std::optional<std::string> name_mentioned_in(std::string_view code, std::string_view prefix,
                                             const FunctionStarts& starts);

}  // namespace warpcheck::loader
