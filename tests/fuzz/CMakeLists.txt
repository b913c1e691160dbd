# libFuzzer targets. They link only in the `fuzz` preset; `make fuzz` runs them.
function(add_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  warpcheck_configure(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_fuzzer(fatbin warpcheck_ptx)
add_fuzzer(parser warpcheck_ptx)
add_fuzzer(lowering warpcheck_machine)

find_package(fmt REQUIRED)
add_fuzzer(records warpcheck_records warpcheck_report fmt::fmt-header-only)
target_sources(fuzz_records PRIVATE ../../src/library/decoder.cpp ../../src/library/launches.cpp)
