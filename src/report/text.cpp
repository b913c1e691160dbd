#include "report/text.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/names.hpp"
#include "report/own_code.hpp"
#include "report/source_lines.hpp"

namespace warpcheck::report {
namespace {

constexpr size_t kMostCallers = 8;
constexpr size_t kMostRelatedFrames = 4;
constexpr size_t kLongestExcerpt = 200;

std::optional<std::string> source_line(const Frame& frame) {
  if (frame.line <= 0) return std::nullopt;
  const auto lines = source_lines_of(frame.file);
  if (static_cast<size_t>(frame.line) > lines->size()) return std::nullopt;
  const std::string& line = (*lines)[frame.line - 1];
  if (line.size() <= kLongestExcerpt) return line;
  size_t end = kLongestExcerpt;
  while (end > 0 && (line[end] & 0xC0) == 0x80) --end;  // Never cut inside a UTF-8 character.
  return line.substr(0, end) + "...";
}

std::string frame_text(const Frame& frame, const std::string& function) {
  if (frame.line == 0) return function;
  return function.empty() ? place_of(frame) : place_of(frame) + " in " + function;
}

std::string leading_place(const Frame& frame, const std::string& function) {
  const std::optional<std::string> line = source_line(frame);
  return "  --> " + frame_text(frame, function) + '\n' +
         (line ? fmt::format("{:4} | {}\n", frame.line, *line) : "");
}

// The frames of other people's code, between the fault and the user's.
std::string folded_frames(const Stack& stack, size_t count) {
  if (count == 0) return "";
  return "  which leads to " + frame_text(stack[0], short_name(stack[0].function)) +
         (count > 1 ? ", through " + counted(count - 1, "more call") : "") + '\n';
}

std::string where(const Finding& finding) {
  const Stack& stack = finding.stack;
  const std::string launch = short_name(finding.kernel) + finding.launch_shape;
  if (stack.empty()) return launch.empty() ? "" : "  --> " + launch + '\n';
  const Lead lead = lead_of(finding);
  const Frame& own = (*lead.stack)[lead.depth];
  if (lead.stack != &stack)
    return leading_place(own, short_name(own.function)) + folded_frames(stack, stack.size()) + "  kernel " +
           launch + '\n';

  // The outermost frame of a device stack is the kernel, unless that frame was folded away.
  const std::string outermost = short_name(stack.back().function);
  const bool ends_in_kernel =
      outermost.empty() ? finding.first_thread.has_value() : outermost == short_name(finding.kernel);
  const auto function_at = [&](size_t depth) {
    return ends_in_kernel && depth + 1 == stack.size() ? launch : short_name(stack[depth].function);
  };
  std::string text = leading_place(own, function_at(lead.depth)) + folded_frames(stack, lead.depth);
  for (size_t depth = lead.depth + 1; depth < stack.size(); ++depth) {
    size_t end = depth;
    while (end + 1 < stack.size() &&
           (is_more_foreign(stack[end], own) || (end - lead.depth > kMostCallers && !shows_all())))
      ++end;
    if (end != depth) text += "  ... " + counted(end - depth, "more call") + '\n';
    depth = end;
    text += "  called from " + frame_text(stack[depth], function_at(depth)) + '\n';
  }
  if (!ends_in_kernel && !launch.empty()) text += "  kernel " + launch + '\n';
  return text;
}

std::string who(const Finding& finding) {
  if (!finding.first_thread) return finding.count > 1 ? "  " + counted(finding.count, "time") + '\n' : "";
  const auto word = finding.details.find("word_for_block");
  const auto* own_word = word != finding.details.end() ? std::get_if<std::string>(&word->second) : nullptr;
  std::string text =
      fmt::format("  {} ({}) thread ({})", own_word != nullptr ? *own_word : "block",
                  fmt::join(finding.first_thread->block, ","), fmt::join(finding.first_thread->thread, ","));
  if (finding.count > 1) text += ", and " + counted(finding.count - 1, "more thread");
  if (const auto pattern = finding.details.find("pattern"); pattern != finding.details.end())
    text += ": " + std::visit([](const auto& value) { return fmt::to_string(value); }, pattern->second);
  return text + '\n';
}

std::string origins(const std::vector<Related>& related) {
  std::vector<std::string> parts;
  bool one_line = true;
  for (const auto& [role, whole] : related) {
    if (whole.empty()) continue;
    const Frame& own = whole[own_depth(whole)];
    Stack stack = whole;
    std::erase_if(stack, [&](const Frame& frame) { return is_more_foreign(frame, own); });
    std::string part = role;
    for (size_t depth = 0; depth < stack.size() && (depth < kMostRelatedFrames || shows_all()); ++depth) {
      const Frame& frame = stack[depth];
      if (depth > 0) part += ", from ";
      if (depth == 0) part += frame.line == 0 ? " in " : " at ";
      part += frame.line == 0 ? short_name(frame.function) : place_of(frame);
    }
    parts.push_back(std::move(part));
    one_line = one_line && stack.size() == 1;
  }
  return parts.empty() ? "" : fmt::format("  {}\n", fmt::join(parts, one_line ? ", " : "\n  "));
}

std::string ranks_of(const Finding& finding) {
  std::map<std::string, std::vector<int>> by_host;
  for (const Rank& rank : finding.ranks) by_host[rank.host].push_back(rank.number);
  std::string text;
  for (const auto& [host, numbers] : by_host) {
    text += fmt::format("  {} {} on {}\n", numbers.size() == 1 ? "rank" : "ranks", fmt::join(numbers, ", "),
                        host);
  }
  return text;
}

}  // namespace

std::string render_text(const Finding& finding) {
  std::string text =
      fmt::format("{}[{}]: {}\n", name_of(finding.severity), name_of(finding.kind), finding.message);
  text += where(finding) + who(finding);
  for (const std::string& note : finding.notes) text += "  " + note + '\n';
  text += origins(finding.related) + ranks_of(finding);
  if (!finding.help.empty()) text += "  help: " + finding.help + '\n';
  return text;
}

std::string place_of(const Frame& frame) {
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::path(frame.file).lexically_normal();
  const std::filesystem::path relative = path.lexically_relative(std::filesystem::current_path(ignored));
  const bool is_under = !relative.empty() && *relative.begin() != "..";
  return fmt::format("{}:{}", (is_under ? relative : path).string(), frame.line);
}

std::string grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(uint64_t number, std::string_view singular, std::string_view plural) {
  if (number == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", grouped(number), singular)
                        : fmt::format("{} {}", grouped(number), plural);
}

}  // namespace warpcheck::report
