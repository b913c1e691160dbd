#pragma once

#include <iosfwd>
#include <span>

#include <nlohmann/json_fwd.hpp>

#include "report/finding.hpp"

namespace warpcheck::report {

inline constexpr int kJsonFormat = 1;

void to_json(nlohmann::ordered_json& json, const Finding& finding);
void from_json(const nlohmann::ordered_json& json, Finding& finding);

// Bytes that are not UTF-8, which a file name may hold, become U+FFFD. A negative indent gives one line.
std::string serialize(const nlohmann::ordered_json& json, int indent);

std::string render_json(std::span<const Finding> findings, uint64_t launches);

struct Report {
  std::vector<Finding> findings;
  uint64_t launches = 0;
};

// Throws for what is no report, or is one of a later format.
Report parse_json(std::istream& text);

}  // namespace warpcheck::report
