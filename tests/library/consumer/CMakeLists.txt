# A user's project, built against the installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(warpcheck 0.1 REQUIRED)
add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE warpcheck::warpcheck)

find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(consumer_test test.cc)
target_link_libraries(consumer_test PRIVATE warpcheck::gtest GTest::gtest_main)
gtest_discover_tests(consumer_test)
