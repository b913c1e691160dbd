#include "library/categories.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstring>

#include "library/delivery.hpp"
#include "report/text.hpp"

namespace warpcheck {
namespace {

constexpr size_t kDefaultDetails = 10;

size_t limit_in_environment() {
  const char* value = std::getenv("WARPCHECK_DETAILS");
  size_t limit = kDefaultDetails;
  if (value == nullptr || *value == '\0') return limit;
  const auto [end, error] = std::from_chars(value, value + std::strlen(value), limit);
  if (error != std::errc() || *end != '\0') library::refuse_setting("WARPCHECK_DETAILS", "a number");
  return limit;
}

std::atomic<size_t> shown_details = limit_in_environment();

}  // namespace

size_t library::detail_limit() { return shown_details; }

size_t set_detail_limit(size_t limit) { return shown_details.exchange(limit); }

std::vector<category_count> count_by_category(const std::vector<finding>& findings) {
  std::map<std::string, category_count> by_name;
  for (const finding& each : findings) {
    category_count& count = by_name.try_emplace(each.category, category_count{each.category}).first->second;
    count.failures += each.count;
    ++count.sites;
  }
  std::vector<category_count> counts;
  counts.reserve(by_name.size());
  for (const auto& [name, count] : by_name) counts.push_back(count);
  std::ranges::sort(counts, [](const category_count& a, const category_count& b) {
    return std::tie(b.failures, a.category) < std::tie(a.failures, b.category);
  });
  return counts;
}

std::string category_table(const std::vector<finding>& findings) {
  std::vector<std::array<std::string, 3>> rows{{"category", "failures", "sites"}};
  for (const auto& [name, failures, sites] : count_by_category(findings)) {
    rows.push_back({name.empty() ? "(none)" : name, report::grouped(failures), report::grouped(sites)});
  }
  std::array<size_t, 3> widths{};
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string table;
  for (const auto& row : rows) {
    const auto padding = [&](size_t column) { return std::string(widths[column] - row[column].size(), ' '); };
    table += row[0] + padding(0) + "  " + padding(1) + row[1] + "  " + padding(2) + row[2] + '\n';
  }
  return table;
}

std::vector<finding> detail::condensed(const std::vector<finding>& findings) {
  const size_t limit = library::detail_limit();
  std::vector<finding> shown;
  std::optional<finding> table;
  size_t categorized = 0;
  for (const finding& each : findings) {
    if (!each.category.empty() && !table) table = {.kind = each.kind, .file = each.file, .line = each.line};
    if (each.category.empty() || categorized++ < limit) shown.push_back(each);
  }
  if (!table) return shown;
  if (categorized > limit) {
    table->report =
        report::counted(categorized - limit, "more site") + " not shown; WARPCHECK_DETAILS sets the limit\n";
  }
  table->report += category_table(findings);
  shown.push_back(*table);
  return shown;
}

std::string library::joined_reports(const std::vector<finding>& findings) {
  std::string text;
  for (const finding& each : detail::condensed(findings)) text += (text.empty() ? "" : "\n") + each.report;
  return text;
}

}  // namespace warpcheck
