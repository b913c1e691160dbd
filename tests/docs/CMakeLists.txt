# As for the library's tests, optimising GoogleTest's macros is not worth its time.
set(CMAKE_CUDA_FLAGS_RELEASE "")

add_executable(docs_snippets snippets_test.cu)
warpcheck_use_in(docs_snippets)
target_link_libraries(docs_snippets PRIVATE warpcheck::gtest GTest::gtest_main)

add_test(NAME docs.snippets COMMAND ${WARPCHECK_RUNNER} $<TARGET_FILE:docs_snippets>)
add_test(NAME docs.quotes COMMAND "${WARPCHECK_PYTEST}" -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(docs.quotes PROPERTIES ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
