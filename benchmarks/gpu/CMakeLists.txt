# Only a GPU can run it.
add_executable(benchmark_gpu EXCLUDE_FROM_ALL times.cu)
warpcheck_use_in(benchmark_gpu)
