#include "report/sarif.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "report/explanations.hpp"
#include "report/json.hpp"
#include "report/own_code.hpp"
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

// The nearest that a finding comes to a line of source.
Frame frame_for(const Finding& finding, const std::string& subject) {
  const auto [stack, depth] = lead_of(finding);
  Stack frames(stack->begin() + static_cast<ptrdiff_t>(depth), stack->end());
  for (const Related& related : finding.related) std::ranges::copy(related.stack, std::back_inserter(frames));
  const auto found = std::ranges::find_if(frames, [](const Frame& frame) { return frame.line > 0; });
  return found != frames.end() ? *found : Frame{subject, 1};
}

Json invocation_of(const Report& report) {
  Json invocation = {{"executionSuccessful", report.is_complete()}};
  for (const std::string& gap : report.gaps)
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", {{"text", gap}}}});
  return invocation;
}

Json result_of(const Finding& finding, const std::string& subject) {
  std::string text = finding.message;
  for (const std::string& note : finding.notes) text += '\n' + note;
  Json result = {{"ruleId", name_of(finding.kind)},
                 {"level", name_of(finding.severity)},
                 {"message", {{"text", text}}},
                 {"occurrenceCount", finding.count}};
  result["locations"].push_back(location_of(frame_for(finding, subject)));
  for (const Related& related : finding.related) {
    if (!has_place(related.stack)) continue;
    Json location = location_of(related.stack[own_depth(related.stack)]);
    location["message"]["text"] = related.role;
    location["id"] = &related - finding.related.data();
    result["relatedLocations"].push_back(std::move(location));
  }
  if (has_place(finding.stack) && frame_for(finding, subject) != finding.stack.front()) {
    Json location = location_of(finding.stack.front());
    location["message"]["text"] = "the fault itself";
    location["id"] = finding.related.size();
    result["relatedLocations"].push_back(std::move(location));
  }
  return result;
}

}  // namespace

std::string render_sarif(const Report& report, std::string_view tool_version, const std::string& subject) {
  Json run = {{"tool", {{"driver", {{"name", "warpcheck"}, {"version", tool_version}}}}},
              {"results", Json::array()}};
  run["originalUriBaseIds"]["SRCROOT"]["uri"] = uri_of(repository_root() / "");
  for (const Kind kind : all_kinds()) run["tool"]["driver"]["rules"].push_back(rule_of(kind));
  run["invocations"].push_back(invocation_of(report));
  run["properties"]["complete"] = report.is_complete();
  for (const Finding& finding : report.findings) run["results"].push_back(result_of(finding, subject));
  return serialize({{"version", "2.1.0"}, {"runs", Json::array({run})}}, 2);
}

}  // namespace warpcheck::report
