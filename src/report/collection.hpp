#pragma once

#include <unordered_map>

#include "report/finding.hpp"

namespace warpcheck::report {

// The findings of a run in order of first appearance, with repeats merged.
class Collection {
 public:
  // Returns the finding's place in findings(). A repeat only adds its count to the first, unless it is a
  // wider race.
  size_t add(Finding finding);
  void add_count(size_t place, uint64_t count) { findings_.at(place).count += count; }

  const std::vector<Finding>& findings() const { return findings_; }
  size_t count(Severity severity) const;
  bool contains(Kind kind) const;

 private:
  std::vector<Finding> findings_;
  std::unordered_map<std::string, size_t> places_;
};

}  // namespace warpcheck::report
