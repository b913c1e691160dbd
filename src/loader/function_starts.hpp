// Where a loaded object's functions begin, by its unwinding table. Stripping does not remove that.
#pragma once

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

}  // namespace warpcheck::loader
