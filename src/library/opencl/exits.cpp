#include <algorithm>
#include <optional>

#include "library/opencl/source.hpp"
#include "library/opencl/tokens.hpp"

namespace warpcheck::library::opencl {
namespace {

bool hides_control_flow(std::string_view definitions) {
  int depth = 0;
  for (const Token token : tokens_of(definitions)) {
    if (token == "{") ++depth;
    if (token == "return" || (token == "}" && --depth < 0)) return true;
  }
  return depth != 0;
}

// The report takes its file from the kernel's end, which rules out #line too.
bool has_plain_directives(std::string_view source, Tokens tokens) {
  const char* read_up_to = source.data();
  for (size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at] != "#" || tokens[at].data() < read_up_to) continue;
    const std::string_view directive = rest_of_line(source, tokens[at]);
    read_up_to = directive.data() + directive.size();
    const bool is_known = is_any_of(tokens[at + 1], {"define", "undef", "if", "ifdef", "ifndef", "elif",
                                                     "else", "endif", "pragma", "error", "warning"});
    if (!is_known || hides_control_flow(directive)) return false;
  }
  return true;
}

// From the opening brace to the closing one, if those are the same whichever way each #if goes.
std::optional<Tokens> plain_body(Tokens tokens) {
  int depth = 0;
  std::vector<int> depths_at_ifs;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const Token next = at + 1 < tokens.size() ? tokens[at + 1] : "";
    if (tokens[at] == "{") ++depth;
    if (tokens[at] == "}" && --depth == 0)
      return depths_at_ifs.empty() ? std::optional(tokens.first(at + 1)) : std::nullopt;
    if ((tokens[at] == "return" && next != ";") || tokens[at] == "WC_CHECKS") break;
    if (tokens[at] != "#") continue;
    if (is_any_of(next, {"if", "ifdef", "ifndef"})) depths_at_ifs.push_back(depth);
    if (!is_any_of(next, {"elif", "else", "endif"})) continue;
    if (depths_at_ifs.empty() || depths_at_ifs.back() != depth) break;
    if (next == "endif") depths_at_ifs.pop_back();
  }
  return std::nullopt;
}

}  // namespace

std::string with_single_exits(std::string_view source, std::string_view options) {
  const std::vector<Token> tokens = tokens_of(source);
  if (!has_plain_directives(source, tokens) || hides_control_flow(options) ||
      options.find("-include") != std::string_view::npos)
    return std::string(source);
  Replacements replacements;
  for (auto at = tokens.begin(); at != tokens.end(); ++at) {
    if (*at != "WC_CHECKS") continue;
    std::string buffers;
    while (at + 1 != tokens.end() && at[1] != ")") buffers += *++at;
    if (tokens.end() - at < 4 || at[2] != ")" || at[3] != "{" || buffers.find('#') != std::string::npos)
      continue;
    const std::optional<Tokens> body = plain_body({at + 3, tokens.end()});
    if (!body) continue;
    replace(replacements, body->front(), "{ WC_DETAIL_ENTER ");
    replace(replacements, body->back(), " WC_DETAIL_EXIT" + buffers + ") }");
    for (const Token token : *body) {
      if (token == "return") replace(replacements, token, "goto wc_exit");
    }
  }
  return replaced(source, replacements);
}

}  // namespace warpcheck::library::opencl
