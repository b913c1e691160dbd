#pragma once

#include <cstdlib>
#include <string>

#include <gtest/gtest.h>

#include <warpcheck/warpcheck.hpp>

namespace wc = warpcheck;

inline bool on_cpu_device() { return std::getenv("WARPCHECK_JOURNAL") != nullptr; }

inline std::string reports_of(const std::vector<wc::finding>& findings) {
  return wc::kernel_error(findings).what();
}

// The one finding since the last collection.
inline wc::finding only_finding() {
  std::vector<wc::finding> findings = wc::take_findings();
  EXPECT_EQ(findings.size(), 1U) << reports_of(findings);
  return findings.empty() ? wc::finding{} : findings.front();
}

inline std::vector<std::string> taken(std::string wc::finding::* text) {
  std::vector<std::string> texts;
  for (const wc::finding& finding : wc::take_findings()) texts.push_back(finding.*text);
  return texts;
}

// The `what()` of the exception that the action must throw.
template <class Exception, class Action>
std::string thrown_by(const Action& action) {
  try {
    action();
  } catch (const Exception& exception) {
    return exception.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

using strings = std::vector<std::string>;

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_SILENT() EXPECT_EQ(reports_of(wc::take_findings()), "")
