#include "library/sweep/text.hpp"

#include <algorithm>
#include <charconv>

#include "library/delivery.hpp"
#include "library/sweep/pattern.hpp"
#include "library/testing.hpp"
#include "report/journal.hpp"
#include "report/text.hpp"

namespace warpcheck::library {
namespace {

constexpr const char* kReplayVariable = "WARPCHECK_REPLAY";
constexpr std::string_view kNonUniform = ",non-uniform";
constexpr size_t kMostListed = 12;

// "129x3"
std::string dims_text(const dims& size, size_t at_least = 1) {
  std::string text = std::to_string(size.x);
  if (size.y != 1 || size.z != 1 || at_least > 1) text += 'x' + std::to_string(size.y);
  if (size.z != 1 || at_least > 2) text += 'x' + std::to_string(size.z);
  return text;
}

// Without the folder, so that a line from CI works in another checkout.
std::string name_of(const detail::source_place& place) {
  return std::filesystem::path(place.file).filename().string() + ':' + std::to_string(place.line);
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool consume(std::string_view& text, std::string_view prefix, index_t& number, index_t least) {
  if (!consume(text, prefix)) return false;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text.remove_prefix(end - text.begin());
  return error == std::errc() && number >= least;
}

bool consume(std::string_view& text, std::string_view prefix, dims& size, index_t least) {
  index_t count = 0;
  return consume(text, prefix, size.x, least) &&
         (!text.starts_with('x') || consume(text, "x", size.y, least)) &&
         (!text.starts_with('x') || consume(text, "x", size.z, least)) &&
         !__builtin_mul_overflow(size.x, size.y, &count) && !__builtin_mul_overflow(count, size.z, &count);
}

std::string offsets_text(const sweep_case& shown) {
  std::string text;
  if (shown.offset != 0) text += ", offset " + std::to_string(shown.offset);
  if (shown.work_offset != 0) text += ", work offset " + std::to_string(shown.work_offset);
  return shown.is_non_uniform ? text + ", non-uniform" : text;
}

}  // namespace

std::string case_text(const CaseSpace& space, const sweep_case& shown) {
  std::string text;
  for (size_t axis = 0; axis < space.axes().size(); ++axis) {
    text += extent_name(space, axis) + " = " + std::to_string(shown.size.*kAxes[axis]) + ", ";
  }
  text += "block " + dims_text(shown.launch.block) + ", grid " + dims_text(shown.launch.grid);
  return text + offsets_text(shown);
}

std::string list_text(const CaseSpace& space, const std::vector<sweep_case>& cases) {
  std::string text;
  for (const sweep_case& each : std::span(cases).first(std::min(cases.size(), kMostListed))) {
    std::string launch;
    if (each.launch.block != each.first_launch.block) launch += ", block " + dims_text(each.launch.block);
    if (each.launch.grid != cover(each.size, each.launch.block).grid)
      launch += ", grid " + dims_text(each.launch.grid);
    launch += offsets_text(each);
    text += (text.empty() ? "" : ", ") + dims_text(each.size, space.axes().size());
    if (!launch.empty()) text += " (" + launch.substr(2) + ')';
  }
  return cases.size() <= kMostListed ? text
                                     : text + " and " + report::grouped(cases.size() - kMostListed) + " more";
}

std::string replay_command(const Choice& choice, const detail::source_place& place) {
  std::string value =
      name_of(place) + ",size=" + dims_text(choice.size) + ",block=" + dims_text(choice.block);
  if (choice.most_blocks != 0) value += ",blocks=" + std::to_string(choice.most_blocks);
  if (choice.offset != 0) value += ",offset=" + std::to_string(choice.offset);
  if (choice.work_offset != 0) value += ",work-offset=" + std::to_string(choice.work_offset);
  if (choice.is_non_uniform) value += kNonUniform;
  return kReplayVariable + ('=' + shell_word(value)) + ' ' +
         command_for_this_test(report::JournalWriter::of_this_process() != nullptr);
}

std::optional<Choice> choice_to_replay(const detail::source_place& place) {
  const char* value = std::getenv(kReplayVariable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  std::string_view text = value;
  const std::string_view name = text.substr(0, text.find(",size="));
  text.remove_prefix(name.size());
  Choice choice{.is_non_uniform = text.ends_with(kNonUniform)};
  if (choice.is_non_uniform) text.remove_suffix(kNonUniform.size());
  if (!consume(text, ",size=", choice.size, 0) || !consume(text, ",block=", choice.block, 1) ||
      (text.starts_with(",blocks=") && !consume(text, ",blocks=", choice.most_blocks, 1)) ||
      (text.starts_with(",offset=") && !consume(text, ",offset=", choice.offset, 0)) ||
      (!text.empty() && !consume(text, ",work-offset=", choice.work_offset, 0)) || !text.empty()) {
    refuse_setting(kReplayVariable,
                   "as a sweep prints it: FILE:LINE,size=129x3,block=32x8[,blocks=1][,offset=1]");
  }
  return name == name_of(place) ? std::optional(choice) : std::nullopt;
}

}  // namespace warpcheck::library
