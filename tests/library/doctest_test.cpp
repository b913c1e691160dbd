#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <warpcheck/doctest.hpp>

extern "C" void fail_in_library(int threads);

TEST_CASE_FIXTURE(warpcheck::doctest_fixture, "faulty") { fail_in_library(2); }
TEST_CASE_FIXTURE(warpcheck::doctest_fixture, "corrected") { fail_in_library(0); }
