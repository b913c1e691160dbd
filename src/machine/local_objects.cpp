#include "machine/local_objects.hpp"

#include <algorithm>
#include <map>

#include "machine/region.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint64_t kLargestLocal = uint64_t{512} << 10;
constexpr uint64_t kLeastAlignment = 16;

}  // namespace

LocalObjects::LocalObjects(Code& code) : code_(code), depot_(*code.body) {
  const std::vector<ptx::Variable>& variables = code.body->variables;
  // Every call declares its arguments afresh, and no two calls are under way at once.
  std::map<std::pair<std::string_view, uint64_t>, uint32_t> arguments;
  for (auto index = static_cast<uint32_t>(code.function->results.size() + code.function->parameters.size());
       index < variables.size(); ++index) {
    const ptx::Variable& variable = variables[index];
    if (index == depot_.variable()) {
      place(index, depot_.offsets());
    } else if (variable.space == Space::local) {
      place(index, {0});
    } else if (variable.space == Space::param) {
      const auto [first, is_new] = arguments.try_emplace({variable.name, variable.size}, index);
      if (is_new) place(index, {0});
      displacements_[index] = displacements_[first->second];
    }
  }
}

void LocalObjects::place(uint32_t index, const std::vector<uint32_t>& offsets) {
  const ptx::Variable& variable = code_.body->variables[index];
  const uint64_t position =
      round_up(code_.local_size, std::max<uint64_t>(variable.alignment, kLeastAlignment));
  if (position + variable.size > kLargestLocal)
    throw ptx::Error("a function has over 512 KB of local memory");
  if (code_.local_objects.size() + offsets.size() > kMostLocalObjects) {
    throw ptx::Error("a function has over 1,024 local variables");
  }
  displacements_[index] = local_displacement(code_.local_objects.size(), position);
  for (size_t object = 0; object < offsets.size(); ++object) {
    const uint64_t end = object + 1 < offsets.size() ? offsets[object + 1] : variable.size;
    code_.local_objects.push_back({static_cast<uint32_t>(position + offsets[object]),
                                   static_cast<uint32_t>(end - offsets[object]), &variable});
  }
  code_.local_size = round_up(position + variable.size, kLeastAlignment);
}

int64_t LocalObjects::adjusted(const ptx::Operand& base, int64_t offset) const {
  if (!depot_.is_stack_pointer(base) || offset < 0 || offset > UINT32_MAX) return offset;
  const auto object = std::ranges::upper_bound(depot_.offsets(), offset) - depot_.offsets().begin() - 1;
  return static_cast<int64_t>(local_displacement(object, offset));
}

}  // namespace warpcheck::machine
