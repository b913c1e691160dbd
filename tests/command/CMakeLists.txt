find_program(WARPCHECK_PYTEST NAMES pytest-3 pytest REQUIRED)

add_executable(list_forms instructions/list_forms.cpp)
warpcheck_configure(list_forms)
target_link_libraries(list_forms PRIVATE warpcheck_machine)

# A file of tests, and a file of cases, is each one CTest test, so that they run side by side.
function(add_command_test name)
  add_test(NAME command.${name} COMMAND "${WARPCHECK_PYTEST}" -q -rs -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(command.${name} PROPERTIES ENVIRONMENT
    "WARPCHECK=${WARPCHECK_RUNNER};WARPCHECK_LIST_FORMS=$<TARGET_FILE:list_forms>;WARPCHECK_NVCC=${CMAKE_CUDA_COMPILER};WARPCHECK_SANITIZER_RUNTIME=${WARPCHECK_SANITIZER_RUNTIME};PYTHONDONTWRITEBYTECODE=1;PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
endfunction()

file(GLOB cases CONFIGURE_DEPENDS cases/*.cu)
foreach(file IN LISTS cases)
  cmake_path(GET file STEM name)
  add_command_test(cases.${name} test_cases.py -k "[${name}-")
endforeach()

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
list(FILTER tests EXCLUDE REGEX "test_cases.py$")
foreach(file IN LISTS tests)
  cmake_path(GET file STEM name)
  string(REPLACE "test_" "" name ${name})
  add_command_test(${name} "${file}")
endforeach()
# The longest starts first.
set_tests_properties(command.package PROPERTIES COST 100)
