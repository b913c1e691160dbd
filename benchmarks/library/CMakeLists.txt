add_executable(benchmark_index_checks index_checks.cu)
add_executable(benchmark_overheads overheads.cu unchecked_launch.cu)
warpcheck_use_in(benchmark_index_checks)
warpcheck_use_in(benchmark_overheads)

# Only a GPU can run this one.
add_executable(benchmark_testing EXCLUDE_FROM_ALL testing.cu)
warpcheck_use_in(benchmark_testing)
target_link_libraries(benchmark_testing PRIVATE warpcheck::gtest GTest::gtest_main)

# Timings need a GPU. This checks that every form of each kernel computes the same.
add_test(NAME benchmark.index_checks COMMAND ${WARPCHECK_RUNNER} $<TARGET_FILE:benchmark_index_checks> --small)

add_executable(benchmark_opencl_checks opencl_checks.cpp)
warpcheck_use_in(benchmark_opencl_checks)
target_link_libraries(benchmark_opencl_checks PRIVATE warpcheck::opencl)
warpcheck_test_on_pocl(benchmark.opencl_checks $<TARGET_FILE:benchmark_opencl_checks> kernels.cl --small)
