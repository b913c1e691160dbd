#include "report/terminal.hpp"

#include <fmt/format.h>

#include "report/paths.hpp"
#include "report/text.hpp"

namespace warpcheck::report {
namespace {

std::string styled(std::string_view text, const char* style) {
  return fmt::format("\033[{}m{}\033[0m", style, text);
}

}  // namespace

std::string render_for_terminal(const Finding& finding) {
  std::string text = render_text(finding);
  const auto restyle = [&](const std::string& part, const std::string& replacement, size_t from) {
    const size_t at = text.find(part, from);
    if (at != std::string::npos) text.replace(at, part.size(), replacement);
    return at != std::string::npos ? at + replacement.size() : from;
  };
  // Places are printed in the order in which the finding holds them.
  size_t done = text.find('\n');
  const auto link = [&](const Stack& stack) {
    for (const Frame& frame : stack) {
      const std::string place = place_of(frame);
      if (frame.line > 0)
        done = restyle(
            place, fmt::format("\033]8;;{}\033\\{}\033]8;;\033\\", uri_of(frame.file), styled(place, "36")),
            done);
    }
  };
  link(finding.stack);
  for (const Related& related : finding.related) link(related.stack);
  restyle("\n  help:", '\n' + styled("  help:", "1;32"), 0);
  const size_t colon = text.find(':');
  const size_t end = text.find('\n');
  return styled(text.substr(0, colon), finding.severity == Severity::error ? "1;31" : "1;33") +
         styled(text.substr(colon, end - colon), "1") + text.substr(end);
}

}  // namespace warpcheck::report
