add_executable(write_twins write_twins.cpp)
warpcheck_configure(write_twins)
target_link_libraries(write_twins PRIVATE warpcheck_rewrite)

# The tests build it themselves. This gives the linter its flags.
add_library(small_runtime OBJECT EXCLUDE_FROM_ALL small_runtime.cpp)
target_include_directories(small_runtime SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})

foreach(name gpu twins frameworks)
  add_test(NAME gpu.${name} COMMAND "${WARPCHECK_PYTEST}" -q -rs -p no:cacheprovider test_${name}.py
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(gpu.${name} PROPERTIES ENVIRONMENT
    "WARPCHECK=${WARPCHECK_RUNNER};WARPCHECK_WRITE_TWINS=$<TARGET_FILE:write_twins>;WARPCHECK_NVCC=${CMAKE_CUDA_COMPILER};PYTHONDONTWRITEBYTECODE=1;PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
endforeach()
