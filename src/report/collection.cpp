#include "report/collection.hpp"

#include <algorithm>

#include "report/races.hpp"

namespace warpcheck::report {

size_t Collection::add(Finding finding) {
  const auto [entry, is_new] = places_.try_emplace(identity_of(finding), findings_.size());
  remove_widening_mark(finding);
  if (is_new) {
    findings_.push_back(std::move(finding));
  } else {
    Finding& known = findings_[entry->second];
    if (width_of(finding) > width_of(known)) std::swap(finding, known);
    add_count(entry->second, finding.count);
    std::vector<Rank>& ranks = known.ranks;
    std::vector<Rank> both;
    std::ranges::set_union(ranks, finding.ranks, std::back_inserter(both));
    ranks = std::move(both);
  }
  return entry->second;
}

size_t Collection::count(Severity severity) const {
  return std::ranges::count(findings_, severity, &Finding::severity);
}

bool Collection::contains(Kind kind) const {
  return std::ranges::find(findings_, kind, &Finding::kind) != findings_.end();
}

}  // namespace warpcheck::report
