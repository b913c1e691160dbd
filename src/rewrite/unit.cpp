#include "rewrite/unit.hpp"

#include "ptx/numbers.hpp"
#include "ptx/tree/directive_parser.hpp"

namespace warpcheck::rewrite {

Unit::Unit(std::string text) : module(std::make_shared<ptx::Module>(std::move(text))) {
  ptx::tree::for_each_directive(module->text(), [&](ptx::tree::Directive&& directive) {
    if (const auto* stated = std::get_if<ptx::tree::Version>(&directive)) {
      const auto [major, minor] = ptx::numbers_in<2>(stated->number);
      version = static_cast<int>(major * 10 + minor);
    } else if (auto* function = std::get_if<ptx::tree::Function>(&directive)) {
      const std::string_view name = function->signature.name;
      if (function->is_definition() || !declarations.contains(name))
        declarations.insert_or_assign(name, std::move(*function));
    }
  });
}

}  // namespace warpcheck::rewrite
