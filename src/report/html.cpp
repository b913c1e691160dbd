#include "report/html.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "report/explanations.hpp"
#include "report/json.hpp"
#include "report/own_code.hpp"
#include "report/source_lines.hpp"
#include "report/text.hpp"

namespace warpcheck::report {
namespace {

constexpr int kLinesAround = 3;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>warpcheck report</title><style>
:root{color-scheme:light dark;--hit:#d1242f;--soft:#8882}
body{font:15px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem}
h1{font-size:1.4rem}h2{font-size:1.05rem;margin:0;overflow-wrap:anywhere}h3{font-size:.9rem;margin:1rem 0 .3rem;overflow-wrap:anywhere}
section{border:1px solid #8885;border-left:4px solid var(--hit);border-radius:6px;padding:1rem;margin:1.5rem 0}
.warning{--hit:#bf8700}b{color:var(--hit)}pre{font-size:13px;margin:.5rem 0;overflow-x:auto}
.source{background:var(--soft);padding:.5rem 0;border-radius:4px}.source>*{display:block;padding:0 .5rem}
mark{background:#f443;color:inherit}svg{display:block;width:100%;height:18px}rect{fill:var(--hit)}.whole{fill:#8885}
.facts>span{display:block;white-space:pre-wrap;overflow-wrap:anywhere;padding-left:6ch;text-indent:-6ch}
figure{margin:.7rem 0}figcaption{font-size:.85rem}
</style>
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : text) {
    result += std::string_view("&<>\"'").find(character) == std::string_view::npos
                  ? std::string(1, character)
                  : fmt::format("&#{};", int{character});
  }
  return result;
}

std::string excerpt_of(std::string_view role, const Frame& frame) {
  if (frame.line <= 0) return "";
  const auto lines = source_lines_of(frame.file);
  if (lines->empty()) return "";
  std::string html = fmt::format("<h3>{}{}</h3><pre class=source>", escaped(role), escaped(place_of(frame)));
  const int64_t marked = frame.line;
  const int64_t last = std::min(marked + kLinesAround, std::ssize(*lines));
  for (int64_t number = std::max<int64_t>(marked - kLinesAround, 1); number <= last; ++number)
    html += fmt::format("<{0}>{1:5}  {2}</{0}>", number == marked ? "mark" : "span", number,
                        escaped((*lines)[number - 1]));
  return html + "</pre>";
}

// A bar for the whole, with the part that was touched marked on or beside it.
std::string picture_of(const std::string& what, const Reach& reach) {
  if (reach.ranges.empty()) return "";
  const auto size = static_cast<double>(std::max<int64_t>(reach.size, 1));
  // What lies far outside is drawn at the edge.
  const auto near = [&](int64_t position) {
    return std::clamp(static_cast<double>(position), -size, 2 * size);
  };
  const double start = std::min(0.0, near(reach.ranges.front()[0]));
  const double scale = 100 / (std::max(size, near(reach.ranges.back()[1]) + 1) - start);
  const auto bar = [&](double first, double count, const char* attributes) {
    return fmt::format(R"(<rect {} x="{:.2f}%" width="{:.2f}%" height="100%"/>)", attributes,
                       std::min((first - start) * scale, 99.6), std::max(count * scale, 0.4));
  };
  std::string bars = bar(0, size, R"(class="whole")");
  std::string list;
  for (const auto& [first, last] : reach.ranges) {
    bars += bar(near(first), near(last) - near(first) + 1, "");
    if (list.size() < 60) {
      list += (list.empty() ? "" : ", ") +
              (first == last ? std::to_string(first) : fmt::format("{} to {}", first, last));
    } else if (!list.ends_with("…")) {
      list += ", …";
    }
  }
  return fmt::format(
      R"(<figure><figcaption>of {2} {0}: {1}</figcaption><svg aria-hidden="true">{3}</svg></figure>)",
      escaped(what), list, grouped(reach.size), bars);
}

std::string section_of(const Finding& finding) {
  std::istringstream text(render_text(finding));
  std::string html = fmt::format("<section class={0}><h2><b>{0}[{1}]</b> {2}</h2><pre class=facts>",
                                 name_of(finding.severity), name_of(finding.kind), escaped(finding.message));
  text.ignore(std::numeric_limits<std::streamsize>::max(), '\n');  // The heading has the first line.
  for (std::string line; std::getline(text, line);) html += "<span>" + escaped(line) + "</span>";
  html += "</pre>";
  for (const auto& [what, reach] : finding.reach) html += picture_of(what, reach);
  std::set<std::string> shown;
  const auto show = [&](const std::string& role, const Frame& frame) {
    if (shown.insert(place_of(frame)).second) html += excerpt_of(role, frame);
  };
  if (const auto [stack, depth] = lead_of(finding); !stack->empty()) {
    show("", (*stack)[depth]);
    show("which leads to ", finding.stack[0]);
  }
  for (const auto& [role, stack] : finding.related) {
    if (!stack.empty()) show(role + " at ", stack[own_depth(stack)]);
  }
  const Explanation explanation = explanation_of(finding.kind);
  return html +
         fmt::format("<p>{} {}</p></section>\n", escaped(explanation.meaning), escaped(explanation.remedy));
}

}  // namespace

std::string render_html(const Report& report, std::string_view summary) {
  std::string html = fmt::format("{}<h1>{}</h1>\n", kHead, escaped(summary));
  if (!report.is_complete()) {
    html +=
        "<section class=incomplete><h2><b>This report is incomplete.</b> Faults may be missing from "
        "it.</h2><ul>";
    for (const std::string& gap : report.gaps) html += fmt::format("<li>{}</li>", escaped(gap));
    html += "</ul></section>\n";
  }
  for (const Finding& finding : report.findings) html += section_of(finding);
  return valid_utf8(html + "</html>\n");
}

}  // namespace warpcheck::report
