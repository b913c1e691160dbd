add_executable(list_supported list_supported.cpp)
warpcheck_configure(list_supported)
target_link_libraries(list_supported PRIVATE warpcheck_api)
set_target_properties(list_supported PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")

add_test(NAME docs.supported COMMAND sh -c [["$0" | diff - "$1"]] $<TARGET_FILE:list_supported> "${PROJECT_SOURCE_DIR}/docs/supported.md")
