#include "report/json.hpp"

#include <nlohmann/json.hpp>

namespace warpcheck::report {
namespace {

using Json = nlohmann::ordered_json;

Json stack_to_json(const Stack& stack) {
  Json frames = Json::array();
  for (const Frame& frame : stack) {
    frames.push_back({{"file", frame.file}, {"line", frame.line}, {"function", frame.function}});
  }
  return frames;
}

Stack stack_from_json(const Json& frames) {
  Stack stack;
  for (const Json& frame : frames)
    stack.push_back({frame.at("file"), frame.at("line"), frame.at("function")});
  return stack;
}

// Removes a field, so that whatever is left at the end is a detail.
Json take(Json& json, const char* key, Json fallback = "") {
  if (!json.contains(key)) return fallback;
  Json value = std::move(json[key]);
  json.erase(key);
  return value;
}

}  // namespace

void to_json(Json& json, const Finding& finding) {
  json = {{"kind", name_of(finding.kind)}, {"severity", name_of(finding.severity)},
          {"message", finding.message},    {"kernel", finding.kernel},
          {"count", finding.count},        {"stack", stack_to_json(finding.stack)},
          {"related", Json::array()}};
  for (const Related& related : finding.related) {
    json["related"].push_back({{"role", related.role}, {"stack", stack_to_json(related.stack)}});
  }
  if (!finding.subject.empty()) json["subject"] = finding.subject;
  if (!finding.launch_shape.empty()) json["launch_shape"] = finding.launch_shape;
  if (finding.first_thread) {
    json["block"] = finding.first_thread->block;
    json["thread"] = finding.first_thread->thread;
  }
  if (!finding.notes.empty()) json["notes"] = finding.notes;
  if (!finding.help.empty()) json["help"] = finding.help;
  for (const auto& [name, reach] : finding.reach)
    json["reach"][name] = {{"size", reach.size}, {"ranges", reach.ranges}};
  for (const Rank& rank : finding.ranks)
    json["ranks"].push_back({{"rank", rank.number}, {"host", rank.host}});
  for (const auto& [key, detail] : finding.details) {
    json[key] = std::visit([](const auto& value) { return Json(value); }, detail);
  }
}

void from_json(const Json& json, Finding& finding) {
  Json rest = json;
  const std::string kind_name = take(rest, "kind");
  const auto kind = kind_named(kind_name);
  if (!kind) throw std::runtime_error("unknown kind of finding: " + kind_name);
  finding.kind = *kind;
  finding.severity = take(rest, "severity") == "warning" ? Severity::warning : Severity::error;
  finding.message = take(rest, "message");
  finding.subject = take(rest, "subject");
  finding.kernel = take(rest, "kernel");
  finding.launch_shape = take(rest, "launch_shape");
  finding.help = take(rest, "help");
  finding.count = take(rest, "count", 1);
  finding.stack = stack_from_json(take(rest, "stack", Json::array()));
  take(rest, "notes", Json::array()).get_to(finding.notes);
  for (const Json& related : take(rest, "related", Json::array())) {
    finding.related.push_back({related.at("role"), stack_from_json(related.at("stack"))});
  }
  const Json reaches = take(rest, "reach", Json::object());
  for (const auto& [name, reach] : reaches.items()) {
    finding.reach[name].size = reach.at("size");
    reach.at("ranges").get_to(finding.reach[name].ranges);
  }
  finding.ranks.clear();
  for (const Json& rank : take(rest, "ranks", Json::array()))
    finding.ranks.push_back({rank.at("host"), rank.at("rank")});
  if (rest.contains("thread")) {
    ThreadId& first = finding.first_thread.emplace();
    take(rest, "block").get_to(first.block);
    take(rest, "thread").get_to(first.thread);
  }
  for (const auto& [key, value] : rest.items()) {
    finding.details[key] =
        value.is_string() ? Detail(value.get<std::string>()) : Detail(value.get<int64_t>());
  }
}

void to_json(Json& json, const GpuRun& run) {
  json = {{"sampled_checks", run.sampled_checks},
          {"sampled_blocks", run.sampled_blocks},
          {"dropped_blocks", run.dropped_blocks},
          {"unchecked_kernels", Json::array()}};
  for (const UncheckedKernel& kernel : run.unchecked)
    json["unchecked_kernels"].push_back(
        {{"name", kernel.name}, {"reason", kernel.reason}, {"launches", kernel.launches}});
}

void from_json(const Json& json, GpuRun& run) {
  run = {json.at("sampled_checks"), json.at("sampled_blocks"), json.at("dropped_blocks")};
  for (const Json& kernel : json.at("unchecked_kernels"))
    run.unchecked.push_back({kernel.at("name"), kernel.at("reason"), kernel.at("launches")});
}

std::string serialize(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string valid_utf8(const std::string& text) { return Json::parse(serialize(text, -1)); }

std::string render_json(const Report& report) {
  Json json = {{"format", kJsonFormat}, {"complete", report.is_complete()}};
  if (!report.is_complete()) json["gaps"] = report.gaps;
  json["launches"] = report.launches;
  if (report.unselected_launches != 0) json["unselected_launches"] = report.unselected_launches;
  if (report.excused_races != 0) json["excused_races"] = report.excused_races;
  if (report.gpu) json["gpu"] = *report.gpu;
  json["findings"] = report.findings;
  return serialize(json, 2);
}

Report parse_json(std::istream& text) {
  constexpr int kDeepest = 32;
  const Json json = Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > kDeepest) throw std::runtime_error("it nests too deeply to be a report");
    return true;
  });
  if (json.at("format") != kJsonFormat)
    throw std::runtime_error("its format is " + json["format"].dump() + ", and this version reads format 1");
  Report report{json.at("findings"), json.value("launches", uint64_t{0})};
  report.unselected_launches = std::min(json.value("unselected_launches", uint64_t{0}), report.launches);
  report.excused_races = json.value("excused_races", uint64_t{0});
  if (json.contains("gpu")) report.gpu = json["gpu"].get<GpuRun>();
  if (!json.value("complete", true)) report.gaps = json.value("gaps", std::vector<std::string>());
  if (!json.value("complete", true) && report.gaps.empty())
    report.gaps.emplace_back("a report is marked as incomplete");
  return report;
}

}  // namespace warpcheck::report
