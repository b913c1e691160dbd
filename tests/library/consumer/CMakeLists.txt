# A user's project, built against the installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(warpcheck 0.1 REQUIRED)
add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE warpcheck::warpcheck)
