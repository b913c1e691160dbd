#include "api/math/takeover.hpp"

#include <fnmatch.h>

#include <sstream>

#include <fmt/format.h>

#include "api/math/library.hpp"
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

void take_over(const loader::LoadedObject& object, const Library& library) {
  const std::vector<loader::Function> functions = loader::functions_in(object, library.marker, may_be_public);
  if (functions.empty()) return;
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
}

}  // namespace

void take_over(const loader::LoadedObject& object) {
  for (const Library* library : kLibraries) take_over(object, *library);
}

}  // namespace warpcheck::math
