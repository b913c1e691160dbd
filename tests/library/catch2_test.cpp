#define CATCH_CONFIG_MAIN
#include <warpcheck/catch2.hpp>

extern "C" void fail_in_library(int threads);

TEST_CASE_METHOD(warpcheck::catch2_fixture, "faulty") { fail_in_library(2); }
TEST_CASE_METHOD(warpcheck::catch2_fixture, "corrected") { fail_in_library(0); }
