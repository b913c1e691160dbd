file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
warpcheck_configure(unit_tests)
# Optimising GoogleTest's macros takes longer than running them.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE warpcheck_detect warpcheck_rewrite GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests)
