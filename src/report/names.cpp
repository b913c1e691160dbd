#include "report/names.hpp"

#include <cxxabi.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <memory>

namespace warpcheck::report {
namespace {

std::atomic<bool> is_showing_all = false;

constexpr size_t kLongestName = 60;
constexpr size_t kNowhere = std::string_view::npos;

int nesting_change(char character) {
  if (std::string_view("<([{").find(character) != kNowhere) return 1;
  return std::string_view(">)]}").find(character) != kNowhere ? -1 : 0;
}

// The last place outside all brackets at which `needle` starts.
size_t rfind_outermost(std::string_view text, std::string_view needle) {
  int depth = 0;
  for (size_t at = text.size(); at-- > 0;) {
    depth -= nesting_change(text[at]);
    if (depth == 0 && text.substr(at).starts_with(needle)) return at;
  }
  return kNowhere;
}

std::string demangled(std::string_view symbol) {
  // With separate compilation, nvcc puts a file's own prefix before a name with internal linkage.
  if (symbol.starts_with("__nv_static_") && symbol.find("__Z") != kNowhere) {
    symbol.remove_prefix(symbol.rfind("__Z") + 1);
  }
  std::string text(symbol);
  if (!symbol.starts_with("_Z")) return text;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (plain) text = plain.get();
  // Tags of an ABI are not in the source either, and may be very long.
  for (size_t at = text.find("[abi:"); at != kNowhere; at = text.find("[abi:", at))
    text.erase(at, std::min(text.find(']', at), text.size()) + 1 - at);
  // None of these namespaces is in the source by that name. The last is Python's <locals>.
  for (const char* marker : {"_INTERNAL_", "(anonymous namespace)", "_3clocals_3e"}) {
    for (size_t at = text.find(marker); at != kNowhere; at = text.find(marker, at)) {
      const size_t end = text.find("::", at);
      if (end == kNowhere) break;
      text.erase(at, end + 2 - at);
    }
  }
  return text;
}

std::string with_leading_const(std::string type) {
  const size_t at = rfind_outermost(type, " const");
  if (at == kNowhere || rfind_outermost(std::string_view(type).substr(0, at), "*") != kNowhere) return type;
  return "const " + type.erase(at, 6);
}

std::vector<std::string> split_parameters(std::string_view list) {
  std::vector<std::string> parameters;
  while (!list.empty()) {
    const size_t comma = rfind_outermost(list, ", ");
    parameters.insert(parameters.begin(),
                      with_leading_const(std::string(list.substr(comma == kNowhere ? 0 : comma + 2))));
    list = list.substr(0, comma == kNowhere ? 0 : comma);
  }
  return parameters;
}

// The demangler refuses symbols past 1,024 characters, but their leading names are easy to read.
std::string leading_names(std::string_view symbol) {
  const bool is_local = symbol.starts_with("_ZZ");
  std::string_view rest = symbol.substr(std::min(symbol.find_first_not_of("_ZNK"), symbol.size()));
  std::string names;
  for (size_t length = 0;; rest.remove_prefix(length)) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    rest.remove_prefix(end - rest.data());
    if (error != std::errc() || length > rest.size()) break;
    names.append(names.empty() ? "" : "::").append(rest.substr(0, length));
  }
  if (names.empty()) return std::string(symbol.substr(0, kLongestName)) + "...";
  return names + (rest.starts_with('I') ? "<...>" : "") + (is_local ? "::..." : "");
}

std::string with_lists_elided(std::string_view name, char opener, char closer) {
  std::string shortened;
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool is_empty = at + 1 < name.size() && name[at + 1] == closer;
    if (name[at] == opener && depth++ == 0) shortened.append(1, opener).append(is_empty ? "" : "...");
    if (name[at] == closer && depth > 0) --depth;
    if (depth == 0) shortened += name[at];
  }
  return shortened;
}

}  // namespace

Signature signature_of(std::string_view symbol) {
  const std::string text = demangled(symbol);
  const size_t open = rfind_outermost(text, "(");
  if (open == kNowhere) return {text, {}};
  std::string name = text.substr(0, open);
  // Only a function template's symbol has a return type.
  const size_t space = rfind_outermost(std::string_view(name).substr(0, name.rfind("operator")), " ");
  if (name.ends_with('>') && space != kNowhere && !name.substr(space).starts_with(" const::")) {
    name.erase(0, space + 1);
  }
  return {name, split_parameters(std::string_view(text).substr(open + 1, text.rfind(')') - open - 1))};
}

std::string variable_name(std::string_view symbol) {
  const std::string text = demangled(symbol);
  const size_t scope = rfind_outermost(text, "::");
  return scope == kNowhere || rfind_outermost(text, "(") == kNowhere ? text : text.substr(scope + 2);
}

void show_all() { is_showing_all = true; }
bool shows_all() { return is_showing_all; }

std::string short_name(std::string_view name) {
  if (name.size() <= kLongestName || shows_all()) return std::string(name);
  if (name.starts_with("_Z")) return leading_names(name);
  // A lambda's name holds the parameters of the functions around it.
  const std::string shortened = with_lists_elided(name, '<', '>');
  return shortened.size() <= kLongestName ? shortened : with_lists_elided(shortened, '(', ')');
}

}  // namespace warpcheck::report
