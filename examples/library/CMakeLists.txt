function(warpcheck_example name expected_output)
  add_executable(example_${name} ${name}.cu)
  warpcheck_use_in(example_${name})
  add_test(NAME example.${name} COMMAND ${WARPCHECK_RUNNER} $<TARGET_FILE:example_${name}>)
  set_tests_properties(example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected_output}")
endfunction()

warpcheck_example(gather
  "`-3 >= 0`: entry 1 is negative.*`table` .argument 1., index .7, 0., extents .7, 3..*row 6 starts with 0.5")
warpcheck_example(adopting_views
  "pointers: nothing found\none view: nothing found\ntwo views: `image` .argument 1., index .[0-3], 5., [^\n]*\ncorrected: nothing found")
warpcheck_example(tail_block_test "fails when [^\n]*n % 128 != 0.*smallest: n = 1,.* OK . SumRows.Corrected")
target_link_libraries(example_tail_block_test PRIVATE warpcheck::gtest GTest::gtest_main)

add_executable(example_opencl gather_opencl.cpp)
warpcheck_use_in(example_opencl)
target_link_libraries(example_opencl PRIVATE warpcheck::opencl)
warpcheck_test_on_pocl(example.opencl $<TARGET_FILE:example_opencl>)
set_tests_properties(example.opencl PROPERTIES PASS_REGULAR_EXPRESSION
  "`-3 >= 0`: entry 1 is negative.*`table` .argument 1., index 21, extent 21.*row 6 starts with 0.5")

# DPC++ builds this one, with the SYCL tests.
warpcheck_test_on_oneapi(example.sycl "${PROJECT_BINARY_DIR}/sycl/example_sycl")
set_tests_properties(example.sycl PROPERTIES FIXTURES_REQUIRED sycl_programs PASS_REGULAR_EXPRESSION
  "`-3 >= 0`: entry 1 is negative.*`table`, index .7, 0., extents .7, 3..*row 6 starts with 0.5")
