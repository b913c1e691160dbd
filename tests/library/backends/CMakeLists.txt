# One behavioural suite, linked with each language's back end.
find_package(OpenCL REQUIRED)

add_library(backends_suite OBJECT suite.cpp)
warpcheck_use_in(backends_suite)
set_target_properties(backends_suite PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(backends_suite PRIVATE warpcheck::gtest)

add_executable(backends_cuda cuda.cu)
add_executable(backends_opencl opencl_test.cpp)
foreach(target backends_cuda backends_opencl)
  warpcheck_use_in(${target})
  target_link_libraries(${target} PRIVATE backends_suite warpcheck::gtest GTest::gtest_main)
endforeach()
target_link_libraries(backends_opencl PRIVATE warpcheck::opencl)

add_test(NAME backends.cuda COMMAND ${runner} $<TARGET_FILE:backends_cuda>)
warpcheck_test_on_pocl(backends.pocl $<TARGET_FILE:backends_opencl>)
warpcheck_test_on_oneapi(backends.intel $<TARGET_FILE:backends_opencl>)

warpcheck_test_on_oneapi(backends.sycl "${CMAKE_CTEST_COMMAND}"
  --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/sycl" "${PROJECT_BINARY_DIR}/sycl"
  --build-generator "${CMAKE_GENERATOR}" --build-noclean
  --build-options "-DCMAKE_PREFIX_PATH=${prefix}" -DCMAKE_CXX_COMPILER=icpx "-DSUITE=$<TARGET_OBJECTS:backends_suite>"
  --test-command backends_sycl)
set_tests_properties(backends.sycl PROPERTIES FIXTURES_REQUIRED installed_library FIXTURES_SETUP sycl_programs)
