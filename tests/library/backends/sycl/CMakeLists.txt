# A user's project, built by DPC++ against the installed package. SUITE is the behavioural suite's object file.
cmake_minimum_required(VERSION 3.22)
project(sycl_consumer LANGUAGES CXX)

find_package(warpcheck REQUIRED)
find_package(GTest REQUIRED)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-O1 -Wall -Wextra -Werror)

add_executable(backends_sycl sycl_test.sycl.cpp "${SUITE}")
target_link_libraries(backends_sycl PRIVATE warpcheck::sycl warpcheck::gtest GTest::gtest_main)

add_executable(example_sycl ../../../../examples/library/gather.sycl.cpp)
target_link_libraries(example_sycl PRIVATE warpcheck::sycl)
