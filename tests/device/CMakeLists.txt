file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(device_tests ${sources})
warpcheck_configure(device_tests)
# Optimising GoogleTest's macros takes longer than running them.
target_compile_options(device_tests PRIVATE -O0)
target_link_libraries(device_tests PRIVATE warpcheck_device GTest::gtest_main)
add_test(NAME device COMMAND device_tests)
