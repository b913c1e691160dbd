find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(WARPCHECK_CLANG NAMES clang++ clang++-22)

# A CUDA program or library that uses warpcheck, built as a user's would be.
function(warpcheck_use_in target)
  target_link_libraries(${target} PRIVATE warpcheck::warpcheck)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-lineinfo;-Xcompiler=-Wall,-Wextra>")
  if(WARPCHECK_WERROR)
    target_compile_options(${target} PRIVATE "$<IF:$<COMPILE_LANGUAGE:CUDA>,-Werror=all-warnings,-Werror>")
  endif()
endfunction()

# PoCL would compile each kernel again for every group size.
function(warpcheck_test_on_pocl name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "OCL_ICD_VENDORS=pocl.icd;POCL_WORK_GROUP_SPECIALIZATION=0;POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache")
endfunction()

function(warpcheck_test_on_oneapi name)
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/library/backends/with_oneapi" ${ARGN}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
    "SYCL_CACHE_PERSISTENT=1;SYCL_CACHE_DIR=${PROJECT_BINARY_DIR}/sycl-cache")
endfunction()

# Optimising GoogleTest's macros takes longer than running them. Device code is optimised regardless.
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_CUDA_FLAGS_RELEASE "")

add_library(library_linked SHARED library.cu)
add_library(library_plugin MODULE library.cu)
add_executable(library_scenarios scenarios.cu)
add_executable(library_device_tests checks_test.cu compare_test.cu interop_test.cu launch_test.cu records_test.cu
                                    views_test.cu)
add_executable(library_host_tests host_test.cpp)
add_executable(library_gtest_tests gtest_test.cu)
add_executable(library_sweep_tests sweep_test.cpp)
add_executable(library_catch2_tests catch2_test.cpp)
add_executable(library_doctest_tests doctest_test.cpp)
foreach(target library_linked library_plugin library_scenarios library_device_tests library_host_tests
               library_gtest_tests library_sweep_tests library_catch2_tests library_doctest_tests)
  warpcheck_use_in(${target})
endforeach()
target_link_libraries(library_device_tests PRIVATE library_linked GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(library_device_tests library_plugin)
target_link_libraries(library_host_tests PRIVATE GTest::gtest_main)
target_link_libraries(library_gtest_tests PRIVATE warpcheck::gtest GTest::gmock_main)
target_link_libraries(library_sweep_tests PRIVATE warpcheck::gtest GTest::gtest_main)
find_package(Catch2 REQUIRED)
find_package(doctest REQUIRED)
target_link_libraries(library_catch2_tests PRIVATE library_linked
                      $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
target_link_libraries(library_doctest_tests PRIVATE library_linked doctest::doctest)

add_executable(library_internals_tests internals_test.cpp)
warpcheck_configure(library_internals_tests)
target_link_libraries(library_internals_tests PRIVATE warpcheck_records GTest::gtest_main)

# These tests make checks fail on purpose, so the command is told to pass their own status on.
if(WARPCHECK_RUNNER)
  set(runner ${WARPCHECK_RUNNER} --error-exitcode 0 --devices 2)
endif()
set(host_compilers "${CMAKE_CXX_COMPILER}")
if(WARPCHECK_CLANG)
  list(APPEND host_compilers "${WARPCHECK_CLANG}")
endif()

add_test(NAME library.device COMMAND ${runner} $<TARGET_FILE:library_device_tests>)
add_test(NAME library.host COMMAND library_host_tests)
add_test(NAME library.internals COMMAND library_internals_tests)
add_test(NAME library.scenarios COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/scenarios.py"
                                        $<TARGET_FILE:library_scenarios> ${WARPCHECK_RUNNER})
add_test(NAME library.sweep COMMAND library_sweep_tests)
add_test(NAME library.gtest COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/gtest_results.py"
                                    $<TARGET_FILE:library_gtest_tests> ${runner})
foreach(framework catch2 doctest)
  add_test(NAME library.${framework} COMMAND ${runner} $<TARGET_FILE:library_${framework}_tests>)
  set_tests_properties(library.${framework} PROPERTIES PASS_REGULAR_EXPRESSION
    "faulty.*library.cu:4: (FAILED|ERROR).*threadIdx.x >= threads.*test cases: 2 \\| 1 passed \\| 1 failed")
endforeach()
add_test(NAME library.compilation COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/compilation.py"
                                          "${CMAKE_CUDA_COMPILER}" ${host_compilers})

set(prefix "${CMAKE_CURRENT_BINARY_DIR}/installed")
list(GET host_compilers -1 consumer_compiler)
add_test(NAME library.install COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}"
                                      --component library)
add_test(NAME library.package COMMAND "${CMAKE_CTEST_COMMAND}"
  --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/consumer" "${CMAKE_CURRENT_BINARY_DIR}/consumer"
  --build-generator "${CMAKE_GENERATOR}"
  --build-options "-DCMAKE_PREFIX_PATH=${prefix}" "-DCMAKE_CXX_COMPILER=${consumer_compiler}"
  --test-command consumer)
set_tests_properties(library.install PROPERTIES FIXTURES_SETUP installed_library)
set_tests_properties(library.package PROPERTIES FIXTURES_REQUIRED installed_library)
set_tests_properties(library.device library.scenarios PROPERTIES TIMEOUT 120)

if(WARPCHECK_COMMAND)
  set(selftest "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/selftest.py" ${WARPCHECK_RUNNER})
  add_test(NAME selftest.cpu_device COMMAND ${selftest} "^CPU device")
  warpcheck_test_on_pocl(selftest.pocl ${selftest} "Portable Computing Language" Device EachFault)
  warpcheck_test_on_oneapi(selftest.intel ${selftest} "^OpenCL.*Intel" Device)
endif()

add_subdirectory(backends)
