#include "machine/forms.hpp"

#include <algorithm>

#include "machine/isa/families.hpp"
#include "ptx/types.hpp"

namespace warpcheck::machine {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

bool offers(std::string_view group, std::string_view modifier) {
  for (size_t at = group.find(modifier); at != std::string_view::npos; at = group.find(modifier, at + 1)) {
    const size_t end = at + modifier.size();
    if (end == group.size() || group[end] == '|' || group[end] == ']') return true;
  }
  return false;
}

bool matches(std::string_view pattern, const std::vector<std::string_view>& modifiers) {
  std::vector<std::string_view> groups = split(pattern, ' ');
  groups.front() = {};
  auto after_last_type = groups.begin();
  for (const std::string_view modifier : modifiers) {
    const bool is_type = ptx::type_named(modifier).has_value();
    const auto group = std::find_if(is_type ? after_last_type : groups.begin(), groups.end(),
                                    [&](std::string_view candidate) { return offers(candidate, modifier); });
    if (group == groups.end()) return false;
    *group = {};
    if (is_type) after_last_type = group;
  }
  return std::ranges::all_of(groups, [](std::string_view group) { return group.empty() || group[0] == '['; });
}

}  // namespace

const Forms& Forms::all() {
  // Never destroyed: kernels can be launched by static destructors.
  static const Forms* const forms = [] {
    auto* table = new Forms;
    for (const auto add_family : isa::kFamilies) add_family(*table);
    return table;
  }();
  return *forms;
}

void Forms::add(std::string pattern, std::function<void(Lowering&)> lower) {
  std::vector<Form>& forms = by_opcode_[pattern.substr(0, pattern.find(' '))];
  forms.push_back({std::move(pattern), std::move(lower)});
}

const Form* Forms::find(std::string_view mnemonic) const {
  const auto forms = by_opcode_.find(mnemonic.substr(0, mnemonic.find('.')));
  if (forms == by_opcode_.end()) return nullptr;
  const std::vector<std::string_view> modifiers = modifiers_of(mnemonic);
  for (const Form& form : forms->second) {
    if (matches(form.pattern, modifiers)) return &form;
  }
  return nullptr;
}

std::vector<std::string_view> modifiers_of(std::string_view mnemonic) {
  std::vector<std::string_view> modifiers;
  for (size_t start = mnemonic.find('.'); start != std::string_view::npos;) {
    const size_t end = mnemonic.find('.', start + 1);
    modifiers.push_back(mnemonic.substr(start, end - start));
    start = end;
  }
  return modifiers;
}

}  // namespace warpcheck::machine
