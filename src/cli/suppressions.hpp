// Findings that the user has asked not to see.
#pragma once

#include <functional>
#include <span>

#include "report/finding.hpp"

namespace warpcheck::cli {

struct Suppression {
  std::string place;  // "known.toml:12"
  std::vector<std::function<bool(const report::Finding&)>> conditions;

  bool hides(const report::Finding& finding) const;
};

// TOML, or compute-sanitizer's XML. A mistake throws, with its line.
std::vector<Suppression> read_suppressions(const std::string& path);

std::string render_suppressions(std::span<const report::Finding> findings);

// For the readers.
std::vector<Suppression> parse_sanitizer_xml(const std::string& text, const std::string& path);
// Of its stack and of every related one.
bool any_frame(const report::Finding& finding, const std::function<bool(const report::Frame&)>& predicate);

}  // namespace warpcheck::cli
