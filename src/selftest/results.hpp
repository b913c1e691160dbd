// One device's failures, as a table and in detail.
#pragma once

#include <array>

#include <warpcheck/findings.hpp>

#include "selftest/device.hpp"

namespace warpcheck::selftest {

class Results {
 public:
  // A finding with no category of its own counts under `fallback`.
  void add(const finding& failure, Category fallback, const std::string& occasion);
  void skip(Category category, const std::string& reason);

  uint64_t failures() const;
  std::string text() const;

 private:
  std::array<uint64_t, kCategoryCount> counts_{};
  std::map<Category, std::string> skipped_;
  std::vector<std::string> details_;
};

}  // namespace warpcheck::selftest
