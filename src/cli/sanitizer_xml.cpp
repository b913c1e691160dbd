// compute-sanitizer's suppression files: records as its --xml option writes them, with any field left out
// and any text a regular expression. Addresses and threads differ on the CPU device, so they are not
// compared.
#include <algorithm>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "cli/suppressions.hpp"
#include "report/pattern.hpp"

namespace warpcheck::cli {
namespace {

using report::Finding;
using report::Frame;
using report::Kind;
using Matcher = std::function<bool(const std::string&)>;

// A recorded name such as `f<int*>` matches itself, whatever it would mean as an expression.
Matcher matcher_of(const std::string& text) {
  if (text.empty()) return [](const std::string& /*actual*/) { return true; };
  std::optional<report::Pattern> pattern;
  try {
    pattern.emplace("^(" + text + ")$");
  } catch (const std::invalid_argument&) {
    pattern.reset();
  }
  return [=](const std::string& actual) { return actual == text || (pattern && pattern->is_in(actual)); };
}

// Without its return type, template arguments and parameters, which the two tools spell differently.
std::string plain_function(std::string name) {
  if (name.starts_with("void ")) name.erase(0, 5);
  name.erase(std::min(name.find('<'), name.size()));
  if (name.ends_with(')') && !name.starts_with('(')) name.erase(std::min(name.find('('), name.size()));
  if (name.ends_with('\\')) name.pop_back();
  return name;
}

std::vector<Kind> kinds_of(const pugi::xml_node& record) {
  const std::string_view kind = record.child_value("kind");
  const std::string_view error = record.child("what").child_value("error");
  if (kind == "Precise" && error == "misaligned") return {Kind::misaligned};
  if (kind == "Precise" && error == "out of bounds")
    return {Kind::out_of_bounds, Kind::use_after_free, Kind::invalid_address};
  if (kind == "Precise" || kind == "Imprecise")
    return {Kind::out_of_bounds, Kind::use_after_free, Kind::invalid_address, Kind::misaligned, Kind::trap};
  if (kind.starts_with("Initcheck")) return {Kind::uninitialized};
  if (kind == "Analysis" || kind == "Hazard" || kind.starts_with("Race")) return {Kind::data_race};
  if (kind.starts_with("Sync") || kind.starts_with("Barrier"))
    return {Kind::barrier_divergence, Kind::warp_mask};
  if (kind == "Api") return {Kind::api_error, Kind::invalid_launch, Kind::invalid_free};
  if (kind.starts_with("Leak")) return {Kind::leak};
  throw std::invalid_argument(fmt::format("the kind of record `{}` is not known", kind));
}

void add_frame(Suppression& suppression, const pugi::xml_node& frame, bool minds_line) {
  const Matcher function = matcher_of(plain_function(frame.child_value("func")));
  const Matcher path = matcher_of(minds_line ? frame.child_value("path") : "");
  const int line = minds_line ? frame.child("line").text().as_int() : 0;
  suppression.conditions.emplace_back([=](const Finding& finding) {
    const bool is_kernel = function(plain_function(finding.kernel));
    return (is_kernel && !minds_line) || any_frame(finding, [&](const Frame& own) {
             return (is_kernel || function(plain_function(own.function))) &&
                    (line == 0 || line == own.line) &&
                    (path(own.file) || path(own.file.substr(own.file.rfind('/') + 1)));
           });
  });
}

void add_call(Suppression& suppression, const pugi::xml_node& what) {
  const Matcher call = matcher_of(what.child_value("api"));
  const Matcher error = matcher_of(what.child_value("error"));
  suppression.conditions.emplace_back([=](const Finding& finding) {
    if (finding.kind == Kind::invalid_launch) return call("cudaLaunchKernel");
    const auto name = finding.details.find("error");
    return call(finding.message.substr(0, finding.message.find(' '))) &&
           (name == finding.details.end() || error(std::get<std::string>(name->second)));
  });
}

Suppression suppression_of(const pugi::xml_node& record, std::string place) {
  Suppression suppression{std::move(place)};
  suppression.conditions.emplace_back([kinds = kinds_of(record)](const Finding& finding) {
    return std::ranges::count(kinds, finding.kind) != 0;
  });
  if (std::string_view(record.child_value("kind")) == "Api") add_call(suppression, record.child("what"));
  for (const pugi::xpath_node& where : record.select_nodes(".//where | deviceStack/frame")) {
    if (!report::is_library_frame({where.node().child_value("path"), 0, where.node().child_value("func")}))
      add_frame(suppression, where.node(), true);
  }
  for (const pugi::xpath_node& found : record.select_nodes("hostStack/frame[func]")) {
    const Frame frame{found.node().child_value("path"), 0, found.node().child_value("func")};
    const bool is_cudas_own = frame.function.starts_with("cuda") || frame.function.starts_with('_');
    if (!is_cudas_own && !report::is_library_frame(frame)) add_frame(suppression, found.node(), false);
  }
  return suppression;
}

}  // namespace

std::vector<Suppression> parse_sanitizer_xml(const std::string& text, const std::string& path) {
  const auto place_at = [&](ptrdiff_t offset) {
    return fmt::format("{}:{}", path, 1 + std::ranges::count(std::string_view(text).substr(0, offset), '\n'));
  };
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size()); !result) {
    throw std::runtime_error(place_at(result.offset) + ": " + result.description());
  }
  const pugi::xml_node root = document.child("ComputeSanitizerOutput");
  if (!root) throw std::runtime_error(path + ":1: expected <ComputeSanitizerOutput>");
  std::vector<Suppression> suppressions;
  for (const pugi::xml_node& record : root.children("record")) {
    try {
      suppressions.push_back(suppression_of(record, place_at(record.offset_debug())));
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(place_at(record.offset_debug()) + ": " + error.what());
    }
  }
  return suppressions;
}

}  // namespace warpcheck::cli
