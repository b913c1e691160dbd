#include "report/races.hpp"

#include <algorithm>

namespace warpcheck::report {
namespace {

constexpr const char* kBetween = "between";
constexpr const char* kWidens = "widens";
constexpr auto kWidthNames = std::to_array<std::string_view>({"", "lanes", "warps", "blocks"});

const std::string* text_detail(const Finding& finding, const char* key) {
  const auto found = finding.details.find(key);
  return found != finding.details.end() ? std::get_if<std::string>(&found->second) : nullptr;
}

}  // namespace

RaceWidth width_of(const Finding& finding) {
  const std::string* name = text_detail(finding, kBetween);
  const auto* found = name != nullptr ? std::ranges::find(kWidthNames, *name) : kWidthNames.end();
  return found != kWidthNames.end() ? static_cast<RaceWidth>(found - kWidthNames.begin()) : RaceWidth::none;
}

void set_width(Finding& finding, RaceWidth width) {
  if (width != RaceWidth::none)
    finding.details[kBetween] = std::string(kWidthNames.at(static_cast<size_t>(width)));
}

void mark_as_widening(Finding& finding, std::string identity) {
  finding.details[kWidens] = std::move(identity);
}

const std::string* identity_widened_by(const Finding& finding) { return text_detail(finding, kWidens); }

void remove_widening_mark(Finding& finding) { finding.details.erase(kWidens); }

}  // namespace warpcheck::report
