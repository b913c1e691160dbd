#pragma once

#include <iosfwd>

#include <nlohmann/json_fwd.hpp>

#include "report/report.hpp"

namespace warpcheck::report {

inline constexpr int kJsonFormat = 1;

void to_json(nlohmann::ordered_json& json, const Finding& finding);
void from_json(const nlohmann::ordered_json& json, Finding& finding);
void to_json(nlohmann::ordered_json& json, const GpuRun& run);
void from_json(const nlohmann::ordered_json& json, GpuRun& run);

// Bytes that are not UTF-8, which a file name may hold, become U+FFFD. A negative indent gives one line.
std::string serialize(const nlohmann::ordered_json& json, int indent);

// The text with those replacements.
std::string valid_utf8(const std::string& text);

std::string render_json(const Report& report);

// Throws for what is no report, or is one of a later format.
Report parse_json(std::istream& text);

}  // namespace warpcheck::report
