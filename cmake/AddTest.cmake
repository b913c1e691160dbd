# warpcheck_add_test(<target> [NAME <name>] [OPTIONS <option>...] [ARGS <argument>...])
#
# Adds the test <name>, which runs the program under warpcheck, and <name>.gpu, which runs it directly and is
# skipped where there is no GPU. WARPCHECK_EXECUTABLE names a command to use in place of this package's.
function(warpcheck_add_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME" "OPTIONS;ARGS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "warpcheck_add_test does not know ${arg_UNPARSED_ARGUMENTS}; its keywords are NAME, OPTIONS and ARGS")
  endif()
  if(NOT arg_NAME)
    set(arg_NAME ${target})
  endif()
  if(NOT WARPCHECK_EXECUTABLE)
    if(NOT TARGET warpcheck::command)
      if(NOT warpcheck_SOURCE_DIR)
        message(FATAL_ERROR "This warpcheck was installed without its command; set WARPCHECK_EXECUTABLE to one")
      endif()
      add_subdirectory("${warpcheck_SOURCE_DIR}/cmake/command" "${warpcheck_BINARY_DIR}/command")
    endif()
    set(WARPCHECK_EXECUTABLE "$<TARGET_FILE:warpcheck::command>")
  endif()

  # Host and device line tables, for the reports. They change no code.
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-g;-lineinfo>"
                                           "$<$<COMPILE_LANG_AND_ID:CUDA,Clang>:-gline-tables-only;--cuda-include-ptx=all>")
  add_test(NAME ${arg_NAME} COMMAND "${WARPCHECK_EXECUTABLE}" ${arg_OPTIONS} "$<TARGET_FILE:${target}>" ${arg_ARGS})
  add_test(NAME ${arg_NAME}.gpu COMMAND sh -c [[nvidia-smi -L 2>&1 | grep -q '^GPU' || exit 77; exec "$@"]] sh
                                        "$<TARGET_FILE:${target}>" ${arg_ARGS})
  set_tests_properties(${arg_NAME} PROPERTIES LABELS warpcheck)
  set_tests_properties(${arg_NAME}.gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
endfunction()
