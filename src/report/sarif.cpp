#include "report/sarif.hpp"

#include <nlohmann/json.hpp>

#include "report/explanations.hpp"
#include "report/json.hpp"
#include "report/paths.hpp"

namespace warpcheck::report {
namespace {

using Json = nlohmann::ordered_json;

bool has_place(const Stack& stack) { return !stack.empty() && stack.front().line > 0; }

Json location_of(const Frame& frame) {
  const std::filesystem::path path = in_repository(frame.file);
  Json artifact = {{"uri", uri_of(path)}};
  if (path.is_relative()) artifact["uriBaseId"] = "SRCROOT";
  return {{"physicalLocation", {{"artifactLocation", artifact}, {"region", {{"startLine", frame.line}}}}}};
}

Json rule_of(Kind kind) {
  const Explanation explanation = explanation_of(kind);
  return {{"id", name_of(kind)},
          {"shortDescription", {{"text", explanation.meaning}}},
          {"help", {{"text", explanation.remedy}}}};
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
    location["id"] = &related - finding.related.data();
    result["relatedLocations"].push_back(std::move(location));
  }
  return result;
}

}  // namespace

std::string render_sarif(std::span<const Finding> findings, std::string_view tool_version) {
  Json run = {{"tool", {{"driver", {{"name", "warpcheck"}, {"version", tool_version}}}}},
              {"results", Json::array()}};
  run["originalUriBaseIds"]["SRCROOT"]["uri"] = uri_of(repository_root() / "");
  for (const Kind kind : all_kinds()) run["tool"]["driver"]["rules"].push_back(rule_of(kind));
  for (const Finding& finding : findings) run["results"].push_back(result_of(finding));
  return serialize({{"version", "2.1.0"}, {"runs", Json::array({run})}}, 2);
}

}  // namespace warpcheck::report
