#include "report/sarif.hpp"

#include <cctype>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/json.hpp"

namespace warpcheck::report {
namespace {

using Json = nlohmann::ordered_json;

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : path) {
    const bool plain = byte < 128 && (std::isalnum(byte) != 0 ||
                                      std::string_view("/-._~").find(byte) != std::string_view::npos);
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

bool has_place(const Stack& stack) { return !stack.empty() && stack.front().line > 0; }

Json location_of(const Frame& frame) {
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri_of(frame.file)}}}, {"region", {{"startLine", frame.line}}}}}};
}

Json result_of(const Finding& finding) {
  std::string text = finding.message;
  for (const std::string& note : finding.notes) text += '\n' + note;
  Json result = {{"ruleId", name_of(finding.kind)},
                 {"level", name_of(finding.severity)},
                 {"message", {{"text", text}}},
                 {"occurrenceCount", finding.count}};
  if (has_place(finding.stack)) result["locations"].push_back(location_of(finding.stack.front()));
  for (const Related& related : finding.related) {
    if (!has_place(related.stack)) continue;
    Json location = location_of(related.stack.front());
    location["message"]["text"] = related.role;
    result["relatedLocations"].push_back(std::move(location));
  }
  return result;
}

}  // namespace

std::string render_sarif(std::span<const Finding> findings, std::string_view tool_version) {
  Json run = {{"tool", {{"driver", {{"name", "warpcheck"}, {"version", tool_version}}}}},
              {"results", Json::array()}};
  for (const Finding& finding : findings) run["results"].push_back(result_of(finding));
  return serialize({{"version", "2.1.0"}, {"runs", Json::array({run})}}, 2);
}

}  // namespace warpcheck::report
