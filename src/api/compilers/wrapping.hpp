// Puts functions of ours in front of a library's, which they still call.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "loader/detour.hpp"

namespace warpcheck::compilers {

// A process can hold several copies of a compiler. `Library` has one copy's original functions, and the
// wrappers are its members.
template <class Library>
class Wrapping {
 public:
  using IsNamed = bool (*)(std::string_view symbol, std::string_view name);

  Wrapping(const loader::LoadedObject& object, std::vector<loader::Function> functions, IsNamed is_named)
      : object_(object), functions_(std::move(functions)), is_named_(is_named) {
    static auto* const paths = new std::vector<std::string>;
    copy_ = std::ranges::find(*paths, object.path) - paths->begin();
    if (copy_ == paths->size()) paths->push_back(object.path);
  }

  // Finds a function that the wrappers only call.
  template <class Function>
  void find(std::string_view name, Function* Library::* original) {
    const std::vector<uintptr_t> aliases = aliases_of(name);
    keep(original, aliases.empty() ? nullptr : reinterpret_cast<void*>(aliases.front()));
  }

  template <auto Wrapper, class Function>
  void wrap(std::string_view name, Function* Library::* original) {
    const std::vector<uintptr_t> aliases = aliases_of(name);
    keep(original, loader::original_of(aliases));
    const auto entries = entries_of<Wrapper>(original, std::make_index_sequence<kMostCopies>());
    for (const uintptr_t alias : aliases) redirections_.push_back({alias, entries[copy_ % kMostCopies]});
  }

  // Either all of the functions are wrapped, or none is.
  void commit() const {
    if (!is_whole_ || copy_ >= kMostCopies) return;
    copies_[copy_] = originals_;
    loader::redirect(object_, redirections_);
  }

 private:
  static constexpr size_t kMostCopies = 4;

  std::vector<uintptr_t> aliases_of(std::string_view name) const {
    std::vector<uintptr_t> aliases;
    for (const loader::Function& function : functions_) {
      if (is_named_(function.name, name)) aliases.push_back(function.address);
    }
    return aliases;
  }

  template <class Function>
  void keep(Function* Library::* original, void* address) {
    originals_.*original = reinterpret_cast<Function*>(address);
    is_whole_ = is_whole_ && address != nullptr;
  }

  template <auto Wrapper, size_t Copy, class Result, class... Parameters>
  static Result enter(Parameters... arguments) {
    return (copies_[Copy].*Wrapper)(arguments...);
  }

  template <auto Wrapper, class Result, class... Parameters, size_t... Copies>
  static auto entries_of(Result (*Library::* /*original*/)(Parameters...),
                         std::index_sequence<Copies...> /*copies*/) {
    return std::array{reinterpret_cast<const void*>(&enter<Wrapper, Copies, Result, Parameters...>)...};
  }

  static inline std::array<Library, kMostCopies> copies_{};

  const loader::LoadedObject& object_;
  std::vector<loader::Function> functions_;
  IsNamed is_named_;
  size_t copy_ = 0;
  bool is_whole_ = true;
  Library originals_{};
  std::vector<loader::Redirection> redirections_;
};

}  // namespace warpcheck::compilers
