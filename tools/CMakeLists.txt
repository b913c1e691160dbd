find_package(CUDAToolkit REQUIRED)

add_executable(list_supported list_supported.cpp $<TARGET_OBJECTS:warpcheck_device>)
warpcheck_configure(list_supported)
target_include_directories(list_supported SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(list_supported PRIVATE warpcheck_detect dw elf)
set_target_properties(list_supported PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")

add_test(NAME docs.supported COMMAND sh -c [["$0" | diff - "$1"]] $<TARGET_FILE:list_supported> "${PROJECT_SOURCE_DIR}/docs/supported.md")
