// Findings as failures of Catch2 tests, version 2 or 3.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <warpcheck/detail/testing.hpp>

namespace warpcheck {
namespace detail {

inline void report_to_catch2(const finding& found) {
  const Catch::SourceLineInfo place(kept_text(found.file), static_cast<std::size_t>(found.line));
  Catch::AssertionHandler handler("warpcheck", place, "", Catch::ResultDisposition::ContinueOnFailure);
  handler.handleMessage(Catch::ResultWas::ExplicitFailure, std::string(found.report));
  handler.complete();
}

}  // namespace detail

// TEST_CASE_METHOD(wc::catch2_fixture, "name") { ... }, or a base class of a fixture, or a local variable.
using catch2_fixture = detail::test_scope<detail::report_to_catch2>;

}  // namespace warpcheck
