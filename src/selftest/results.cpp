#include "selftest/results.hpp"

#include <algorithm>
#include <numeric>

#include "selftest/categories.hpp"

namespace warpcheck::selftest {
namespace {

constexpr size_t kMostDetails = 10;
constexpr size_t kNameWidth = 22;

std::string row(std::string_view name, const std::string& value) {
  return "  " + std::string(name) + std::string(kNameWidth - name.size(), ' ') + value + '\n';
}

}  // namespace

void Results::add(const finding& failure, Category fallback, const std::string& occasion) {
  const auto named = std::ranges::find(kCategoryNames, failure.category);
  const size_t category = named == kCategoryNames.end() ? size_t{fallback} : named - kCategoryNames.begin();
  counts_.at(category) += std::max<uint64_t>(failure.count, 1);
  if (details_.size() < kMostDetails) details_.push_back(failure.report + "  while " + occasion + '\n');
}

void Results::skip(Category category, const std::string& reason) { skipped_.try_emplace(category, reason); }

uint64_t Results::failures() const { return std::reduce(counts_.begin(), counts_.end()); }

std::string Results::text() const {
  std::string text = row("category", "failures");
  for (size_t category = 0; category < kCategoryCount; ++category) {
    const auto skipped = skipped_.find(static_cast<Category>(category));
    const bool is_skipped = skipped != skipped_.end() && counts_[category] == 0;
    text += row(kCategoryNames[category],
                is_skipped ? "skipped: " + skipped->second : std::to_string(counts_[category]));
  }
  for (const std::string& detail : details_) text += '\n' + detail;
  return details_.empty() ? text : text + '\n';
}

}  // namespace warpcheck::selftest
