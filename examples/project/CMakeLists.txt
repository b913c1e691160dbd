# A project that tests its kernels with warpcheck. Set WARPCHECK_GIT to fetch warpcheck, or else install it.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "A plain number embeds PTX, which the CPU device runs")
project(example LANGUAGES CXX CUDA)
enable_testing()

if(WARPCHECK_GIT)
  include(FetchContent)
  FetchContent_Declare(warpcheck GIT_REPOSITORY "${WARPCHECK_GIT}" GIT_TAG HEAD)
  FetchContent_MakeAvailable(warpcheck)
else()
  find_package(warpcheck REQUIRED)
endif()

add_executable(reverse reverse.cu)
target_link_libraries(reverse PRIVATE warpcheck::warpcheck)
warpcheck_add_test(reverse OPTIONS --coverage reverse.info)

warpcheck_add_test(reverse NAME reverse_without_barrier ARGS racy)
set_tests_properties(reverse_without_barrier PROPERTIES PASS_REGULAR_EXPRESSION "error.data-race")
set_tests_properties(reverse_without_barrier.gpu PROPERTIES DISABLED ON)
