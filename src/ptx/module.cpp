#include "ptx/module.hpp"

#include <charconv>

#include "ptx/conditions_of_use.hpp"
#include "ptx/contraction.hpp"
#include "ptx/error.hpp"
#include "ptx/flatten.hpp"
#include "ptx/short_pointers.hpp"
#include "ptx/stack_arena.hpp"
#include "ptx/symbols.hpp"
#include "ptx/tree/body_parser.hpp"
#include "ptx/tree/directive_parser.hpp"

namespace warpcheck::ptx {
namespace {

template <class Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

// Takes from each directive what execution needs.
class Module::Reader {
 public:
  explicit Reader(Module& module) : module_(module) {}

  void operator()(const tree::Version& /*version*/) const {}
  void operator()(const tree::Pragma& /*pragma*/) const {}
  void operator()(const tree::AddressSize& size) const { module_.has_64_bit_addresses_ = size.bits == 64; }
  void operator()(const tree::Alias& alias) const { module_.aliases_[alias.name] = alias.aliasee; }

  void operator()(const tree::Target& target) const {
    for (const std::string_view name : target.names) {
      if (name.starts_with("sm_") || name.starts_with("compute_")) {
        std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), module_.arch_);
        module_.target_ = name;
      }
      module_.is_for_debugging_ |= name == "debug";
    }
  }

  void operator()(const tree::File& file) const {
    std::string path = unquoted(file.path.front());
    if (file.path.size() > 1) path += '/' + unquoted(file.path.back());
    module_.files_[file.index] = std::move(path);
  }

  void operator()(const tree::Declaration& declaration) const {
    for (const tree::Declarator& declarator : declaration.declarators) {
      Variable variable = variable_of(module_.text_, declaration.linkage, declaration.storage, declarator);
      const bool is_dynamic_shared = variable.space == Space::shared && variable.size == 0;
      if (declaration.linkage != Linkage::external || is_dynamic_shared)
        module_.variables_[declarator.name] = std::move(variable);
    }
  }

  void operator()(const tree::Function& node) const {
    const std::string_view name = node.signature.name;
    if (node.is_definition() && !module_.functions_.emplace(name, function_of(module_.text_, node)).second)
      fail_at(module_.text_, name, std::string(name) + " is defined twice");
  }

  void operator()(const tree::Section& section) const {
    if (section.name == ".debug_str") module_.debug_strings_.push_back(section.text);
  }

 private:
  Module& module_;
};

Module::Module(std::string text) : text_(std::move(text)) {
  // Old and handwritten PTX may not say, and a 64-bit driver then takes it for its own.
  has_64_bit_addresses_ = true;
  tree::for_each_directive(
      text_, [this](const tree::Directive& directive) { std::visit(Reader(*this), directive); });
  if (arch_ == 0) throw Error("the PTX has no .target");
  if (!has_64_bit_addresses_) throw Error("PTX with 32-bit addresses is not supported");
}

const Function* Module::function(std::string_view name) const {
  const auto* aliased = find_in(aliases_, name);
  return find_in(functions_, aliased != nullptr ? *aliased : name);
}

const Variable* Module::variable(std::string_view name) const { return find_in(variables_, name); }

const Body& Module::body_of(const Function& function) {
  if (const Body* body = find_in(bodies_, &function)) return *body;
  tree::Block block = tree::parse_body(text_, function.body_text);
  Body body = flatten(text_, function, block).body;
  widen_local_addresses(body);
  add_stack_arena(body);
  // With -G, ptxas does not optimise, and so fuses nothing.
  if (!is_for_debugging_) contract_products(body);
  add_conditions_of_use(body);
  return bodies_.emplace(&function, std::move(body)).first->second;
}

// Each is a label and then its characters.
const Module::Names& Module::inlined_names() const {
  std::call_once(has_inlined_names_, [&] {
    std::string* name = nullptr;
    const auto take = [&](const tree::SectionEntry& entry) {
      if (const auto* label = std::get_if<tree::Label>(&entry)) {
        name = &(inlined_names_[label->name] = {});
        return;
      }
      for (const tree::Datum& datum : std::get<tree::Data>(entry).values) {
        const auto character = static_cast<char>(datum.addend.bits);
        if (character == 0) name = nullptr;
        if (name != nullptr) *name += character;
      }
    };
    for (const std::string_view section : debug_strings_)
      tree::for_each_entry(text_, {.text = section}, take);
  });
  return inlined_names_;
}

std::vector<SourceFrame> Module::source_of(const Function& function, const Body& body,
                                           uint32_t location) const {
  std::vector<SourceFrame> frames;
  do {
    const Location& place = body.locations[location];
    const auto* file = find_in(files_, place.file);
    const auto* inlined =
        place.function_label.empty() ? nullptr : find_in(inlined_names(), place.function_label);
    frames.push_back({.file = file != nullptr ? *file : "",
                      .line = file != nullptr ? static_cast<int>(place.line) : 0,
                      .symbol = inlined != nullptr ? *inlined : std::string(function.name)});
    location = place.inlined_at;
  } while (location != 0);
  return frames;
}

}  // namespace warpcheck::ptx
