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
