#include "api/math/takeover.hpp"

#include <fnmatch.h>

#include <cstring>
#include <sstream>

#include <fmt/format.h>

#include "api/math/library.hpp"
#include "loader/function_starts.hpp"
#include "loader/refusal.hpp"
#include "loader/thunks.hpp"

namespace warpcheck::math {
namespace {

class Patterns {
 public:
  explicit Patterns(const char* list) {
    std::istringstream words(list);
    for (std::string word; words >> word;) patterns_.push_back(word);
  }

  bool match(const std::string& name) const {
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  }

 private:
  std::vector<std::string> patterns_;
};

struct RefusedFunction {
  std::string symbol;
  const Library* library;
};

[[noreturn]] void refuse_function(const void* refused) {
  const auto& [symbol, library] = *static_cast<const RefusedFunction*>(refused);
  if (calls_of(*library).entries().contains(symbol + "_v2")) {
    loader::refuse(fmt::format("{} of {}'s legacy interface is not supported", symbol, library->title),
                   "use the interface that takes a handle");
  }
  loader::refuse(
      fmt::format("{} is not supported", Calls::public_name(symbol)),
      fmt::format("run this program on a GPU, or check your own kernels without this call; the manual "
                  "lists what is supported of {}",
                  library->title));
}

// A dot marks a piece of a function that the compiler has split off.
bool may_be_public(std::string_view name) {
  return (name.starts_with("cu") || name.starts_with("nccl")) && name.find('.') == std::string_view::npos;
}

[[noreturn]] void refuse_stripped(const void* library) {
  loader::refuse(fmt::format("{} is linked statically into a stripped file, so its calls cannot be found",
                             static_cast<const Library*>(library)->title),
                 "do not strip that file, or link the shared library");
}

// The function that makes a handle is known by its name, which it passes to the library's log.
void guard_stripped_copies(const loader::LoadedObject& object) {
  if (loader::section_of(object, ".nv_fatbin").empty()) return;
  const std::string_view constants = loader::section_of(object, ".rodata");
  for (const Library* library : kLibraries) {
    const char* own = library->own_string;
    if (own == nullptr || memmem(constants.data(), constants.size(), own, std::strlen(own)) == nullptr)
      continue;
    const loader::FunctionStarts starts(object);
    const void* refusal = loader::thunks_to(refuse_stripped, std::array<const void*, 1>{library})[0];
    std::vector<loader::Redirection> redirections;
    for (size_t index = 0; index < starts.size(); ++index) {
      if (loader::name_mentioned_in(starts.code_of(index), library->marker, starts) == library->marker)
        redirections.push_back({starts[index], refusal});
    }
    loader::redirect(object, redirections);
  }
}

// Returns false if the object's symbols do not show the library.
bool take_over(const loader::LoadedObject& object, const Library& library) {
  const std::vector<loader::Function> functions = loader::functions_in(object, library.marker, may_be_public);
  if (functions.empty()) return false;
  if (library.keep_originals != nullptr) library.keep_originals(functions);
  const auto& entries = calls_of(library).entries();
  const Patterns own(library.functions);
  const Patterns harmless(library.harmless);
  static auto* const kept = new std::deque<RefusedFunction>;
  std::vector<loader::Redirection> redirections;
  std::vector<const void*> refused;
  for (const loader::Function& function : functions) {
    if (entries.contains(function.name)) continue;
    if (!own.match(function.name) || harmless.match(function.name)) continue;
    redirections.push_back({function.address});
    refused.push_back(&kept->emplace_back(RefusedFunction{function.name, &library}));
  }
  const std::vector<const void*> thunks = loader::thunks_to(refuse_function, refused);
  for (size_t index = 0; index < thunks.size(); ++index) redirections[index].to = thunks[index];
  // These come last, since a function may have a second name that is not supported.
  for (const loader::Function& function : functions) {
    if (const auto entry = entries.find(function.name); entry != entries.end())
      redirections.push_back({function.address, entry->second});
  }
  loader::redirect(object, redirections);
  return true;
}

}  // namespace

void take_over(const loader::LoadedObject& object) {
  bool has_any = false;
  for (const Library* library : kLibraries) has_any |= take_over(object, *library);
  if (!has_any) guard_stripped_copies(object);
}

}  // namespace warpcheck::math
