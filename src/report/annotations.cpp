#include "report/annotations.hpp"

#include <fmt/format.h>

#include "report/own_code.hpp"
#include "report/paths.hpp"
#include "report/text.hpp"

namespace warpcheck::report {
namespace {

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    result += special.find(character) == std::string_view::npos ? std::string(1, character)
                                                                : fmt::format("%{:02X}", int{character});
  }
  return result;
}

}  // namespace

std::string render_annotation(const Finding& finding) {
  std::string place;
  if (const auto [stack, depth] = lead_of(finding); !stack->empty() && (*stack)[depth].line > 0) {
    const Frame& frame = (*stack)[depth];
    place =
        fmt::format("file={},line={},", escaped(in_repository(frame.file).native(), "%\r\n:,"), frame.line);
  }
  return fmt::format("::{} {}title=warpcheck {}::{}\n", name_of(finding.severity), place,
                     name_of(finding.kind), escaped(render_text(finding), "%\r\n"));
}

}  // namespace warpcheck::report
